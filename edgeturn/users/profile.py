"""What is known about one user's way of speaking. It holds numbers only, no words or audio."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

DEFAULT_USER = "default"
MEMORY = 80  # older observations fade; Komatani et al. found tempo settled after this many
MAX_VOICES = 8  # that share one user id, each with a tempo
MAX_COUNTED_PAUSES = 3  # in one turn, so that one long story doesn't set the average
SWITCHING_PAUSE_RANGE_S = (-3.5, 6.0)  # beyond it the user wasn't reacting to the reply


@dataclass(frozen=True)
class Running:
    """The mean and variance of roughly the last MEMORY observations."""

    count: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def plus(self, value: float, variance: float = 0.0) -> Self:
        """With one more observation, which may itself be a mean that has a `variance`."""
        kept = replace(self, count=min(self.count, MEMORY - 1))
        return kept.pooled(type(self)(1, value, variance))

    def pooled(self, other: Self) -> Self:
        if not other.count:
            return self
        share, step = other.count / (self.count + other.count), other.mean - self.mean
        spread = (1 - share) * (self.variance + share * step**2) + share * other.variance
        return type(self)(min(self.count + other.count, MEMORY), self.mean + share * step, spread)

    def estimate(self, prior: float, prior_count: float) -> float:
        """The mean, drawn towards `prior` while there are few observations."""
        return (self.mean * self.count + prior * prior_count) / (self.count + prior_count)


@dataclass(frozen=True)
class Profile:
    turns: int = 0
    switching_pause_s: Running = Running()  # from the end of a reply to the user's start
    log_pause_s: Running = Running()  # the user's own mid-turn pauses, restored ones included
    pauses_per_turn: Running = Running()
    log_f0: Running = Running()
    intensity_db: Running = Running()

    def with_pauses(self, pauses_s: Iterable[float]) -> Self:
        log_pause_s = self.log_pause_s
        for pause_s in pauses_s:
            log_pause_s = log_pause_s.plus(math.log(pause_s))
        return replace(self, log_pause_s=log_pause_s)

    def with_turn(self, pauses_s: Sequence[float]) -> Self:
        """Having learned the tempo of one more turn, from its mid-turn pauses."""
        per_turn = self.pauses_per_turn.plus(min(len(pauses_s), MAX_COUNTED_PAUSES))
        return replace(self.with_pauses(pauses_s), turns=self.turns + 1, pauses_per_turn=per_turn)

    def with_switching_pause(self, pause_s: float | None) -> Self:
        low, high = SWITCHING_PAUSE_RANGE_S
        if pause_s is None or not low <= pause_s <= high:
            return self
        return replace(self, switching_pause_s=self.switching_pause_s.plus(pause_s))

    def pooled(self, other: "Profile") -> "Profile":
        """As if one profile had learned the turns of both."""
        averages = {
            name: value.pooled(getattr(other, name))
            for name, value in vars(self).items()
            if isinstance(value, Running)
        }
        return Profile(self.turns + other.turns, **averages)

    def without_voices(self) -> "Profile":
        return Profile(*(getattr(self, each.name) for each in fields(Profile)))


@dataclass(frozen=True)
class SharedProfile(Profile):
    """Of an id that several people use: all of them together, and each voice's own tempo."""

    voices: tuple[Profile, ...] = ()
