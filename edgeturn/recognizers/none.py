"""No recognition, for the smallest boards or beside another recognizer."""

from edgeturn.audio import Samples
from edgeturn.recognizers.base import Transcript


class NoRecognizer:
    """Having no state, it is its own stream."""

    name = "none"
    gives_text = False
    language: str | None = None

    def stream(self) -> "NoRecognizer":
        return self

    def feed(self, samples: Samples) -> None:
        pass

    def peek(self) -> Transcript:
        return Transcript()

    def finish(self) -> Transcript:
        return Transcript()
