"""From any rate and channel count to what the engine hears."""

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.channels import ChannelPicker, Floats

FULL_SCALE = 32768
RATES = range(1_000, 768_001)


class Converter:
    """Converts one stream, piece by piece. With a `reference_channel`, it gives two columns."""

    def __init__(self, rate: int, reference_channel: int | None = None) -> None:
        self._rate, self._picker = rate, ChannelPicker(reference=reference_channel)
        self._resampler = None
        if rate != RATE:
            import soxr  # here, as most services never need it

            self._resampler = soxr.ResampleStream(rate, RATE, 1 + (reference_channel is not None))

    def convert(self, frames: Floats, last: bool = False) -> Samples:
        picked = self._picker.pick(frames, self._rate)
        if self._resampler:
            picked = self._resampler.resample_chunk(np.ascontiguousarray(picked), last)
        return as_samples(picked)

    def flush(self) -> Samples:
        """What the resampler still holds at the stream's end."""
        return self.convert(np.zeros((0, self._picker.channels_needed), np.float32), last=True)


def as_samples(sound: Floats) -> Samples:
    return np.rint(sound * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
