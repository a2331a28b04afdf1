"""What edgeturn tells an assistant. Times are seconds of audio heard."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

Interruption = Literal["muted", "device", "shutdown"]
RespondReason = Literal["complete", "timeout", "limit", "end", "aborted"] | Interruption
CancelReason = Literal["noise", "timeout", "end", "aborted", "unrequested"] | Interruption


@dataclass(frozen=True)
class Match:
    """The known sentence that a turn surely is."""

    intent: str
    slots: dict[str, Any]


@dataclass(frozen=True)
class Event:
    event_type: ClassVar[str]
    turn: int
    t: float

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that MQTT and `--json` carry."""
        return {"event_type": self.event_type, **asdict(self)}


@dataclass(frozen=True)
class Speech(Event):
    """The user started to speak: pause any answer, duck the music."""

    event_type = "speech"


@dataclass(frozen=True)
class Hold(Event):
    """A pause, but the user isn't done. Silence for `wait` more seconds gives a `respond`."""

    event_type = "hold"
    text: str
    wait: float
    probability: float


@dataclass(frozen=True)
class Respond(Event):
    """The user is done: answer, and do what is harmless to redo or undo."""

    event_type = "respond"
    text: str
    start: float
    end: float
    revision: int
    probability: float
    reason: RespondReason
    user: str


@dataclass(frozen=True)
class Restore(Event):
    """The last `respond` was early, as the user went on after `interval`: drop that answer."""

    event_type = "restore"
    interval: float


@dataclass(frozen=True)
class Commit(Event):
    """The turn is final: do the rest, once.

    `ignored_speech` is true if speech that may have been the user's was taken for the reply's echo.
    """

    event_type = "commit"
    text: str
    revision: int
    user: str
    start: float
    end: float
    ignored_speech: bool = False


@dataclass(frozen=True)
class Cancel(Event):
    """Nothing came of it: unduck, go on with a paused answer."""

    event_type = "cancel"
    reason: CancelReason
