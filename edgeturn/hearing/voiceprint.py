"""Voiceprints: short vectors that lie close together for one voice, and apart for two."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import FRAME_S
from edgeturn.audio.frontend import INTENSITY
from edgeturn.hearing.gate import VadFrame
from edgeturn.inference import Session

SIZE = 96

_SPEECH_RANGE_DB = 28  # frames further under the peak tell of the room, and not of the voice
_FEWEST_FRAMES = 10
_SURE_LOG_ODDS = 7.0


@dataclass(frozen=True)
class Voiceprint:
    direction: NDArray[np.float32]  # of length 1
    speech_s: float  # what it was taken from

    def log_odds_of_one_voice(self, other: "Voiceprint") -> float:
        """Calibrated on held-out speakers. With less speech, one voice's prints differ more."""
        speech_s = min(1.3 / (1 / self.speech_s + 1 / other.speech_s), 1.6)
        even = 0.39 + 0.14 * math.log(speech_s / 0.8)
        log_odds = (11 + 7 * speech_s) * (float(self.direction @ other.direction) - even)
        return min(max(log_odds, -_SURE_LOG_ODDS), _SURE_LOG_ODDS)


class Voiceprints:
    def __init__(self, network: Callable[[], Session]) -> None:
        self._network = network

    def of(self, frames: Iterable[VadFrame]) -> Voiceprint | None:
        """None if there is too little to go by."""
        if not (blocks := [frame.features for frame in frames if frame.features is not None]):
            return None
        features = np.concatenate(blocks)
        speech = features[features[:, INTENSITY] > features[:, INTENSITY].max() - _SPEECH_RANGE_DB]
        if len(speech) < _FEWEST_FRAMES:
            return None
        return Voiceprint(self._network().run(None, {"frames": speech})[0], len(speech) * FRAME_S)
