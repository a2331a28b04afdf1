"""The labellers' agreement and the perception test, as tables of text."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean, stdev
from typing import get_args

from edgeturn.maptask.agreement import agreements
from edgeturn.maptask.dialogue import Dialogue, Label
from edgeturn.maptask.perception import (
    DELAYED_S,
    ChiSquared,
    Tally,
    compare_counts,
    compare_shares,
    tally,
)
from edgeturn.maptask.turns import agreed_labels

_NOTHING = "\N{EN DASH}"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str


def report(dialogues: Sequence[Dialogue], turn_count: int) -> list[Table]:
    tables = [_labels(dialogues, turn_count), _agreement(dialogues)]
    tallies = tally(dialogues)
    trained, random = tallies["trained"], tallies["random"]
    if not (trained.durations_s or random.durations_s):
        note = "Nothing yet. It needs a judged dialogue that is not a practice."
        return [*tables, Table("Perception test", [], [], note)]
    return [*tables, _presses(trained, random), _quality(trained, random), _tests(trained, random)]


def _labels(dialogues: Sequence[Dialogue], turn_count: int) -> Table:
    agreed = Counter(label for dialogue in dialogues for label in agreed_labels(dialogue))
    counts = [agreed[label] for label in get_args(Label)]
    units = sum(len(dialogue.summary.units) for dialogue in dialogues)
    return Table(
        "Labels",
        ["Units", "Respond", "Hold", "Optional", "Noise", "Unlabelled or tied", "Turns"],
        [[str(count) for count in (units, *counts, units - sum(counts), turn_count)]],
        "A unit has the label that most of its labellers chose. "
        "The turns are what evaluation and training read.",
    )


def _agreement(dialogues: Sequence[Dialogue]) -> Table:
    rows = [
        [
            " and ".join(each.labellers),
            str(each.units),
            _percent(each.same),
            _percent(each.same_if_decided),
            _NOTHING if each.kappa is None else f"{each.kappa:.2f}",
        ]
        for each in agreements(dialogues)
    ]
    return Table(
        "Agreement",
        ["Labellers", "Units", "Same label", "Same, optional aside", "Kappa"],
        rows,
        "Cohen's kappa over respond, hold and optional. Meena et al. had 0.68."
        if rows
        else "Nothing yet. It needs two labellers on the same dialogue.",
    )


def _presses(trained: Tally, random: Tally) -> Table:
    measures: dict[str, Callable[[Tally], object]] = {
        "Dialogues heard": lambda each: len(each.durations_s),
        "…recorded with the live view open": lambda each: each.watched,
        "Their mean length": lambda each: _mean(each.durations_s, "s", 1),
        "Units heard": lambda each: each.units,
        "Presses": lambda each: each.presses,
        "…about no unit": lambda each: each.unexplained,
        "False responses": lambda each: each.false_responses,
        "Misses": lambda each: each.misses,
        "Units faulted": lambda each: _share(each.faults, each.units),
    }
    note = "A dialogue counts once for each judge, and a unit once however often a judge pressed."
    return _by_condition("Perception test", measures, trained, random, note)


def _quality(trained: Tally, random: Tally) -> Table:
    measures: dict[str, Callable[[Tally], object]] = {
        "Early responses": lambda each: _share(len(each.early_s), each.true_responses),
        "…their mean time": lambda each: _mean(each.early_s, "ms", 1000),
        "Delayed responses": lambda each: _share(len(each.delayed_s), each.true_responses),
        "…and their mean time": lambda each: _mean(each.delayed_s, "ms", 1000),
        "Respond: precision, recall, F": lambda each: ", ".join(map(_percent, each.scores()[0])),
        "Hold: precision, recall, F": lambda each: ", ".join(map(_percent, each.scores()[1])),
    }
    note = f"Times are of responses that drew no press. From {DELAYED_S} s on, one is delayed."
    return _by_condition("Response times and perceived scores", measures, trained, random, note)


def _tests(*both: Tally) -> Table:
    tests = {
        "Is one condition faulted more often?": compare_counts(
            [each.faults for each in both], [each.units for each in both]
        ),
        "Do their faults differ in kind?": compare_shares(
            [[each.false_responses, each.misses] for each in both]
        ),
        "Is one delayed more often?": compare_shares(
            [[len(each.early_s), len(each.delayed_s)] for each in both]
        ),
    }
    return Table(
        "Chi-squared tests",
        ["Question", "χ², 1 df", "p"],
        [[question, *_outcome(test)] for question, test in tests.items()],
        "They treat every unit as independent, which flatters a study with few speakers or judges.",
    )


def _by_condition(
    title: str,
    measures: dict[str, Callable[[Tally], object]],
    trained: Tally,
    random: Tally,
    note: str,
) -> Table:
    rows = [[name, str(of(trained)), str(of(random))] for name, of in measures.items()]
    return Table(title, ["Measure", "Trained", "Random"], rows, note)


def _outcome(test: ChiSquared | None) -> list[str]:
    if not test:
        return [_NOTHING, "too few to test"]
    p = "< 0.001" if test.p < 0.001 else f"{test.p:.3f}"
    return [f"{test.statistic:.2f}", p if test.is_reliable else f"{p} (too few to trust)"]


def _mean(values_s: Sequence[float], unit: str, per_s: int) -> str:
    if not values_s:
        return _NOTHING
    spread = f" (SD {stdev(values_s) * per_s:.0f})" if len(values_s) > 1 else ""
    return f"{mean(values_s) * per_s:.0f} {unit}{spread}"


def _share(count: int, total: int) -> str:
    return f"{count} ({count / total:.1%})" if total else _NOTHING


def _percent(share: float | None) -> str:
    return _NOTHING if share is None or math.isnan(share) else f"{share:.1%}"
