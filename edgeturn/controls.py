"""What an assistant tells edgeturn."""

import json
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from edgeturn.errors import EdgeturnError
from edgeturn.schema import Rule, between, build, convert

MAX_MESSAGE_BYTES = 16_384
MAX_PREROLL_S = 5.0
MAX_EXPECTED = 64
PATIENCE_RANGE = (0.1, 10)
ENROLMENT_TURNS = 5
ENROLMENT_PATIENCE_S = 60  # for each of them

Act = Literal[
    "open_question",
    "yes_no_question",
    "number_request",
    "repeat_request",
    "acknowledgement",
    "statement",
]
Patience = Annotated[float, between(*PATIENCE_RANGE)]
# Templates of the answers that the assistant expects, such as "(yes | no) [please]".
Expected = Annotated[
    tuple[str, ...],
    Rule(lambda templates: len(templates) <= MAX_EXPECTED, f"at most {MAX_EXPECTED} templates"),
]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _is_user_id(text: str) -> bool:
    if len(text) > 256:  # composing a long run of marks is slow
        return False
    text = _composed(text)
    # After the first letter, a combining mark counts as a letter too.
    rest = "".join("a" if unicodedata.category(each)[0] == "M" else each for each in text[1:])
    return bool(re.fullmatch(r"\w(?:[\w .@:'-]{0,62}[\w.])?", text[:1] + rest))


UserId = Annotated[
    str, Rule(_is_user_id, "1 to 64 letters or digits, with any of _ . @ : ' - and spaces inside")
]


@dataclass(frozen=True)
class _AboutUser:
    id: UserId

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", _composed(self.id))


@dataclass(frozen=True)
class Speaking:
    """The assistant, never the user, starts to speak.

    `turn` and `revision` name the `respond` that it answers. The user's speech is the event
    `Speech`, and `Phase.USER_SPEAKING`.
    """

    text: str | None = None
    act: Act | None = None
    turn: int | None = None
    revision: int | None = None
    expect: Expected = ()


@dataclass(frozen=True)
class Spoken:
    """The assistant has stopped speaking."""


@dataclass(frozen=True)
class SetUser(_AboutUser):
    """Whose profile applies from the next turn. With `default`, the voice tells again."""


@dataclass(frozen=True)
class Forget(_AboutUser):
    """Erase a user's profile and voiceprint."""


@dataclass(frozen=True)
class Enrol(_AboutUser):
    """Learn a user's voice from the next turns."""

    turns: Annotated[int, between(1, 20)] = ENROLMENT_TURNS


@dataclass(frozen=True)
class Listen:
    """Open one turn, starting `preroll` seconds ago. Silence for `timeout` seconds cancels it."""

    timeout: Annotated[float, between(0.1, 600)] | None = None
    preroll: Annotated[float, between(0, MAX_PREROLL_S)] = 0.0
    until_end: bool = False
    expect: Expected = ()


@dataclass(frozen=True)
class End:
    """Respond and commit now."""


@dataclass(frozen=True)
class Abort:
    """Discard the turn."""


@dataclass(frozen=True)
class Mute:
    """Stop listening."""


@dataclass(frozen=True)
class Unmute:
    """Listen again."""


@dataclass(frozen=True)
class SetPatience:
    """Change the `patience` setting while running."""

    value: Patience


Control = (
    Speaking
    | Spoken
    | SetUser
    | Forget
    | Enrol
    | Listen
    | End
    | Abort
    | Mute
    | Unmute
    | SetPatience
)

COMMANDS: dict[str, type[Control]] = {
    "speaking": Speaking,
    "spoken": Spoken,
    "user": SetUser,
    "forget": Forget,
    "enrol": Enrol,
    "listen": Listen,
    "end": End,
    "abort": Abort,
    "mute": Mute,
    "unmute": Unmute,
    "patience": SetPatience,
}


def parse_user(value: object, name: str) -> str:
    """The id in its composed spelling, since keyboards differ in how they send an accent."""
    return _composed(convert(UserId, value, name))


def parse_object(payload: bytes | bytearray | str) -> dict[str, object]:
    """One JSON object, of a size that a control message may have."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise EdgeturnError(f"the message is larger than {MAX_MESSAGE_BYTES} bytes")
    try:
        message = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise EdgeturnError(f"the message is not JSON: {error}") from None
    if not isinstance(message, dict):
        raise EdgeturnError('the message must be a JSON object, such as {"command": "listen"}')
    return message


def parse_control(message: dict[str, object]) -> Control:
    arguments = dict(message)
    name = convert(Literal[tuple(COMMANDS)], arguments.pop("command", ""), "command")
    return build(COMMANDS[name], arguments, name)


def load_controls(path: Path) -> list[tuple[float, Control]]:
    """A file of JSON lines, each a control message with its time `t` in seconds."""
    controls = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_MESSAGE_BYTES + 1), ""), 1):
            if line.isspace():
                continue
            try:
                message = parse_object(line)
                t = convert(Annotated[float, between(0, 1e9)], message.pop("t", None), "t")
                controls.append((t, parse_control(message)))
            except EdgeturnError as error:
                raise EdgeturnError(f"{path}, line {number}: {error}") from None
    return controls
