"""From the log odds that a turn is over to deadlines that fit the user.

Long mid-turn pauses thin out about as a power of their length. So the wait that best trades delay
against cut-offs grows exponentially as the log odds fall, between a floor and a ceiling.
"""

import math
from dataclasses import dataclass

from edgeturn.users.profile import Profile

SHORTEST_WAIT_S = 0.2
LONGEST_WAIT_S = 2.2  # at a typical pace; from Meena et al.
SHORTEST_WINDOW_S = 1.01  # a whole second, however the times of events are rounded
ONE_TURN_INTERVAL_S = 0.92  # speech that follows sooner is the same turn, whatever it says

_PRIOR_PAUSES = 1.0
_TYPICAL_TEMPO_S = 1.42  # where Komatani et al.'s regression gives their unadapted threshold
_PACE_RANGE = (0.9, 3.0)
_SLOWNESS = 1.5  # chosen on training speakers with their pauses stretched
_SURE_RESTORE_LOG_ODDS = 2.0


@dataclass(frozen=True)
class Verdict:
    """What follows from one pause."""

    text: str = ""
    probability: float = 0.0  # that the turn is over
    wait_s: float = 0.0  # the silence that leads to `respond`
    window_s: float = 0.0  # how long after that the turn can be restored
    noise: bool = False  # it is no turn
    backchannel: bool = False  # since it only shows that the user listens to the reply


def probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


@dataclass(frozen=True)
class Policy:
    """Its constants suit one set of networks. Training fits them, and the bundle holds them."""

    even_odds_wait_s: float
    log_odds_per_log_wait: float
    sure_log_odds: float  # a turn with less stays restorable for longer
    typical_pause_s: float
    typical_pauses_per_turn: float
    log_odds_per_log_pause_rate: float
    restore_threshold_s: float  # at a typical pace, a shorter interval speaks for one turn
    log_odds_per_log_interval: float

    def pace(self, profile: Profile) -> float:
        """How much longer than is typical this user's pauses are.

        The dialogue tempo gives a first guess, by Komatani et al.'s regression. The user's own
        mid-turn pauses say more, and soon outweigh it.
        """
        tempo_s = profile.switching_pause_s.estimate(_TYPICAL_TEMPO_S, prior_count=10)
        guess_s = self.typical_pause_s * _within(_PACE_RANGE, (0.88 * tempo_s - 0.43) / 0.82) ** 0.5
        log_pause = profile.log_pause_s.estimate(math.log(guess_s), _PRIOR_PAUSES)
        return _within(_PACE_RANGE, math.exp(log_pause) / self.typical_pause_s)

    def wait_s(
        self, log_odds: float, profile: Profile, patience: float, before: Profile | None = None
    ) -> float:
        """The `profile` has this turn's pauses too. A slow pace that it had `before` counts again.

        Waits that only keep step with their pauses would leave slow users twice the cut-offs of
        others, as a few pauses understate how long the next may be.
        """
        typical_rate = self.typical_pauses_per_turn
        pause_rate = profile.pauses_per_turn.estimate(typical_rate, prior_count=8)
        log_odds -= self.log_odds_per_log_pause_rate * math.log(pause_rate / typical_rate)
        doubt = math.exp(-max(log_odds, -50) / self.log_odds_per_log_wait)
        fitting_s = self.even_odds_wait_s * doubt * patience
        typical_s = _within((SHORTEST_WAIT_S, LONGEST_WAIT_S * math.sqrt(patience)), fitting_s)
        wait_s = max(typical_s * self.pace(profile), SHORTEST_WAIT_S)
        slowness = self.pace(before) ** _SLOWNESS if before and before.log_pause_s.count else 1.0
        return max(wait_s, min(wait_s * slowness, LONGEST_WAIT_S))

    def window_s(self, log_odds: float, profile: Profile) -> float:
        doubt = probability(self.sure_log_odds - log_odds)
        return max((SHORTEST_WINDOW_S + doubt) * self.pace(profile), SHORTEST_WINDOW_S)

    def should_restore(
        self, log_odds: float, interval_s: float, profile: Profile, whole: bool
    ) -> bool:
        """`log_odds` are those of one turn, the interval aside. Before the `whole` IPU, be sure."""
        pace = max(self.pace(profile), 1.0)
        if whole and interval_s < ONE_TURN_INTERVAL_S * math.sqrt(pace):
            return True
        threshold_s = self.restore_threshold_s * pace
        shortness = math.log(threshold_s / max(interval_s, SHORTEST_WAIT_S))
        log_odds += self.log_odds_per_log_interval * shortness
        return log_odds > (0.0 if whole else _SURE_RESTORE_LOG_ODDS)


def _within(limits: tuple[float, float], value: float) -> float:
    return min(max(value, limits[0]), limits[1])
