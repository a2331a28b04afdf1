"""What the echo canceller says of each block: whether a user speaks over the playback."""

from collections import OrderedDict, deque
from dataclasses import replace
from typing import NamedTuple

from edgeturn.controls import MAX_PREROLL_S
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import SPEECH_LOG_ODDS, VadFrame

# What the presence must exceed for speech to start, to go on, and at some point to be a turn.
_TO_START_LOG_ODDS = 0.0
_TO_GO_ON_LOG_ODDS = -1.5
_SURE_LOG_ODDS = 4.5
_CERTAIN_BLOCKS = 8  # a trace of the playback seldom seems so sure for so long
_STEEPNESS = 2.0
_KEPT_BLOCKS = round((MAX_PREROLL_S + 1) / BLOCK_S)


class Presence(NamedTuple):
    """The log odds that a user speaks."""

    now: float
    hindsight: float  # as long ago as the gate's


class Playback:
    def __init__(self) -> None:
        # When speech was last heard that was surely not the playback.
        self._sure_s: deque[float] = deque(maxlen=_CERTAIN_BLOCKS)
        self._presences: OrderedDict[int, Presence] = OrderedDict()

    def note(self, end_s: float, presence: Presence) -> None:
        self._presences[round(end_s / BLOCK_S)] = presence
        if len(self._presences) > _KEPT_BLOCKS:
            self._presences.popitem(last=False)

    def certainty_since(self, t: float) -> float:
        """From 0, where all may be a trace of the playback, to 1."""
        return sum(each >= t for each in self._sure_s) / _CERTAIN_BLOCKS

    def weighed(self, frame: VadFrame, in_speech: bool) -> VadFrame | None:
        """The frame, no surer of speech than the canceller is of a user. None if nothing played."""
        presence = self._presences.get(round(frame.end_s / BLOCK_S))
        if frame.is_speech and (not presence or presence.hindsight > _SURE_LOG_ODDS):
            self._sure_s += [frame.end_s] * (1 if presence else _CERTAIN_BLOCKS)
        if not presence:
            return None
        needed = _TO_GO_ON_LOG_ODDS if in_speech else _TO_START_LOG_ODDS
        now, earlier = (SPEECH_LOG_ODDS + _STEEPNESS * (each - needed) for each in presence)
        hindsight = [min(each, earlier) for each in frame.hindsight]
        return replace(frame, log_odds=min(frame.log_odds, now), hindsight=hindsight)
