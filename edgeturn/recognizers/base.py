"""What the engine asks of a speech recognizer."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import Samples
from edgeturn.events import Match


@dataclass(frozen=True)
class States:
    """Moonshine's hidden states for the latest audio, which say much about whether it is whole."""

    encoder: NDArray[np.float32]  # a row for each 24 ms
    last_word: NDArray[np.float32]  # the decoder's, having read the last word but no punctuation
    ending: NDArray[np.float32]  # log probabilities there of: the end . ? ! , and any other token


class Completeness(Enum):
    """How a text stands to the known sentences."""

    UNKNOWN = auto()  # it is none of them, nor the start of one
    PARTIAL = auto()  # only the start of one
    EXTENSIBLE = auto()  # a whole one, and also the start of another
    FINAL = auto()  # a whole one that cannot go on


@dataclass(frozen=True)
class Transcript:
    text: str = ""
    score: float = 0.0  # the recognizer's own opinion of its words, from 0 to 1, uncalibrated
    states: States | None = None
    confidence: float | None = None  # the calibrated probability that `text` is right
    match: Match | None = None
    completeness: Completeness = Completeness.UNKNOWN


class Stream(Protocol):
    """The recognition of one turn. It is fed the turn's speech, with long pauses shortened."""

    def feed(self, samples: Samples) -> None: ...

    def peek(self) -> Transcript:
        """The whole turn so far, asked at a pause. Its cost must not grow with the turn."""

    def finish(self) -> Transcript:
        """The best text of the whole turn.

        Feeding more after this restores the turn: the joined audio is then recognised again.
        """


class Prefix(NamedTuple):
    """Known words that run straight into a turn, but are no part of it."""

    samples: Samples
    text: str


@runtime_checkable
class PrefixedStream(Protocol):
    """A stream that hears a turn's first word better if it also hears what ran into it."""

    def follow(self, prefix: Prefix) -> None:
        """Called before any `feed`."""


class Recognizer(Protocol):
    """A loaded model, which any number of streams on any threads may share."""

    name: str
    gives_text: bool
    language: str | None  # such as "en"; None if that is not known

    def stream(self) -> Stream: ...


class PhraseScore(NamedTuple):
    evidence: float  # that the audio starts with the phrase, in nats, however rare its words are
    ending: float  # the probability that no word follows the phrase


@runtime_checkable
class PhraseScorer(Protocol):
    """A recognizer that can weigh a phrase which it might never write by itself, such as a name."""

    def score(self, samples: Samples, phrase: str) -> PhraseScore: ...
