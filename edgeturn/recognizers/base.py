"""What the engine asks of a speech recognizer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import Samples


@dataclass(frozen=True)
class States:
    """Moonshine's hidden states for the latest audio, which say much about whether it is whole."""

    encoder: NDArray[np.float32]  # a row for each 24 ms
    last_word: NDArray[np.float32]  # the decoder's, having read the last word but no punctuation
    ending: NDArray[np.float32]  # log probabilities there of: the end . ? ! , and any other token


@dataclass(frozen=True)
class Transcript:
    text: str = ""
    confidence: float = 0.0
    states: States | None = None


class Stream(Protocol):
    """The recognition of one turn. It is fed the turn's speech, with long pauses shortened."""

    def feed(self, samples: Samples) -> None: ...

    def peek(self) -> Transcript:
        """The whole turn so far, asked at a pause. Its cost must not grow with the turn."""

    def finish(self) -> Transcript:
        """The best text of the whole turn.

        Feeding more after this restores the turn: the joined audio is then recognised again.
        """


class Recognizer(Protocol):
    """A loaded model, which any number of streams on any threads may share."""

    name: str
    english: bool

    def stream(self) -> Stream: ...
