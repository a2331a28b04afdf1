"""The buffer between the capture thread and the engine."""

from edgeturn.audio import Samples
from edgeturn.audio._native import ffi, lib
from edgeturn.audio.pcm import pcm_bytes
from edgeturn.errors import EdgeturnError


class Ring:
    """A lock-free queue for one writing and one reading thread.

    With a reference beside the microphone there are two interleaved `channels`. Every count is of
    samples per channel, and the channels are kept or dropped together.
    """

    def __init__(self, capacity: int, channels: int = 1) -> None:
        self._channels = channels
        self._ring = ffi.gc(lib.et_ring_new(max(capacity, 0) * channels), lib.et_ring_free)
        if not self._ring:
            raise EdgeturnError(f"cannot make an audio buffer of {capacity} samples")

    def write(self, data: Samples | bytes) -> int:
        """Return the number of samples taken. What doesn't fit is dropped and counted."""
        audio = pcm_bytes(data)
        if len(audio) % (2 * self._channels):
            raise EdgeturnError(f"{len(audio) // 2} samples do not fill {self._channels} channels")
        return lib.et_ring_write(self._ring, audio, len(audio) // 2) // self._channels

    def read(self, max_samples: int) -> bytes:
        """Take the oldest samples, without waiting for more."""
        count = min(max_samples, self.available) * self._channels
        audio = ffi.new("char[]", 2 * count)
        lib.et_ring_read(self._ring, audio, count)
        return ffi.buffer(audio)[:]

    @property
    def available(self) -> int:
        """Samples that wait to be read."""
        return lib.et_ring_count(self._ring).available // self._channels

    @property
    def written(self) -> int:
        """Samples ever accepted: the capture position."""
        return lib.et_ring_count(self._ring).written // self._channels

    @property
    def overflows(self) -> int:
        """Writes that didn't fit whole."""
        return lib.et_ring_count(self._ring).overflows

    @property
    def dropped(self) -> int:
        """Samples that those writes lost."""
        return lib.et_ring_count(self._ring).dropped // self._channels
