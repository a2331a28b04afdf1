"""Resampling for a live microphone, where audio that is held back is time that users wait.

soxr's own stream holds back some 30 ms, in bursts that straddle the engine's blocks. So each piece
is resampled on its own, with a little of what came before it, and comes out LAG samples late.
"""

import math

import numpy as np
import soxr
from numpy.typing import NDArray

from edgeturn.audio import RATE

LAG = RATE // 250  # 4 ms, beyond which soxr's filter has all but died away


class LiveResampler:
    """20 ms in gives 20 ms out."""

    def __init__(self, rate: int, with_reference: bool = False) -> None:
        self._rate = rate
        # Input is dropped in whole steps, at whose edges both rates have a sample.
        self._step_in, self._step_out = (each // math.gcd(rate, RATE) for each in (rate, RATE))
        steps = math.ceil(2 * LAG / self._step_out)
        self._kept = np.zeros((steps * self._step_in, *[2] * with_reference), np.float32)
        self._given = steps * self._step_out - LAG  # of what `_kept` resamples to

    def resample(self, sound: NDArray[np.float32]) -> NDArray[np.float32]:
        audio = np.concatenate([self._kept, sound])
        end = len(audio) * RATE // self._rate - LAG
        new = soxr.resample(audio, self._rate, RATE)[self._given : end]
        steps = (end - LAG) // self._step_out
        self._kept, self._given = audio[steps * self._step_in :], end - steps * self._step_out
        return new
