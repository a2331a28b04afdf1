"""Cut-offs and waits: the two ways for a turn detector to be wrong.

A cut-off is a `respond` that comes before the turn's end, or without its last span. Cut-offs are
counted per mid-turn pause. The wait lasts from the turn's end to the next `respond`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeturn.decision.policy import SHORTEST_WAIT_S
from edgeturn.evaluation.recordings import Recording
from edgeturn.events import Event, Respond

TAIL_S = 3.5  # the silence played after each turn, and the wait of one that is never answered


@dataclass(frozen=True)
class Score:
    turns: int = 0
    pauses: int = 0
    cut_offs: int = 0
    unanswered: int = 0
    total_wait_s: float = 0.0

    @classmethod
    def of(cls, recording: Recording, events: Sequence[Event]) -> Self:
        responds = [event for event in events if isinstance(event, Respond)]
        whole = [respond for respond in responds if answers(respond, recording)]
        wait_s = whole[0].t - recording.end_s if whole else TAIL_S
        return cls(1, len(recording.pauses_s), len(responds) - len(whole), int(not whole), wait_s)

    @classmethod
    def pooled(cls, scores: Iterable["Score"]) -> Self:
        return cls(*map(sum, zip(*map(astuple, scores), strict=True)))

    @property
    def cut_off_share(self) -> float:
        """Can pass 1, as the gate may hear a pause where the spans have none."""
        return self.cut_offs / max(self.pauses, 1)

    @property
    def wait_s(self) -> float:
        return self.total_wait_s / self.turns


def answers(event: Event, recording: Recording) -> bool:
    """Whether this is a `respond` to the whole turn."""
    last_start_s, end_s = recording.speech[-1]
    return isinstance(event, Respond) and event.t >= end_s and event.end > last_start_s


@dataclass(frozen=True)
class Frontier:
    """What another detector can reach, over all of its settings."""

    cut_off_shares: NDArray[np.float64]
    waits_s: NDArray[np.float64]

    def wait_for(self, cut_off_share: float) -> float:
        return float(self.waits_s[self.cut_off_shares <= cut_off_share].min(initial=TAIL_S))

    def cut_offs_at(self, wait_s: float) -> float:
        return float(self.cut_off_shares[self.waits_s <= wait_s].min(initial=1))


def pause_lengths_s(recordings: Sequence[Recording]) -> NDArray[np.float64]:
    """Each a hair short, so that a wait as long as a pause is sure to outlast it."""
    return np.array([pause_s for each in recordings for pause_s in each.pauses_s]) - 1e-6


def silence_timer(recordings: Sequence[Recording]) -> Frontier:
    """An ideal one, which knows the spans exactly."""
    pauses_s, waits_s = pause_lengths_s(recordings), np.arange(SHORTEST_WAIT_S, TAIL_S, 0.01)
    return Frontier((pauses_s > waits_s[:, None]).sum(axis=1) / max(len(pauses_s), 1), waits_s)


def calibration_error(probabilities: ArrayLike, outcomes: ArrayLike, bins: int = 10) -> float:
    """How far the probabilities are from how often they came true, in bins of equal width."""
    promised = np.asarray(probabilities, float)
    places = np.minimum(promised * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(places, promised - np.asarray(outcomes))).sum() / len(promised))
