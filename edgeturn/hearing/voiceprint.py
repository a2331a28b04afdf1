"""Voiceprints: short vectors that lie close together for one voice, and apart for two."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import FRAME_S, Frames
from edgeturn.audio.frontend import INTENSITY
from edgeturn.hearing.gate import VadFrame
from edgeturn.inference import Session

SIZE = 96

_SPEECH_RANGE_DB = 28  # frames further under the peak tell of the room, and not of the voice
_FEWEST_FRAMES = 10
_SURE_LOG_ODDS = 7.0
_NOISY_S, _MEMBER_SLOPE, _MEMBER_EVEN = 1.0, 22.0, 0.48
_MOST_FRAMES = 400
_MOST_POOLED_S = 60.0  # so that a voice may drift


@dataclass(frozen=True)
class Voiceprint:
    direction: NDArray[np.float32] = field(repr=False)  # of length 1
    speech_s: float  # what it was taken from

    @classmethod
    def pooled(cls, voiceprints: Iterable["Voiceprint | None"]) -> "Voiceprint":
        """As if from all of their speech."""
        parts = list(filter(None, voiceprints))
        total = np.sum([each.direction * each.speech_s for each in parts], axis=0)
        speech_s = min(sum(each.speech_s for each in parts), _MOST_POOLED_S)
        return cls(total / np.linalg.norm(total), speech_s)

    def likeness(self, other: "Voiceprint") -> float:
        return float(self.direction @ other.direction)

    def log_odds_of_member(self, known: "Voiceprint") -> float:
        """For the whitened voiceprints of whole turns, from anywhere in the room."""
        alone, pooled = (each.speech_s / (each.speech_s + _NOISY_S) for each in (self, known))
        attainable = math.sqrt(alone * pooled)  # the likeness that one voice can reach
        return _MEMBER_SLOPE * (self.likeness(known) - _MEMBER_EVEN * attainable)

    def log_odds_of_one_voice(self, other: "Voiceprint") -> float:
        """Calibrated on held-out speakers. With less speech, one voice's prints differ more."""
        speech_s = min(1.3 / (1 / self.speech_s + 1 / other.speech_s), 1.6)
        even = 0.375 + 0.14 * math.log(speech_s / 0.8)
        log_odds = (12.5 + 8.5 * speech_s) * (self.likeness(other) - even)
        return min(max(log_odds, -_SURE_LOG_ODDS), _SURE_LOG_ODDS)


class Voiceprints:
    def __init__(self, network: Callable[[], Session]) -> None:
        self._network = network

    def of(self, frames: Iterable[VadFrame]) -> Voiceprint | None:
        """None if there is too little to go by."""
        blocks = [frame.features for frame in frames if frame.features is not None]
        return self.of_features(np.concatenate(blocks)) if blocks else None

    def of_features(self, features: Frames) -> Voiceprint | None:
        if not len(features):
            return None
        speech = features[features[:, INTENSITY] > features[:, INTENSITY].max() - _SPEECH_RANGE_DB]
        speech = speech[-_MOST_FRAMES:]
        if len(speech) < _FEWEST_FRAMES:
            return None
        return Voiceprint(self._network().run(None, {"frames": speech})[0], len(speech) * FRAME_S)


class Whitening:
    """Turns down what many voiceprints have in common, so that similar voices lie further apart.

    Voiceprints are stored without it, so a new one makes nobody enrol again.
    """

    def __init__(self, network: Callable[[], Session]) -> None:
        self._network = network

    def __call__(self, voiceprint: Voiceprint) -> Voiceprint:
        whitened = self._network().run(None, {"voiceprint": voiceprint.direction})[0]
        return Voiceprint(whitened / np.linalg.norm(whitened), voiceprint.speech_s)
