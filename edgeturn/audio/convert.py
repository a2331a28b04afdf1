"""From any rate and channel count to what the engine hears."""

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import RATE, Samples

FULL_SCALE = 32768
RATES = range(1_000, 768_001)


class Converter:
    """Converts one stream, piece by piece. It takes one `channel`, or else the mean of all."""

    def __init__(self, rate: int, channel: int | None = None) -> None:
        self._channel = channel
        self._resampler = None
        if rate != RATE:
            import soxr  # here, as most services never need it

            self._resampler = soxr.ResampleStream(rate, RATE, 1)

    def convert(self, frames: NDArray[np.float32], last: bool = False) -> Samples:
        """`frames` has a column for each channel, and a full scale of 1."""
        mono = frames.mean(axis=1) if self._channel is None else frames[:, self._channel]
        if self._resampler:
            mono = self._resampler.resample_chunk(np.ascontiguousarray(mono), last)
        return np.rint(mono * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)

    def flush(self) -> Samples:
        """What the resampler still holds at the stream's end."""
        return self.convert(np.zeros((0, (self._channel or 0) + 1), np.float32), last=True)
