"""What the listener says. It understands no word: it goes by the pointer, the clock and chance."""

import math
from dataclasses import dataclass
from enum import StrEnum
from random import Random

import numpy as np

from edgeturn.controls import Act
from edgeturn.maptask.maps import Landmark, Map

STUCK_S = 7.0  # a pointer that has rested this long brings a guess

_MOVED = 0.02  # of the route
_BESIDE = 0.05
_ARRIVED = 0.97
_TURN_S, _CHANCE_OF_TROUBLE = (3.0, 12.0), (0.03, 0.75)
_CHANCE_OF_NAMING = 0.6
_ACKNOWLEDGEMENTS = ("Okay.", "Right.", "Yes.", "I see.", "Got it.")


class Kind(StrEnum):
    """The responses of Meena et al.'s Table 1."""

    INTRODUCTION = "introduction"
    ACKNOWLEDGEMENT = "acknowledgement"
    REPRISE_FRAGMENT = "reprise_fragment"
    CLARIFICATION_REQUEST = "clarification_request"
    RESTART = "restart"
    REPETITION_REQUEST = "repetition_request"
    GUESS = "guess"
    ENDING = "ending"


_ACTS: dict[Kind, Act] = {
    Kind.INTRODUCTION: "open_question",
    Kind.ACKNOWLEDGEMENT: "acknowledgement",
    Kind.REPRISE_FRAGMENT: "acknowledgement",
    Kind.CLARIFICATION_REQUEST: "yes_no_question",
    Kind.RESTART: "open_question",
    Kind.REPETITION_REQUEST: "repeat_request",
    Kind.GUESS: "yes_no_question",
    Kind.ENDING: "statement",
}


@dataclass(frozen=True)
class Response:
    kind: Kind
    text: str

    @property
    def act(self) -> Act:
        return _ACTS[self.kind]


class Listener:
    def __init__(self, map_: Map, chance: Random) -> None:
        self.progress = 0.0
        self._map, self._chance = map_, chance
        self._resting_at, self._resting_since_s = 0.0, math.inf
        self._has_set_out = False
        self._named: set[Landmark] = set()
        start, destination = map_.landmarks[0].name, map_.landmarks[-1].name
        self.introduction = self._last = Response(
            Kind.INTRODUCTION, f"Hello! I'm at the {start}. How do I get to the {destination}?"
        )

    def follow(self, t: float, x: float, y: float) -> None:
        if (progress := self._map.progress_at(x, y)) is not None:
            self.progress = progress
            self._has_set_out |= progress < _ARRIVED / 2
            if abs(progress - self._resting_at) > _MOVED:
                self._resting_at, self._resting_since_s = progress, t

    def respond(self, t: float, turn_s: float) -> Response:
        """To a turn that lasted `turn_s`."""
        if self._resting_since_s == math.inf:  # still at the start, as it was at the first words
            self._resting_since_s = t - turn_s
        self._last = self._choose(t, turn_s)
        return self._last

    def _choose(self, t: float, turn_s: float) -> Response:
        is_first = self._last.kind is Kind.INTRODUCTION
        # At first, the pointer may only have strayed there on its way to the start.
        if self.progress >= _ARRIVED and (self._has_set_out or not is_first):
            return Response(Kind.ENDING, "Now I can find it. Thank you!")
        if self._last.act == "acknowledgement" or is_first:
            if t - self._resting_since_s >= STUCK_S:
                self._resting_since_s = t
                return self._guess()
            if self._chance.random() < np.interp(turn_s, _TURN_S, _CHANCE_OF_TROUBLE):
                return self._trouble()
            if (landmark := self._beside()) and self._chance.random() < _CHANCE_OF_NAMING:
                return self._name(landmark)
        # After a question of its own, it accepts the answer.
        others = [text for text in _ACKNOWLEDGEMENTS if text != self._last.text]
        return Response(Kind.ACKNOWLEDGEMENT, self._chance.choice(others))

    def _guess(self) -> Response:
        ahead = [each for at, each in self._map.on_the_way[:-1] if at > self.progress]
        if not ahead:
            return Response(Kind.GUESS, f"Is the {self._map.landmarks[-1].name} next?")
        return Response(Kind.GUESS, f"Do I pass {self._map.side_of(ahead[0])} the {ahead[0].name}?")

    def _trouble(self) -> Response:
        if self._chance.random() < 0.5:
            return Response(Kind.REPETITION_REQUEST, "I missed that. Once more, please?")
        passed = [each for at, each in self._map.on_the_way if at <= self.progress]
        name = (passed or self._map.landmarks[:1])[-1].name
        return Response(
            Kind.RESTART, f"Wait, I only got as far as the {name}. Where to from there?"
        )

    def _beside(self) -> Landmark | None:
        for at, landmark in self._map.on_the_way[1:-1]:
            if abs(at - self.progress) < _BESIDE and landmark not in self._named:
                return landmark
        return None

    def _name(self, landmark: Landmark) -> Response:
        self._named.add(landmark)
        if self._chance.random() < 0.5:
            return Response(Kind.REPRISE_FRAGMENT, f"The {landmark.name}, yes.")
        return Response(Kind.CLARIFICATION_REQUEST, f"The {landmark.other_name}?")
