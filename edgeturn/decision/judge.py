"""Asks the trained networks about a pause, and about two fragments."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edgeturn.decision.bundle import LANGUAGE, Bundle
from edgeturn.decision.cues import Cues, state_cues
from edgeturn.decision.policy import probability
from edgeturn.decision.words import Vocabulary, WordClasses, WordReader

# The decision network gives log odds for each of these, and the best that applies is taken.
VOICE_ONLY, WITH_WORDS, WITH_STATES = range(3)
WORD_SUMMARY_SIZE = 130

_SPEECH_LOG_ODDS = 1.0
_WORDLESS_SPEECH_LOG_ODDS = 2.0  # a recognizer that heard no word must be overruled clearly
_WORDED_SPEECH_LOG_ODDS = -1.0
# An afterthought can sound just like a new turn, so without words a short interval has the say.
_LOWEST_WORDLESS_LOG_ODDS = -0.8
_SHORT_LOG_ODDS = 1.7
_SHORT_S = (1.4, 2.2)  # of speech in one breath, from short to not at all
_WHOLE_TEXT_LOG_ODDS, _IMPERATIVE_LOG_ODDS = (-1.5, -0.3, 2.5), (0.0, 3.0, 5.0)
_SHORT_TEXT_LOG_ODDS, _SHORT_REQUEST_LOG_ODDS = (-2.2, -1.0, 2.5), (0.0, 2.7, 4.5)
_LONGEST_SHORT_REQUEST_S = 2.0


@dataclass(frozen=True)
class Judgement:
    cues: Cues
    log_odds: float  # that the turn is over
    opening_log_odds: float = 0.0  # that this sounds like the start of a turn
    noise: bool = False


class Judge(Protocol):
    def judge(self, cues: Cues) -> Judgement: ...

    def log_odds_of_one_turn(self, first: Judgement, second: Judgement | None) -> float:
        """The interval aside. `second` is None while it has only just begun."""


class TrainedJudge:
    def __init__(
        self, bundle: Bundle, reads_words: bool, own_words: Mapping[str, Iterable[str]]
    ) -> None:
        """`reads_words` if transcripts will be in the word network's language."""
        self._decision = bundle.network("decision")
        self._restoration = bundle.network("restoration")
        self._reads_words = reads_words
        if reads_words:
            self._words = bundle.network("words")
            classes = WordClasses(LANGUAGE, own_words)
            self._reader = WordReader(Vocabulary(bundle.vocabulary()), classes)

    def judge(self, cues: Cues) -> Judgement:
        text, states = cues.transcript.text, cues.transcript.states
        words, evidence = np.zeros((1, WORD_SUMMARY_SIZE), np.float32), VOICE_ONLY
        if self._reads_words and text:
            words = self._read(self._reader.one(text))
            evidence = WITH_STATES if states else WITH_WORDS
        inputs = {"frames": cues.frames, "contours": cues.contours, "context": cues.context}
        inputs["score"] = np.array([cues.transcript.score], np.float32)
        batch = {name: value[None] for name, value in (inputs | state_cues(states)).items()}
        done, speech, opening = self._decision.run(None, batch | {"words": words})
        noise = speech.item() < _log_odds_needed_for_speech(cues)
        log_odds = float(done[0, evidence])
        if evidence != VOICE_ONLY:
            log_odds = as_a_command(log_odds, cues, float(words[0, 0]), float(done[0, VOICE_ONLY]))
        return Judgement(cues, log_odds, opening.item(), noise)

    def log_odds_of_one_turn(self, first: Judgement, second: Judgement | None) -> float:
        if second is None:
            return -first.log_odds
        texts = first.cues.transcript.text, second.cues.transcript.text
        with_words = self._reads_words and all(texts)
        word_log_odds = float(self._read(self._reader.pair(*texts))[0, 1]) if with_words else 0.0
        (log_odds,) = self._restoration.run(
            None, {"pair": pair_cues(first, second, word_log_odds)[None]}
        )
        return (
            float(log_odds[0, 1])
            if with_words
            else max(float(log_odds[0, 0]), _LOWEST_WORDLESS_LOG_ODDS)
        )

    def _read(self, ids: list[int]) -> NDArray[np.float32]:
        return self._words.run(None, {"ids": np.array(ids)})[0]


def as_a_command(log_odds: float, cues: Cues, text_log_odds: float, voice_log_odds: float) -> float:
    """The log odds of an ending, raised where the words could be a whole command.

    The networks learned mostly from people who read aloud, and who often pause at such a point.
    Someone who talks to a device seldom does. A single word may be a misheard first one.
    """
    text = cues.transcript.text
    if len(text.split()) < 2:
        return log_odds
    if not cues.pause_before_s:
        shortness = float(np.interp(cues.speech_s, _SHORT_S, (1, 0)))
        could_be_whole = probability(2 * text_log_odds + 1.5) * probability(
            3 * voice_log_odds + 1.5
        )
        log_odds += _SHORT_LOG_ODDS * shortness * could_be_whole
    if text_log_odds > _WHOLE_TEXT_LOG_ODDS[0] and LANGUAGE.says("imperative", text):
        least = float(np.interp(text_log_odds, _WHOLE_TEXT_LOG_ODDS, _IMPERATIVE_LOG_ODDS))
        log_odds = max(log_odds, least)
    if _is_a_short_request(cues, voice_log_odds) and text_log_odds > _SHORT_TEXT_LOG_ODDS[0]:
        least = float(np.interp(text_log_odds, _SHORT_TEXT_LOG_ODDS, _SHORT_REQUEST_LOG_ODDS))
        log_odds = max(log_odds, least)
    return log_odds


def _is_a_short_request(cues: Cues, voice_log_odds: float) -> bool:
    """An order or a question in one breath, with a tune that could be final.

    The word network doubts these, as they are also how longer ones begin.
    """
    is_short = not cues.pause_before_s and cues.speech_s < _LONGEST_SHORT_REQUEST_S
    return is_short and voice_log_odds > 0 and LANGUAGE.opens_as_request(cues.transcript.text)


def _log_odds_needed_for_speech(cues: Cues) -> float:
    if not cues.recognised:
        return _SPEECH_LOG_ODDS
    return _WORDED_SPEECH_LOG_ODDS if cues.transcript.text else _WORDLESS_SPEECH_LOG_ODDS


def pair_cues(first: Judgement, second: Judgement, word_log_odds: float) -> NDArray[np.float32]:
    """What the restoration network reads. `word_log_odds` are those that the texts are one."""
    pitch = first.cues.voice.log_f0
    f0_range = math.sqrt(pitch.variance) if pitch else 0.0
    lengths = [*first.cues.context[:3], second.cues.context[0]]
    cues = [
        word_log_odds,
        first.log_odds,
        second.log_odds,
        second.opening_log_odds,
        f0_range,
        *lengths,
    ]
    return np.array(cues, np.float32)
