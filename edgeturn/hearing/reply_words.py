"""Compares the words in a piece of audio with the reply's, however either is spelled."""

from collections.abc import Callable
from dataclasses import dataclass

from edgeturn.audio import Samples
from edgeturn.languages import Language
from edgeturn.languages.wording import find_near, letters
from edgeturn.recognizers.base import Transcript

_FOUND = 0.7  # the share of letters that fit
_NOT_FOUND = 0.6
_TELLING_LETTERS = 8  # fewer are found anywhere
_LAST_LETTERS = 16
_SURE_SCORE = 0.6


@dataclass(frozen=True)
class ReplyWords:
    """Each method gives log odds that a user speaks, and 0 where the words don't tell."""

    language: Language
    recognise: Callable[[Samples], Transcript] | None  # None where no recognizer gives text

    def spelled(self, text: str | None) -> str:
        return letters(text, self.language) if text and self.recognise else ""

    def of_sound(self, audio: Samples, expected: str) -> float:
        """From whether its words are among the `expected` letters of the reply."""
        heard, score = self._heard(audio)
        if not heard:
            return -1.0
        fit, _ = find_near(heard, expected)
        if fit >= _FOUND:
            return -5.0 * min(len(heard) / _TELLING_LETTERS, 1)
        return (3.0 if score > _SURE_SCORE else 0.5) if fit <= _NOT_FOUND else 0.0

    def of_what_came_before(self, audio: Samples, ending: str) -> float:
        """From whether the echo in `audio` has come to the reply's `ending`."""
        heard = self._heard(audio)[0][-_LAST_LETTERS:]
        fit, end = find_near(heard, ending)
        if len(heard) < min(_TELLING_LETTERS, len(ending)) / 2 or fit < _FOUND:
            return 0.0
        return {0: 4.0, 1: 2.5, 2: -2.0}.get(len(ending) - end, -6.0)

    def _heard(self, audio: Samples) -> tuple[str, float]:
        transcript = self.recognise(audio) if self.recognise and len(audio) else Transcript()
        return self.spelled(transcript.text), transcript.score


NO_WORDS = ReplyWords(Language(), None)
