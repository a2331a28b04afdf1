"""Finds a second person who has spoken up in one of a turn's pauses, by their voiceprint."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgeturn.hearing.stretch import Stretch

_EDGE_S = 0.15
_LEAST_BLOCKS, _ENOUGH_BLOCKS, _MOST_BLOCKS = 15, 100, 150  # of speech, on each side

# Log odds for another voice, chosen on scenes with held-out training speakers.
_BY_PROBABILITY = (0.0, 1.0), (-6.5, -2.5)  # that the turn was over
_BY_PAUSE_S = (0.2, 0.4), (-2.0, 0.0)
_BY_LEVEL_CHANGE_DB = (5, 9), (0.0, -2.5)  # one who turns away or speaks up also sounds different
_HOPELESS_LOG_ODDS = -6.3  # a voiceprint would hardly outweigh less


class SecondSpeaker(NamedTuple):
    log_odds: float
    at_s: float  # in the pause before them


@dataclass
class _Pause:
    start_s: float
    probability: float
    is_settled: bool = False  # more speech after it would tell no more


class Pauses:
    """The latest ones, at which the speaker may have changed."""

    def __init__(self) -> None:
        self._pauses: deque[_Pause] = deque(maxlen=2)

    def note(self, start_s: float, probability: float) -> None:
        if not self._pauses or start_s > self._pauses[-1].start_s:
            self._pauses.append(_Pause(start_s, probability))

    def second_speaker(self, turn: Stretch, has_paused: bool) -> SecondSpeaker | None:
        """The likeliest, even if that is unlikely."""
        found = (_after(each, turn, has_paused) for each in self._pauses if not each.is_settled)
        return max(filter(None, found), default=None)


def _after(pause: _Pause, turn: Stretch, has_paused: bool) -> SecondSpeaker | None:
    """Voiceprints are dear, so while the speech goes on they are taken only once."""
    if not turn or pause.start_s < turn.start_s:
        return None
    before, after = turn.speech.until(pause.start_s), turn.speech.since(pause.start_s + _EDGE_S)
    if len(before) < _LEAST_BLOCKS or len(after) < (
        _LEAST_BLOCKS if has_paused else _ENOUGH_BLOCKS
    ):
        return None
    pause.is_settled = len(after) >= _ENOUGH_BLOCKS
    log_odds = float(np.interp(pause.probability, *_BY_PROBABILITY))
    log_odds += float(np.interp(after.start_s - pause.start_s, *_BY_PAUSE_S))
    before, after = before[-_MOST_BLOCKS:], after[:_MOST_BLOCKS]
    log_odds += float(np.interp(abs(after.level_db - before.level_db), *_BY_LEVEL_CHANGE_DB))
    if log_odds < _HOPELESS_LOG_ODDS:
        return None
    log_odds -= before.log_odds_of_one_voice(after)
    return SecondSpeaker(log_odds, max(after.start_s - 2 * _EDGE_S, pause.start_s))
