"""Asks the trained networks about a pause, and about two fragments."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edgeturn.decision.cues import Cues, state_cues
from edgeturn.decision.words import Vocabulary, WordClasses, WordReader
from edgeturn.inference import open_session, shipped
from edgeturn.recognizers.base import Recognizer

# The decision network gives odds for each of these, and the best that applies is taken.
VOICE_ONLY, WITH_WORDS, WITH_STATES = range(3)
WORD_SUMMARY_SIZE = 130

_SPEECH_ODDS = 1.0
_WORDLESS_SPEECH_ODDS = 3.0  # a recognizer that heard no word must be overruled clearly
_WORDED_SPEECH_ODDS = -1.0
# An afterthought can sound just like a new turn, so without words a short interval has the say.
_LOWEST_WORDLESS_ODDS = -0.8


@dataclass(frozen=True)
class Judgement:
    cues: Cues
    odds: float  # log odds that the turn is over
    opening_odds: float = 0.0  # that this sounds like the start of a turn
    noise: bool = False


class Judge(Protocol):
    def judge(self, cues: Cues) -> Judgement: ...

    def odds_of_one_turn(self, first: Judgement, second: Judgement | None) -> float:
        """Log odds, the interval aside. `second` is None while it has only just begun."""


class TrainedJudge:
    def __init__(self, recognizer: Recognizer, own_words: Mapping[str, Iterable[str]]) -> None:
        self._decision = open_session(shipped("decision.onnx"))
        self._restoration = open_session(shipped("restoration.onnx"))
        self._expects_text = recognizer.gives_text
        self._reads_words = recognizer.language == "en"
        if self._reads_words:
            self._words = open_session(shipped("words.onnx"))
            vocabulary = Vocabulary(shipped("vocabulary.txt").read_text("utf-8").split())
            self._reader = WordReader(vocabulary, WordClasses(own_words))

    def judge(self, cues: Cues) -> Judgement:
        text, states = cues.transcript.text, cues.transcript.states
        words, evidence = np.zeros((1, WORD_SUMMARY_SIZE), np.float32), VOICE_ONLY
        if self._reads_words and text:
            words = self._read(self._reader.one(text))
            evidence = WITH_STATES if states else WITH_WORDS
        inputs = {"frames": cues.frames, "contours": cues.contours, "context": cues.context}
        inputs["confidence"] = np.array([cues.transcript.score], np.float32)
        batch = {name: value[None] for name, value in (inputs | state_cues(states)).items()}
        done, speech, opening = self._decision.run(None, batch | {"words": words})
        noise = speech.item() < self._odds_needed_for_speech(text)
        return Judgement(cues, float(done[0, evidence]), opening.item(), noise)

    def odds_of_one_turn(self, first: Judgement, second: Judgement | None) -> float:
        if second is None:
            return -first.odds
        texts = first.cues.transcript.text, second.cues.transcript.text
        with_words = self._reads_words and all(texts)
        word_odds = float(self._read(self._reader.pair(*texts))[0, 1]) if with_words else 0.0
        (odds,) = self._restoration.run(None, {"pair": pair_cues(first, second, word_odds)[None]})
        return float(odds[0, 1]) if with_words else max(float(odds[0, 0]), _LOWEST_WORDLESS_ODDS)

    def _read(self, ids: list[int]) -> NDArray[np.float32]:
        return self._words.run(None, {"ids": np.array(ids)})[0]

    def _odds_needed_for_speech(self, text: str) -> float:
        if not self._expects_text:
            return _SPEECH_ODDS
        return _WORDED_SPEECH_ODDS if text else _WORDLESS_SPEECH_ODDS


def pair_cues(first: Judgement, second: Judgement, word_odds: float) -> NDArray[np.float32]:
    """What the restoration network reads. `word_odds` are those that the texts are one."""
    pitch = first.cues.voice.log_f0
    f0_range = math.sqrt(pitch.variance) if pitch else 0.0
    lengths = [*first.cues.context[:3], second.cues.context[0]]
    cues = [word_odds, first.odds, second.odds, second.opening_odds, f0_range, *lengths]
    return np.array(cues, np.float32)
