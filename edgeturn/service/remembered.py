"""What controls have set that must survive a restart: the user, mute and patience."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Annotated

from edgeturn.config import Config
from edgeturn.controls import (
    MAX_MESSAGE_BYTES,
    Control,
    Mute,
    Patience,
    SetPatience,
    SetUser,
    Unmute,
    UserId,
    parse_object,
)
from edgeturn.durable import write_atomically
from edgeturn.errors import EdgeturnError
from edgeturn.schema import Rule, build
from edgeturn.service.limits import throttled_logger
from edgeturn.users.profile import DEFAULT_USER

FILE_NAME = "service.json"

log = throttled_logger(__name__)


@dataclass(frozen=True)
class _Choices:
    version: Annotated[int, Rule(lambda version: version == 1, "1")] = 1
    user: UserId = DEFAULT_USER
    muted: bool = False
    patience: Patience | None = None
    instead_of_patience: Patience | None = None  # the setting at the time; a new one wins


class Remembered:
    """Trouble with the disk is logged, never raised."""

    def __init__(self, config: Config) -> None:
        self._path = config.state_dir / FILE_NAME
        self._configured_patience = config.turns.patience
        self._choices = self._saved = self._tried = self._load()
        if self._choices.instead_of_patience != self._configured_patience:
            self._choices = replace(self._choices, patience=None, instead_of_patience=None)

    def controls(self) -> list[Control]:
        """What brings a new engine to where the last one was."""
        controls: list[Control] = [SetUser(self._choices.user)]
        if self._choices.muted:
            controls.append(Mute())
        if self._choices.patience:
            controls.append(SetPatience(self._choices.patience))
        return controls

    def note(self, control: Control) -> None:
        match control:
            case SetUser(user):
                self._choices = replace(self._choices, user=user)
            case SetPatience(value):
                self._choices = replace(
                    self._choices, patience=value, instead_of_patience=self._configured_patience
                )
            case Mute() | Unmute():
                self._choices = replace(self._choices, muted=isinstance(control, Mute))
                self.save()  # before anyone is told that it is muted

    def save(self, retry: bool = False) -> None:
        """Writes only what has changed. Unless `retry`, what failed is not tried again."""
        if self._choices == (self._saved if retry else self._tried):
            return
        self._tried = self._choices
        try:
            write_atomically(self._path, json.dumps(asdict(self._choices)).encode())
            self._saved = self._choices
        except OSError as error:
            log.warning("user, mute and patience will not survive a restart: %s", error)

    def _load(self) -> _Choices:
        try:
            with self._path.open("rb") as file:
                return build(_Choices, parse_object(file.read(MAX_MESSAGE_BYTES + 1)))
        except FileNotFoundError:
            pass
        except (OSError, EdgeturnError) as error:
            log.warning("ignoring %s: %s", self._path, error)
        return _Choices()
