"""A recognizer that knows the scene, so that a test can check a turn's text exactly.

It finds the waveform of each word that was said in the audio that it is fed. A word that the engine
lost, doubled or took from the echo therefore shows in the text, and nothing else does.
"""

from dataclasses import replace

import numpy as np
from scipy.signal import fftconvolve

from edgeturn.recognizers.base import Transcript

_LEAST_CORRELATION = 0.6

said = {}  # the sound of each phrase that the present test has used


def words_in(audio):
    audio, found = audio - audio.mean(), []
    energy = np.cumsum(np.append(0, audio**2))
    for (text, _), sound in said.items():
        for word, part in _word_by_word(text, sound):
            if len(part) <= len(audio):
                norms = np.sqrt((energy[len(part) :] - energy[: -len(part)] + 1) * (part @ part))
                fit = fftconvolve(audio, part[::-1], "valid") / norms
                while fit.max() > _LEAST_CORRELATION:
                    at = fit.argmax()
                    found.append((fit[at], at, at + len(part), word))
                    fit[max(at - len(part), 0) : at + len(part)] = 0
    best = []
    for _, start, end, word in sorted(found, reverse=True):  # where two overlap, the better fit
        if all(min(end, other[1]) - max(start, other[0]) < (end - start) / 2 for other in best):
            best.append((start, end, word))
    return " ".join(word for *_, word in sorted(best))


def _word_by_word(text, sound):
    """Equal letters take equal time, near enough."""
    words = text.split()
    ends = np.cumsum([len(word) + 2 for word in words])
    return zip(words, np.split(sound, ends[:-1] * len(sound) // ends[-1]), strict=True)


class Scripted:
    """Given another recognizer to `decide_with`, only a turn's final text is the script's."""

    name, gives_text, language = "scripted", True, "en"

    def __init__(self, decide_with=None):
        self._decide_with = decide_with

    def stream(self):
        return _Stream(self._decide_with and self._decide_with.stream())


class _Stream:
    def __init__(self, other):
        self._other, self._audio = other, np.zeros(0)

    def feed(self, samples):
        self._audio = np.append(self._audio, samples)
        if self._other:
            self._other.feed(samples)

    def peek(self):
        return self._other.peek() if self._other else self.finish()

    def finish(self):
        heard = self._other.finish() if self._other else Transcript(score=1.0)
        return replace(heard, text=words_in(self._audio))
