"""From the odds that a turn is over to deadlines that fit the user.

Long mid-turn pauses thin out about as a power of their length. So the wait that best trades delay
against cut-offs grows exponentially as the log odds fall, between a floor and a ceiling.
"""

import math
from dataclasses import dataclass

from edgeturn.users.profile import Profile

SHORTEST_WAIT_S = 0.2
LONGEST_WAIT_S = 2.2  # at a typical pace; from Meena et al.
SHORTEST_WINDOW_S = 1.0

_EVEN_ODDS_WAIT_S = 1.0
_ODDS_PER_LOG_WAIT = 3.0
_SURE_ODDS = 2.5  # a turn with lower odds stays restorable for longer

_TYPICAL_PAUSE_S = 0.4
_PRIOR_PAUSES = 1.0
_ODDS_PER_LOG_PAUSE_RATE = 0.8
_TYPICAL_PAUSES_PER_TURN = 0.35
_TYPICAL_TEMPO_S = 1.42  # where Komatani et al.'s regression gives their unadapted threshold
_PACE_RANGE = (0.9, 3.0)

_RESTORE_THRESHOLD_S = 1.0  # at a typical pace, a shorter interval speaks for one turn
_ODDS_PER_LOG_INTERVAL = 4.0
_SURE_RESTORE_ODDS = 2.0


@dataclass(frozen=True)
class Verdict:
    """What follows from one pause."""

    text: str = ""
    probability: float = 0.0  # that the turn is over
    wait_s: float = 0.0  # the silence that leads to `respond`
    window_s: float = 0.0  # how long after that the turn can be restored
    noise: bool = False


def probability(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)


def pace(profile: Profile) -> float:
    """How much longer than is typical this user's pauses are.

    The dialogue tempo gives a first guess, by Komatani et al.'s regression. The user's own
    mid-turn pauses say more, and soon outweigh it.
    """
    tempo_s = profile.switching_pause_s.estimate(_TYPICAL_TEMPO_S, prior_count=10)
    guess = _within(_PACE_RANGE, (0.88 * tempo_s - 0.43) / 0.82) ** 0.5
    log_pause = profile.log_pause_s.estimate(math.log(_TYPICAL_PAUSE_S * guess), _PRIOR_PAUSES)
    return _within(_PACE_RANGE, math.exp(log_pause) / _TYPICAL_PAUSE_S)


def wait_s(odds: float, profile: Profile, patience: float) -> float:
    pause_rate = profile.pauses_per_turn.estimate(_TYPICAL_PAUSES_PER_TURN, prior_count=8)
    odds -= _ODDS_PER_LOG_PAUSE_RATE * math.log(pause_rate / _TYPICAL_PAUSES_PER_TURN)
    fitting_s = _EVEN_ODDS_WAIT_S * math.exp(-max(odds, -50) / _ODDS_PER_LOG_WAIT) * patience
    typical_s = _within((SHORTEST_WAIT_S, LONGEST_WAIT_S * math.sqrt(patience)), fitting_s)
    return max(typical_s * pace(profile), SHORTEST_WAIT_S)


def window_s(odds: float, profile: Profile) -> float:
    doubt = probability(_SURE_ODDS - odds)
    return max((SHORTEST_WINDOW_S + doubt) * pace(profile), SHORTEST_WINDOW_S)


def should_restore(odds: float, interval_s: float, profile: Profile, whole: bool) -> bool:
    """`odds` are those of one turn, the interval aside. Before the `whole` IPU, be sure."""
    threshold_s = _RESTORE_THRESHOLD_S * max(pace(profile), 1.0)
    odds += _ODDS_PER_LOG_INTERVAL * math.log(threshold_s / max(interval_s, SHORTEST_WAIT_S))
    return odds > (0.0 if whole else _SURE_RESTORE_ODDS)


def _within(limits: tuple[float, float], value: float) -> float:
    return min(max(value, limits[0]), limits[1])
