"""The two conditions of Meena et al.'s user evaluation, and a user's order of them."""

from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Literal, get_args

from edgeturn.decision.policy import LONGEST_WAIT_S, SHORTEST_WAIT_S, Policy
from edgeturn.maptask.maps import Map, load_maps
from edgeturn.turns.models import Models

Condition = Literal["trained", "random"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)


@dataclass(frozen=True)
class Task:
    map: Map
    condition: Condition
    practice: bool


@dataclass(frozen=True)
class CoinPolicy(Policy):
    """Responds at once or holds for 2 s more, by a toss, whatever the user's pace."""

    chance: Random = field(default_factory=Random)

    def wait_s(self, *unused: Any, **also_unused: Any) -> float:
        return self.chance.choice((SHORTEST_WAIT_S, LONGEST_WAIT_S))


def models_for(condition: Condition, trained: Models, chance: Random) -> Models:
    if condition == "trained":
        return trained
    return replace(trained, policy=CoinPolicy(**vars(trained.policy), chance=chance))


def plan(seed: str, only: Condition | None = None) -> list[Task]:
    """A practice with the trained model, then two maps in each condition. Both are shuffled."""
    chance, maps = Random(seed), load_maps()
    conditions: list[Condition] = ["trained", *chance.sample(CONDITIONS * 2, 4)]
    pairs = zip(chance.sample(maps, len(maps)), conditions, strict=True)
    return [Task(map_, only or kind, step == 0) for step, (map_, kind) in enumerate(pairs)]
