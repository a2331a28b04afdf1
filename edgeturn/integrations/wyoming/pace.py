"""Tells a live stream from a recording, which Wyoming's messages do not."""

import math

STEADY_S = 0.5  # live audio has kept to the clock for this long
MAX_GAIN_S = 0.25  # on the clock; faster audio is a recording, or a buffer being emptied
MAX_LOSS_S = 1.0
MAX_GAP_S = 1.25  # between chunks; a longer one is a stall


class Pace:
    """Judges the latest stretch of a stream only, since a live one may open with a burst."""

    def __init__(self) -> None:
        self.is_live = False
        self._arrived_at = self._steady_since = -math.inf
        self._chunk_s = self._gain_s = 0.0

    def note(self, now: float, chunk_s: float) -> None:
        """A chunk with `chunk_s` of audio has arrived."""
        gap_s = now - self._arrived_at
        self._gain_s += chunk_s - gap_s
        if gap_s > MAX_GAP_S or not -MAX_LOSS_S <= self._gain_s <= MAX_GAIN_S:
            self.is_live, self._steady_since, self._gain_s = False, now, 0.0
        elif gap_s >= self._chunk_s / 2:  # in mid-burst, a recording may be level with the clock
            self.is_live = self._arrived_at - self._steady_since >= STEADY_S
        self._arrived_at, self._chunk_s = now, chunk_s
