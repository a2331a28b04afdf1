"""Learns one person's voice from a few of their turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from edgeturn.controls import ENROLMENT_PATIENCE_S
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.voiceprint import Voiceprint, Whitening

LEAST_SPEECH_S = 2.0
TYPICAL_CONSISTENCY = 5.0
ENROLLED = "enrolled"

_STRANGER_LOG_ODDS = -3.0


@dataclass(frozen=True)
class EnrolmentStatus:
    id: str
    turns_left: int
    result: str | None  # ENROLLED or why not, once it is over


@dataclass
class Enrolment:
    """One that an `enrol` command has begun. It takes the turns that start after that."""

    user: str
    turns_wanted: int
    start_s: float
    turns: list[Voiceprint] = field(default_factory=list, repr=False)
    heard_s: float = 0.0
    result: str | None = None

    @property
    def status(self) -> EnrolmentStatus:
        turns_left = 0 if self.result else self.turns_wanted - len(self.turns)
        return EnrolmentStatus(self.user, turns_left, self.result)

    def takes(self, turn_s: float) -> bool:
        return not self.result and turn_s >= self.start_s

    def give_up_if_overdue(self, t: float) -> None:
        """Or whoever came by an hour later would be enrolled."""
        if t - max(self.start_s, self.heard_s) > ENROLMENT_PATIENCE_S:
            self.end(f"nobody spoke for {ENROLMENT_PATIENCE_S} s")

    def end(self, result: str) -> None:
        self.result, self.turns = self.result or result, []


class LearnedVoice(NamedTuple):
    voiceprint: Voiceprint
    consistency: float  # the log odds that a turn typically had, against the others
    left_out: list[int]  # the places of the turns that were someone else's


def learn_voice(turns: Sequence[Voiceprint], whitened: Whitening) -> LearnedVoice:
    kept = dict(enumerate(map(whitened, turns)))
    while len(kept) > 1:
        log_odds, oddest = min((_log_odds_among(kept, at), at) for at in kept)
        if log_odds > _STRANGER_LOG_ODDS:
            break
        del kept[oddest]
    if turns and 2 * len(kept) <= len(turns):
        raise EdgeturnError("the turns do not sound like one person")
    if (speech_s := sum(each.speech_s for each in kept.values())) < LEAST_SPEECH_S:
        raise EdgeturnError(
            f"{speech_s:.1f} s of speech is too little; it takes {LEAST_SPEECH_S:g} s,"
            " and about five short sentences are best"
        )
    log_odds_each = [_log_odds_among(kept, at) for at in kept if len(kept) > 2]
    left_out = [at for at in range(len(turns)) if at not in kept]
    consistency = median(log_odds_each or [TYPICAL_CONSISTENCY])
    return LearnedVoice(Voiceprint.pooled(turns[at] for at in kept), consistency, left_out)


def _log_odds_among(turns: dict[int, Voiceprint], at: int) -> float:
    others = Voiceprint.pooled(each for place, each in turns.items() if place != at)
    return turns[at].log_odds_of_member(others)
