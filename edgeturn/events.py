"""What edgeturn tells an assistant. Times are seconds of audio heard."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

if TYPE_CHECKING:
    from edgeturn.audio import Samples

Interruption = Literal["muted", "device", "shutdown"]
RespondReason = Literal["complete", "timeout", "limit", "end", "aborted"] | Interruption
CancelReason = (
    Literal["noise", "backchannel", "other_voice", "timeout", "end", "aborted", "unrequested"]
    | Interruption
)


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
        """The JSON object that MQTT and `--json` carry. It never holds audio."""
        values = {name: value for name, value in vars(self).items() if name != "audio"}
        if match := values.get("match"):
            values["match"] = asdict(match)
        return {"event_type": self.event_type, **values}


@dataclass(frozen=True)
class Wake(Event):
    """The wake word was said, and a request is awaited: stop any answer, light up or chime."""

    event_type = "wake"
    word: str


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
    """The user is done: answer, and do what is harmless to redo or undo.

    `confidence` is the probability that `text` is right, where that is known. `audio` is the
    turn's, joined after a restore and with long pauses shortened.
    """

    event_type = "respond"
    text: str
    start: float
    end: float
    revision: int
    probability: float
    reason: RespondReason
    user: str
    confidence: float | None = None
    match: Match | None = None
    audio: "Samples | None" = field(default=None, repr=False, compare=False)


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
    confidence: float | None = None
    match: Match | None = None
    audio: "Samples | None" = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Cancel(Event):
    """Nothing came of it: unduck, go on with a paused answer."""

    event_type = "cancel"
    reason: CancelReason
