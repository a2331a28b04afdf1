"""A sound that one thread makes, another plays, and a third may pause or drop."""

import threading


class Sound:
    """16 kHz mono, 16 bits. Playing can start before all of it is there."""

    def __init__(self, whole: bytes | None = None) -> None:
        self.is_paused = False
        self.has_begun = False
        self.is_over = False  # heard to its end, or dropped
        self.has_failed = False  # some of it could not be made or played
        self._audio, self._is_whole = bytearray(whole or b""), whole is not None
        self._lock = threading.Lock()

    @property
    def is_ready(self) -> bool:
        """Whether there is something to play."""
        return bool(self._audio) and not (self.is_paused or self.is_over)

    @property
    def is_spent(self) -> bool:
        return self._is_whole and not self._audio

    def extend(self, audio: bytes) -> None:
        with self._lock:
            self._audio += audio

    def finish(self) -> None:
        self._is_whole = True

    def drop(self) -> None:
        self.is_over = True

    def take(self, size: int) -> bytes:
        """So many bytes, or the last ones. Nothing while it is paused or has yet to come."""
        with self._lock:
            if not self.is_ready or (len(self._audio) < size and not self._is_whole):
                return b""
            taken, self.has_begun = bytes(self._audio[:size]), True
            del self._audio[:size]
        return taken
