"""English recognition with Moonshine tiny.

Moonshine does not stream: it reads a piece of audio whole. A peek therefore reads only the last
seconds and puts the text of an earlier peek in front. `finish` reads a longer turn again, since
words come out better with what follows them.
"""

import math
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.moonshine_network import Network, Reading

_MAX_WINDOW = 6 * RATE
_ENOUGH_CONTEXT = 3 * RATE
_MAX_PIECE = 20 * RATE
_PAUSE = RATE // 10


class Moonshine:
    name = "moonshine"
    english = True

    def __init__(self, folder: Path) -> None:
        self._network = Network(folder)

    def stream(self) -> "MoonshineStream":
        return MoonshineStream(self._network)


class MoonshineStream:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._audio = bytearray()
        self._peeks: dict[int, list[Reading]] = {0: []}  # the turn up to each earlier peek's end

    def feed(self, samples: Samples) -> None:
        self._audio += samples.tobytes()

    def peek(self) -> Transcript:
        audio = self._samples()
        if len(audio) not in self._peeks:
            start = self._window_start(audio)
            earlier = self._peeks[max(end for end in self._peeks if end <= start)]
            self._peeks[len(audio)] = [*earlier, self._network.read(audio[start:])]
        return _joined(self._peeks[len(audio)])

    def finish(self) -> Transcript:
        audio = self._samples()
        if len(audio) <= _MAX_WINDOW:
            return self.peek()
        cuts = [0]
        while len(audio) - cuts[-1] > _MAX_PIECE:
            latest = min(cuts[-1] + _MAX_PIECE, len(audio) - _ENOUGH_CONTEXT)
            cuts.append(_quietest(audio, cuts[-1] + _MAX_PIECE // 2, latest))
        return _joined([self._network.read(audio[a:b]) for a, b in pairwise([*cuts, len(audio)])])

    def _samples(self) -> Samples:
        return np.frombuffer(self._audio, np.int16)

    def _window_start(self, audio: Samples) -> int:
        """The start of a short turn, else where an earlier peek ended, else a quiet moment."""
        earliest = len(audio) - _MAX_WINDOW
        if earliest <= 0:
            return 0
        if ends := [end for end in self._peeks if end >= earliest]:
            return max(
                (end for end in ends if len(audio) - end >= _ENOUGH_CONTEXT), default=ends[0]
            )
        return _quietest(audio, earliest, len(audio) - _ENOUGH_CONTEXT)


def _quietest(audio: Samples, start: int, end: int) -> int:
    """The middle of the quietest moment between two positions."""
    moments = audio[start : end - (end - start) % _PAUSE].reshape(-1, _PAUSE)
    return start + int(moments.std(axis=1).argmin()) * _PAUSE + _PAUSE // 2


def _joined(readings: list[Reading]) -> Transcript:
    if not readings:
        return Transcript()
    scores = [score for reading in readings for score in reading.log_probabilities]
    text = " ".join(reading.text for reading in readings if reading.text)
    return Transcript(text, math.exp(fmean(scores)) if scores else 0.0, readings[-1].states)
