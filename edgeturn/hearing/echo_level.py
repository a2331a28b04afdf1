"""Tells the user from a reply's echo by level: the user must be clearly louder."""

import math
from collections import deque

from edgeturn.hearing.gate import Source, VadFrame
from edgeturn.hearing.voice import Voice

USER_RANGE_DB = 7.0  # how far one user's turns differ in level

_ABOVE_ECHO_DB = 5.0
_ENVELOPE_BLOCKS = 11  # about 100 ms on either side of what the gate sees in hindsight
_LEARNING_LAG_BLOCKS = 25  # lest the user's soft first syllable be learned as echo
_GOING_ON_S = 0.5  # having talked over the echo, the user's softer syllables count for this long
_SOFTER_DB = 3.0


def is_at_user_level(level_db: float, user: Voice) -> bool:
    return level_db > user.peak_db - USER_RANGE_DB


def threshold_db(echo_db: float, user: Voice | None) -> float:
    """What a sound must exceed to be the user's."""
    if not user:
        return echo_db + _ABOVE_ECHO_DB + 1
    halfway_db = (echo_db + user.peak_db) / 2
    return max(echo_db + _ABOVE_ECHO_DB, min(halfway_db, user.peak_db - USER_RANGE_DB + 1))


class EchoLevel:
    """Follows the echo of one reply as it swells, from a first estimate."""

    def __init__(self, echo_db: float) -> None:
        self.talked_over_s: float | None = None  # when the user was last heard over it
        self._echo_db = echo_db
        self._levels_db: deque[float] = deque(maxlen=_LEARNING_LAG_BLOCKS)

    @property
    def envelope_db(self) -> float:
        return max(list(self._levels_db)[-_ENVELOPE_BLOCKS:])

    def source_of(self, frame: VadFrame, user: Voice | None) -> Source:
        levels_db = self._levels_db
        levels_db.append(frame.level_db)
        going_on = frame.end_s - (self.talked_over_s or -math.inf) < _GOING_ON_S
        needed_db = threshold_db(self._echo_db, user) - _SOFTER_DB * going_on
        if self.envelope_db > needed_db:
            self.talked_over_s = frame.end_s
            return Source.USER
        if len(levels_db) == levels_db.maxlen and max(levels_db) <= needed_db and not going_on:
            self._echo_db = max(self._echo_db, levels_db[0])
        return Source.ECHO
