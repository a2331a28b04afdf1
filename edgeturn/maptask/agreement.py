"""How far each two labellers agree."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from edgeturn.maptask.dialogue import Dialogue, Label

_CATEGORIES = {"respond", "hold", "optional"}


@dataclass(frozen=True)
class Agreement:
    labellers: tuple[str, str]
    units: int  # that both labelled, and neither as noise
    same: float
    same_if_decided: float | None  # where neither chose optional
    kappa: float | None  # Cohen's; None if both only ever chose the same one label


def agreements(dialogues: Iterable[Dialogue]) -> list[Agreement]:
    shared: dict[tuple[str, str], list[tuple[Label | None, Label | None]]] = defaultdict(list)
    for dialogue in dialogues:
        labels = dialogue.labels
        for one, other in combinations(sorted(labels), 2):
            pairs = zip(labels[one], labels[other], strict=True)
            shared[one, other] += [pair for pair in pairs if {*pair} <= _CATEGORIES]
    return [_agreement(names, pairs) for names, pairs in sorted(shared.items()) if pairs]


def _agreement(names: tuple[str, str], pairs: list[tuple[Label | None, Label | None]]) -> Agreement:
    from sklearn.metrics import cohen_kappa_score  # here, as it takes a second to import

    decided = [one == other for one, other in pairs if "optional" not in (one, other)]
    is_varied = len({label for pair in pairs for label in pair}) > 1
    return Agreement(
        names,
        len(pairs),
        sum(one == other for one, other in pairs) / len(pairs),
        sum(decided) / len(decided) if decided else None,
        float(cohen_kappa_score(*zip(*pairs, strict=True))) if is_varied else None,
    )
