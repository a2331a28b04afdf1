"""Reads the loudspeaker's signal from a device of its own, and pairs it with the microphone's.

An echo can be cancelled only if its reference comes first. So the microphone is held back a little,
and each of its samples is paired with one that was played just after it. When the two devices'
clocks have drifted apart, the reference slips: if possible, while it is silent.
"""

import threading
import time
from collections import deque
from statistics import median_low

import numpy as np

from edgeturn.audio import RATE
from edgeturn.config import ReferenceSettings
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.service.microphone import Microphone, is_hushed

RETRY_S = 1.0

# In bytes of one channel: how far the microphone is ahead when some of the reference has come.
_MS = 2 * RATE // 1000
_LEAD = 40 * _MS
_LEADS_IN_SILENCE = range(28 * _MS, 72 * _MS)
_LEADS_IN_PLAYBACK = range(10 * _MS, 150 * _MS)
_LONGEST_WAIT = 300 * _MS
_MOST_UNPAIRED = 1000 * _MS
_ARRIVALS = 25  # whose median counts, as a late read is no drift
_MOST_READS = 200

log = throttled_logger(__name__)


class Pairing:
    """Two streams in, one with two interleaved channels out."""

    def __init__(self) -> None:
        self._heard, self._played = bytearray(), bytearray()
        self._leads: deque[int] = deque(maxlen=_ARRIVALS)
        self._to_drop = 0
        self._is_flowing = False

    def pair(self, heard: bytes, played: bytes) -> bytes:
        """Each is what has come since the last call. A missing reference is silence."""
        self._heard += heard
        if played:
            self._played += played
            self._keep_in_step(is_silent=is_hushed(played))
        elif len(self._heard) > _LONGEST_WAIT:
            self._is_flowing = False
        if not self._is_flowing:
            self._played = bytearray(len(self._heard))
        size = min(len(self._heard), len(self._played))
        both = _interleaved(self._heard[:size], self._played[:size])
        del self._heard[:size], self._played[:size]
        return both

    def _keep_in_step(self, is_silent: bool) -> None:
        if not self._is_flowing:
            self._is_flowing, self._to_drop = True, 0
            self._slip(len(self._heard) - len(self._played))
        self._leads.append(len(self._heard) - len(self._played) + self._to_drop)
        allowed = _LEADS_IN_SILENCE if is_silent else _LEADS_IN_PLAYBACK
        if len(self._leads) == _ARRIVALS and (lead := median_low(self._leads)) not in allowed:
            self._slip(lead)
        dropped = min(self._to_drop, len(self._played))
        del self._played[:dropped]
        self._to_drop -= dropped

    def _slip(self, lead: int) -> None:
        self._to_drop += max(_LEAD - lead, 0)
        self._played[:0] = bytes(max(lead - _LEAD, 0))
        self._leads.clear()


class ReferenceDevice:
    """Never blocks and never fails: while the device is away, `problem` says why."""

    def __init__(self, settings: ReferenceSettings) -> None:
        self.problem: str | None = None
        self._settings, self._pairing = settings, Pairing()
        self._device: Microphone | None = None
        self._retry_at = 0.0

    def paired_with(self, heard: bytes) -> bytes:
        try:
            played = self._read()
        except EdgeturnError as error:
            if not self.problem:
                name = self._settings.device
                log.warning("no echo is cancelled until the reference %s is back: %s", name, error)
            self._close_device()
            self.problem, played = str(error), b""
        if played and self.problem:
            log.info("the reference %s is back", self._settings.device)
            self.problem = None
        return self._pairing.pair(heard, played)

    def close(self) -> None:
        """It opens again when it is next used."""
        self._close_device()
        self._pairing, self._retry_at = Pairing(), 0.0

    def _read(self) -> bytes:
        if not self._device and time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + RETRY_S
            self._device = Microphone.for_playback(
                str(self._settings.device), self._settings.channel
            )
        played = b""
        for _ in range(_MOST_READS if self._device else 0):
            if not (self._device and (period := self._device.read(wait=False))):
                break
            played += period
        return played

    def _close_device(self) -> None:
        if self._device:
            self._device.close()
            self._device = None


class Played:
    """What this process plays, as a reference that needs no device.

    Sound is noted as it is handed to the sound card, which is before it can be heard. So the
    microphone need not be held back.
    """

    problem = None

    def __init__(self) -> None:
        self._unpaired, self._lock = bytearray(), threading.Lock()
        self._overdue = 0  # bytes whose partners have gone without them

    def start(self) -> None:
        """A new stream begins. Within one, sample follows sample, however late they are noted."""
        with self._lock:
            self._unpaired.clear()
            self._overdue = 0

    def note(self, audio: bytes) -> None:
        with self._lock:
            if len(self._unpaired) > _MOST_UNPAIRED:  # the microphone is closed
                self._unpaired.clear()
            self._unpaired += audio[self._overdue :]
            self._overdue = max(self._overdue - len(audio), 0)

    def paired_with(self, heard: bytes) -> bytes:
        with self._lock:
            played = self._unpaired[: len(heard)]
            del self._unpaired[: len(heard)]
            self._overdue += len(heard) - len(played)
        return _interleaved(heard, played.ljust(len(heard), b"\0"))

    def close(self) -> None:
        self.start()


def _interleaved(*tracks: bytes | bytearray) -> bytes:
    return np.stack([np.frombuffer(each, np.int16) for each in tracks], axis=1).tobytes()
