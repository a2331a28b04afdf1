"""What the page sends, besides audio."""

from dataclasses import dataclass
from typing import Annotated, Literal

from edgeturn.controls import Patience, SetPatience, parse_object, parse_user
from edgeturn.maptask.maps import HEIGHT, WIDTH, load_maps
from edgeturn.schema import between, build, convert


@dataclass(frozen=True)
class Start:
    """The first message. Without a `step` of the user's plan, it is free talk."""

    rate: Annotated[int, between(8_000, 192_000)]
    step: Annotated[int, between(0, len(load_maps()) - 1)] | None = None
    name: str = ""
    consent: bool = False  # to be recorded
    headphones: bool = False
    patience: Patience | None = None  # for free talk


@dataclass(frozen=True)
class Pointer:
    x: Annotated[float, between(0, WIDTH)]
    y: Annotated[float, between(0, HEIGHT)]


@dataclass(frozen=True)
class Playing:
    """The response of that number begins to sound."""

    number: int


@dataclass(frozen=True)
class Played:
    number: int
    whole: bool


@dataclass(frozen=True)
class LiveView:
    shown: bool


@dataclass(frozen=True)
class Stop:
    """The user has had enough."""


Message = Start | Pointer | Playing | Played | LiveView | SetPatience | Stop

_TYPES: dict[str, type[Message]] = {
    "start": Start,
    "pointer": Pointer,
    "playing": Playing,
    "played": Played,
    "live_view": LiveView,
    "patience": SetPatience,
    "stop": Stop,
}


def parse_message(payload: str | bytes) -> Message:
    values = parse_object(payload)
    name = convert(Literal[tuple(_TYPES)], values.pop("type", ""), "type")
    return build(_TYPES[name], values, name)


def parse_name(value: object) -> str:
    """In lower case, so that Ada and ada are one person."""
    return parse_user(value.strip().lower() if isinstance(value, str) else value, "your name")
