"""The stage of hearing that takes the loudspeaker out of the microphone's signal.

A linear filter subtracts most of the echo. A small network then turns down the bands in which the
rest of it prevails, and says whether a user is speaking at all. Its sound comes one block late.
"""

import math
from collections import deque

import numpy as np

from edgeturn.audio.masker import BANDS, CUES, Masker
from edgeturn.echo.subtraction import Subtraction, energy
from edgeturn.hearing.blocks import BLOCK_BYTES
from edgeturn.hearing.playback import Presence
from edgeturn.inference import Session

CONTEXT = 2
BAND_STATE, SHARED_STATE = 8, 128
STATE_SIZE = BANDS * BAND_STATE + SHARED_STATE

_RECENT_BLOCKS = 8
_ABSENT_LOG_ODDS = -2.0
# How far what is left is under the microphone's whole signal, and what that adds to the presence.
_UNDER_DB, _SHIFT_LOG_ODDS = (5, 8, 17, 77), (1, 0, 0, -60)


class Canceller:
    def __init__(self, network: Session) -> None:
        self.subtraction = Subtraction()
        self.residual = b""  # the filter's latest, while there is playback
        self._network, self._masker = network, Masker()
        self._cues = np.zeros(BANDS * CUES + CONTEXT, np.float32)
        self._state = np.zeros(STATE_SIZE, np.float32)
        self._previous = bytes(BLOCK_BYTES)
        self._recent: deque[tuple[bytes, bytes]] = deque(maxlen=_RECENT_BLOCKS)  # in and out

    def process(self, microphone: bytes, reference: bytes) -> tuple[bytes, Presence | None]:
        """The block before this one. There is no presence while nothing is played."""
        subtraction, masker = self.subtraction, self._masker
        previous, self._previous = self._previous, microphone
        if not subtraction.take(microphone, reference):
            self.residual = b""
            return previous, None
        if not self.residual:  # playback has begun, and the sound must go on without a seam
            masker.gains[:] = 1
            for blocks_ago in 2, 1:
                masker.analyse(*subtraction.subtract(blocks_ago))
                masker.masked()
        heard, self.residual, played = subtraction.subtract()
        masker.analyse(heard, self.residual, played)
        self._cues[:-CONTEXT] = masker.cues.ravel()
        self._cues[-CONTEXT:] = subtraction.has_found_echo, math.tanh(subtraction.playback_s)
        inputs = {"cues": self._cues, "state": self._state}
        verdict, self._state = self._network.run(None, inputs)
        masker.gains[:] = verdict[:BANDS]
        masked = masker.masked()
        self._recent.append((previous, masked))
        return masked, self._presence(*verdict[BANDS:].tolist())

    def _presence(self, now: float, hindsight: float) -> Presence:
        """A voice far under the playback is likelier to be a trace of that than a user."""
        if max(now, hindsight) < _ABSENT_LOG_ODDS:
            return Presence(now, hindsight)
        heard, left = (energy(b"".join(each)) + 1 for each in zip(*self._recent, strict=True))
        shift = float(np.interp(10 * math.log10(heard / left), _UNDER_DB, _SHIFT_LOG_ODDS))
        return Presence(now + shift, hindsight + shift)

    def forget_audio(self) -> None:
        self.subtraction.forget_audio()
        self._recent.clear()
        self._previous = bytes(BLOCK_BYTES)
