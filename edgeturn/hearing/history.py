"""The last few seconds of audio, by their time on the engine's clock."""

import numpy as np

from edgeturn.audio import RATE, Samples


class History:
    def __init__(self, seconds: float) -> None:
        self._kept_bytes = 2 * round(seconds * RATE)
        self._microphone, self._reference = bytearray(), bytearray()
        self._end = 0  # in samples

    @property
    def end_s(self) -> float:
        return self._end / RATE

    def append(self, microphone: bytes, reference: bytes | None = None) -> None:
        if reference and not self._reference:
            self._reference += bytes(len(self._microphone))
        self._end += len(microphone) // 2
        self._microphone += microphone
        del self._microphone[: -self._kept_bytes]
        if reference or self._reference:
            self._reference += reference or bytes(len(microphone))
            del self._reference[: -self._kept_bytes]

    def forget(self) -> None:
        self._microphone.clear()
        self._reference.clear()

    def between(self, start_s: float, end_s: float) -> Samples:
        """As much of that stretch as is still kept."""
        return self._slice(self._microphone, start_s, end_s)

    def reference_between(self, start_s: float, end_s: float) -> Samples:
        """What was played during `between` the same times; zeros where that is not known."""
        return self._slice(self._reference or bytearray(len(self._microphone)), start_s, end_s)

    def latest(self, count: int, ago: int = 0, of_reference: bool = False) -> bytes:
        """So many samples, ending `ago` samples back. They must all be kept."""
        track = self._reference if of_reference else self._microphone
        end = len(track) - 2 * ago
        return bytes(track[end - 2 * count : end])

    def _slice(self, track: bytearray, start_s: float, end_s: float) -> Samples:
        first = self._end - len(track) // 2
        start, end = max(round(start_s * RATE) - first, 0), max(round(end_s * RATE) - first, 0)
        return np.frombuffer(track[2 * start : 2 * end], np.int16)
