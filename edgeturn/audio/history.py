"""The last few seconds of audio, by their time on the engine's clock."""

import numpy as np

from edgeturn.audio import RATE, Samples


class History:
    def __init__(self, seconds: float) -> None:
        self._kept_bytes = 2 * round(seconds * RATE)
        self._audio = bytearray()
        self._end = 0  # in samples

    @property
    def end_s(self) -> float:
        return self._end / RATE

    def append(self, block: bytes) -> None:
        self._audio += block
        self._end += len(block) // 2
        del self._audio[: -self._kept_bytes]

    def forget(self) -> None:
        self._audio.clear()

    def between(self, start_s: float, end_s: float) -> Samples:
        """As much of that stretch as is still kept."""
        first = self._end - len(self._audio) // 2
        start, end = (max(round(t * RATE) - first, 0) for t in (start_s, end_s))
        return np.frombuffer(self._audio[2 * start : 2 * end], np.int16)
