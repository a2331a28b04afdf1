"""Stands in for a small English Vosk model, by spoiling what Moonshine hears.

The words have no punctuation or case, there are no states, and the score is 0. The 25% of word
errors come on top of Moonshine's own, which `benchmarks.decisions` prints beside the sum of both.
"""

import random
from functools import cache

from edgeturn.audio import Samples
from edgeturn.decision.bundle import Bundle
from edgeturn.languages import ENGLISH
from edgeturn.recognizers.base import Recognizer, Stream, Transcript
from models.training.word_errors import garble

ADDED_ERRORS = 0.25


class VoskLike:
    name = "vosk"
    gives_text = True
    language: str | None = "en"

    def __init__(self, moonshine: Recognizer) -> None:
        self._moonshine = moonshine

    def stream(self) -> Stream:
        return _SpoiledStream(self._moonshine.stream())


class _SpoiledStream:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._seed = b""  # the first audio, so that a word's error stays as the turn grows

    def feed(self, samples: Samples) -> None:
        self._seed = self._seed or samples.tobytes()
        self._stream.feed(samples)

    def peek(self) -> Transcript:
        return self._spoiled(self._stream.peek())

    def finish(self) -> Transcript:
        return self._spoiled(self._stream.finish())

    def _spoiled(self, transcript: Transcript) -> Transcript:
        words, rng = ENGLISH.words(transcript.text), random.Random(self._seed)
        return Transcript(" ".join(garble(words, ADDED_ERRORS, _common_words(), rng)))


@cache
def _common_words() -> list[str]:
    return [word for word in Bundle.load().vocabulary() if word.isalpha()][:1000]
