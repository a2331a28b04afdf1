"""Which of a device's or a file's channels is the microphone, and which the reference.

Their mean would be wrong: an array may carry the playback on one channel, and two microphones may
be wired in opposite phase. So one is taken, the first that has carried sound of its own.
"""

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import Samples
from edgeturn.errors import EdgeturnError

Floats = NDArray[np.float32]  # a column for each channel, and a full scale of 1

_ARRAY_CHANNELS = 6  # such devices give their cleaned signal first, and the playback last
_BLOCKS_PER_S = 50
_SOUND_BLOCKS = 5
_OVER_FLOOR = _UNDER_LOUDEST = 30.0  # times the power: 15 dB
_FLOOR_RISE = 1.005  # in each block


class ChannelPicker:
    """Follows one stream. `microphone` is the channel in use, and may be given."""

    def __init__(self, microphone: int | None = None, reference: int | None = None) -> None:
        self.microphone = int(reference == 0) if microphone is None else microphone
        self.reference = reference
        self.is_settled = microphone is not None
        self._first = self.microphone
        self._floors: Floats | float = np.inf
        self._sounds: NDArray[np.int64] | int = 0

    @property
    def channels_needed(self) -> int:
        return max(self.microphone, self.reference or 0) + 1

    def check(self, channels: int) -> None:
        if self.reference is not None and channels == 1:
            raise EdgeturnError("there is only one channel, so none for the reference")
        if (needed := self.channels_needed) > channels:
            raise EdgeturnError(f"no channel {needed - 1}, only 0 to {channels - 1}")

    def pick(self, frames: Floats, rate: int) -> Floats:
        """The microphone's column, and beside it the reference's if there is one."""
        self.check(frames.shape[1])
        if not self.is_settled and frames.shape[1] > 1 + (self.reference is not None):
            self._weigh(frames, min(rate // _BLOCKS_PER_S, len(frames)))
        if self.reference is None:
            return frames[:, self.microphone]
        return frames[:, [self.microphone, self.reference]]

    def _weigh(self, frames: Floats, block: int) -> None:
        if not block:
            return
        blocks = frames[: len(frames) // block * block].T.reshape(frames.shape[1], -1, block)
        power = np.ascontiguousarray(blocks).var(axis=2).T
        if _is_array(power):
            self.microphone, self.is_settled = self._first, True
            return
        if self.reference is not None:
            power[:, self.reference] = 0
        lowest = np.where(power > 0, power, np.inf).min(axis=0)  # digital silence is no floor
        self._floors = np.minimum(self._floors * _FLOOR_RISE ** len(power), lowest)
        is_own = power * _UNDER_LOUDEST > power.max(axis=1, keepdims=True)
        self._sounds += (is_own & (power > _OVER_FLOOR * self._floors)).sum(axis=0)
        if len(proven := np.flatnonzero(self._sounds >= _SOUND_BLOCKS)):
            self.microphone = int(proven[0])
            self.is_settled = self.microphone == self._first
        elif (totals := power.sum(axis=0)).max() > _UNDER_LOUDEST * totals[self.microphone]:
            self.microphone = int(totals.argmax())


def _is_array(power: Floats) -> bool:
    """ALSA's `plug` gives as many channels as it is asked for, the extra ones zeros."""
    if power.shape[1] <= _ARRAY_CHANNELS:
        return power.shape[1] == _ARRAY_CHANNELS
    return bool(power[:, : _ARRAY_CHANNELS - 1].all() and not power[:, _ARRAY_CHANNELS:].any())


def tracks(samples: Samples) -> tuple[Samples, Samples | None]:
    """The microphone and the reference of what was picked, as `Engine.feed` takes them."""
    return (samples, None) if samples.ndim == 1 else (samples[:, 0], samples[:, 1])
