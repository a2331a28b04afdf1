"""The measures of Meena et al.'s perception test, from the judges' key presses.

A press doesn't say what was wrong, so it is blamed on the last thing that the judge could have
noticed. That is a false response if it was an early response. It is a miss if it was a silence, or
the delayed response that ended one.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from edgeturn.maptask.conditions import CONDITIONS, Condition
from edgeturn.maptask.dialogue import Dialogue, Unit

DELAYED_S = 1.3  # midway between the paper's early responses, at 0.3 s, and its delayed ones
REACTION_S = (0.15, 3.0)  # from what is noticed to the press
NOTICED_SILENCE_S = 0.5

_LEAST_EXPECTED = 5  # in every cell, for a chi-squared test to hold


@dataclass
class Tally:
    """Of one condition. A dialogue counts once for each judge."""

    durations_s: list[float] = field(default_factory=list)
    watched: int = 0
    presses: int = 0
    unexplained: int = 0  # presses
    false_responses: int = 0
    misses: int = 0
    true_holds: int = 0
    response_times_s: list[float] = field(default_factory=list)  # of the true responses

    @property
    def faults(self) -> int:
        return self.false_responses + self.misses

    @property
    def true_responses(self) -> int:
        return len(self.response_times_s)

    @property
    def units(self) -> int:
        return self.faults + self.true_holds + self.true_responses

    @property
    def early_s(self) -> list[float]:
        return [each for each in self.response_times_s if each < DELAYED_S]

    @property
    def delayed_s(self) -> list[float]:
        return [each for each in self.response_times_s if each >= DELAYED_S]

    def add(self, units: Sequence[Unit], presses_s: Sequence[float]) -> None:
        blamed = blame(units, presses_s)
        self.presses += len(presses_s)
        self.unexplained += blamed.count(None)
        for number, unit in enumerate(units):
            if number in blamed:
                self.false_responses += _is_early(unit)
                self.misses += not _is_early(unit)
            elif unit.response_s is None:
                self.true_holds += 1
            else:
                self.response_times_s.append(unit.response_s - unit.end_s)

    def scores(self) -> list[list[float]]:
        """Precision, recall and F-measure, for respond and then for hold. NaN where undefined."""
        from sklearn.metrics import precision_recall_fscore_support  # slow to import

        counts = self.true_responses, self.false_responses, self.misses, self.true_holds
        if not any(counts):
            return [[np.nan] * 3] * 2
        wanted, done = [1, 0, 1, 0], [1, 1, 0, 0]
        scores = precision_recall_fscore_support(
            wanted, done, labels=[1, 0], sample_weight=counts, zero_division=np.nan
        )
        return np.transpose(scores[:3]).tolist()


@dataclass(frozen=True)
class ChiSquared:
    """With one degree of freedom and, as in the paper, no continuity correction."""

    statistic: float
    p: float
    is_reliable: bool


def tally(dialogues: Iterable[Dialogue]) -> dict[Condition, Tally]:
    """Practice dialogues are left out."""
    tallies = {condition: Tally() for condition in CONDITIONS}
    for dialogue in dialogues:
        if dialogue.setting.practice:
            continue
        counted, summary = tallies[dialogue.setting.condition], dialogue.summary
        for presses_s in dialogue.presses.values():
            counted.durations_s.append(summary.duration_s)
            counted.watched += summary.watched
            counted.add(summary.units, presses_s)
    return tallies


def blame(units: Sequence[Unit], presses_s: Iterable[float]) -> list[int | None]:
    """For each press, the number of the unit that it is about, if any."""
    moments = sorted((t, number) for number, unit in enumerate(units) for t in _noticeable_s(unit))
    blamed: list[int | None] = []
    for press_s in presses_s:
        latest = bisect_right(moments, press_s - REACTION_S[0], key=lambda moment: moment[0]) - 1
        is_explained = latest >= 0 and press_s - moments[latest][0] <= REACTION_S[1]
        blamed.append(moments[latest][1] if is_explained else None)
    return blamed


def compare_counts(counts: Sequence[int], exposures: Sequence[int]) -> ChiSquared | None:
    """The one-variable test: are the counts in proportion to the exposures?"""
    from scipy.stats import chisquare

    if not (all(exposures) and any(counts)):
        return None
    expected = np.array(exposures) / sum(exposures) * sum(counts)
    statistic, p = chisquare(counts, expected)
    return ChiSquared(float(statistic), float(p), bool(expected.min() >= _LEAST_EXPECTED))


def compare_shares(table: Sequence[Sequence[int]]) -> ChiSquared | None:
    """The test of independence, on two rows of two counts."""
    from scipy.stats import chi2_contingency

    if not (np.any(table, axis=0).all() and np.any(table, axis=1).all()):
        return None
    statistic, p, _, expected = chi2_contingency(table, correction=False)
    return ChiSquared(float(statistic), float(p), bool(expected.min() >= _LEAST_EXPECTED))


def _is_early(unit: Unit) -> bool:
    return unit.response_s is not None and unit.response_s - unit.end_s < DELAYED_S


def _noticeable_s(unit: Unit) -> list[float]:
    silence = [] if _is_early(unit) else [unit.end_s + NOTICED_SILENCE_S]
    return silence if unit.response_s is None else [*silence, unit.response_s]
