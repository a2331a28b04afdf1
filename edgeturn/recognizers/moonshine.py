"""English recognition with Moonshine, tiny or base.

Moonshine does not stream: it reads a piece of audio whole. A peek therefore reads only the last
seconds, or what is new since the last peek if that is more, and puts an earlier peek's text in
front. `finish` reads such a turn again, since words come out better with what follows them.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.recognizers.base import PhraseScore, Prefix, Transcript
from edgeturn.recognizers.confidence import Calibration
from edgeturn.recognizers.moonshine_network import END, STOPS, Network, Reading, Trunk, looping
from edgeturn.recognizers.rescoring import read_request, rescored
from edgeturn.recognizers.store import MOONSHINE

_MAX_WINDOW = 6 * RATE
_ENOUGH_CONTEXT = 3 * RATE
_MIN_PIECE = 7 * RATE
_MAX_PIECE = 15 * RATE  # longer ones take more time and memory, for no fewer errors
_MOMENT = RATE // 10
_LANGUAGE_WEIGHT = 0.8  # how much of a phrase's own unlikeliness is forgiven


class Moonshine:
    gives_text = True
    language: str | None = "en"

    def __init__(self, folder: Path, model: str = MOONSHINE) -> None:
        self.name = model
        self.network = Network(folder, model)
        self._calibration = Calibration(model)

    def stream(self) -> "MoonshineStream":
        return MoonshineStream(self.network, self._calibration)

    def score(self, samples: Samples, phrase: str) -> PhraseScore:
        network, encoding = self.network, self.network.encode(samples)
        starts = [network.tokens(each) for each in (phrase, phrase.replace(" ", ", ", 1))]
        heard, start = max(zip(network.scores(encoding, starts), starts, strict=True))
        expected = _LANGUAGE_WEIGHT * max(network.scores(encoding.blurred(), starts))
        wholes = network.scores(encoding, [(*start, END), *((*start, each, END) for each in STOPS)])
        return PhraseScore(heard - expected, min(sum(math.exp(each - heard) for each in wholes), 1))


class MoonshineStream:
    def __init__(self, network: Network, calibration: Calibration) -> None:
        self._network = network
        self._calibration = calibration
        self._audio = bytearray()
        self._prefix: Prefix | None = None
        self._heard: dict[int, list[Reading]] = {0: []}  # up to each sample at which a peek ended
        self._readings: dict[tuple[int, int], Reading] = {}  # so that restores stay cheap
        self._latest = Transcript()
        self._latest_span = (0, 0)

    @property
    def peeks_whole(self) -> bool:
        return self._window_start(len(self._audio) // 2) == 0

    def follow(self, prefix: Prefix) -> None:
        self._prefix = prefix

    def feed(self, samples: Samples) -> None:
        self._audio += samples.tobytes()

    def peek(self) -> Transcript:
        end = len(self._audio) // 2
        return self._latest if end in self._heard else self._read_from(self._window_start(end))

    def finish(self) -> Transcript:
        whole = (0, len(self._audio) // 2)
        return self._latest if self._latest_span == whole else self._read_from(0)

    def read_whole(self) -> Trunk | None:
        """Does now what `finish` would, and keeps the decoder's work for a search.

        None if there is nothing to search: no text, too much for one piece, or words that were
        counted in the audio.
        """
        audio = np.frombuffer(self._audio, np.int16)
        if not 0 < len(audio) <= _MAX_PIECE:
            return None
        trunk = Trunk(self._network.encode(audio, self._prefix))
        reading = self._readings[0, len(audio)] = self._network.read(audio, trunk)
        kept = trunk.tokens[: len(trunk.tokens) - looping(trunk.tokens)]
        return trunk if reading.text and reading.text == self._network.text(kept).strip() else None

    def rescore(self, trunk: Trunk) -> None:
        """What `read_whole` left undone, for when its search has found nothing."""
        whole = 0, len(self._audio) // 2
        self._readings[whole] = rescored(self._network, self._readings[whole], trunk)

    def _window_start(self, end: int) -> int:
        """The start of a short turn, else where an earlier peek ended."""
        near = [start for start in self._heard if end - start <= _MAX_WINDOW] or [max(self._heard)]
        if near[0] == 0:
            return 0
        return max((start for start in near if end - start >= _ENOUGH_CONTEXT), default=near[0])

    def _read_from(self, start: int) -> Transcript:
        audio = np.frombuffer(self._audio, np.int16)
        readings = list(self._heard[start])
        for piece in pairwise(_cuts(audio, start)):
            if piece not in self._readings:
                self._readings[piece] = self._read(audio[slice(*piece)], is_first=not piece[0])
            readings.append(self._readings[piece])
        self._heard[len(audio)] = readings
        self._latest, self._latest_span = self._transcript(readings), (start, len(audio))
        return self._latest

    def _read(self, samples: Samples, is_first: bool) -> Reading:
        if not is_first:
            return self._network.read(samples)
        return read_request(self._network, samples, self._prefix)

    def _transcript(self, readings: list[Reading]) -> Transcript:
        text = " ".join(reading.text for reading in readings if reading.text)
        scores = [score for reading in readings for score in reading.greedy_log_probabilities]
        return Transcript(
            text[:1].upper() + text[1:] if self._prefix else text,
            score=math.exp(fmean(scores)) if scores else 0.0,
            states=readings[-1].states,
            confidence=math.prod(map(self._calibration.confidence, readings)) if text else None,
        )


def _cuts(audio: Samples, start: int) -> Iterator[int]:
    """Long audio is cut in the quietest moment that leaves both sides enough context."""
    yield start
    while len(rest := audio[start:]) > _MAX_PIECE:
        last = min(_MAX_PIECE, len(rest) - _ENOUGH_CONTEXT)
        moments = rest[_MIN_PIECE : last - last % _MOMENT].reshape(-1, _MOMENT)
        start += _MIN_PIECE + int(moments.std(axis=1).argmin()) * _MOMENT + _MOMENT // 2
        yield start
    yield len(audio)
