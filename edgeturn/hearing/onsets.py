"""Where, in a stretch of sound, another voice may have come in: at its start, or after a dip."""

from collections.abc import Sequence
from typing import NamedTuple

from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import VadFrame

_LEAST_DIP_DB = 6.0
_BEFORE, _AFTER, _APART = 15, 10, 3  # in blocks
_FLOOR_DB = 4.0  # a dip lasts until the level has risen so much


class Onset(NamedTuple):
    at_s: float
    rise_db: float
    silence_s: float  # just before it


def onsets_within(frames: Sequence[VadFrame]) -> list[Onset]:
    levels_db, found = [frame.level_db for frame in frames], {}
    for at in range(1, len(frames) - 1):
        level_db = levels_db[at]
        if level_db > min(levels_db[max(at - _APART, 0) : at + _APART + 1]):
            continue
        rise_db = max(levels_db[at : at + _AFTER]) - level_db
        fall_db = max(levels_db[max(at - _BEFORE, 0) : at]) - level_db
        if rise_db >= _LEAST_DIP_DB and rise_db + fall_db >= 2 * _LEAST_DIP_DB:
            last = next(
                i for i in range(at, len(frames)) if levels_db[i + 1] > level_db + _FLOOR_DB
            )
            found[last] = Onset(frames[last].end_s - BLOCK_S / 2, rise_db, 0.0)
    return list(found.values())
