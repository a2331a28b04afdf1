"""`service.json`: what commands have set, for each service that uses a state folder."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Self

from edgeturn.controls import Patience, UserId
from edgeturn.durable import locked, replace_file
from edgeturn.errors import EdgeturnError
from edgeturn.schema import between, build, convert
from edgeturn.users.profile import DEFAULT_USER

FILE_NAME = "service.json"
VERSION = 2
MAX_FILE_BYTES = 1 << 20
# Beside the services' names, two keys that no service can have:
ANY_NAME = "*"  # the one set of choices in version 1, which doesn't say whose they are
HOST_NAME = "(host)"  # a copy for the service that is named after the host, which may be renamed


@dataclass(frozen=True)
class Choices:
    user: UserId = DEFAULT_USER
    forgets_sum: int = 0  # of that user's marks when they were chosen; any `forget` raises it
    muted: bool = False
    patience: Patience | None = None
    instead_of_patience: Patience | None = None  # the setting at the time; a new one wins

    def without_user(self) -> Self:
        return replace(self, user=DEFAULT_USER, forgets_sum=0)


class ChoicesFile:
    """Any number of processes may share it. Trouble with the disk raises OSError."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME

    def read(self) -> dict[str, Choices]:
        """Raises EdgeturnError if the file is damaged."""
        try:
            with self.path.open("rb") as file:
                content = json.loads(file.read(MAX_FILE_BYTES))
        except FileNotFoundError:
            return {}
        except (ValueError, RecursionError):
            raise EdgeturnError(f"not JSON of at most {MAX_FILE_BYTES} bytes") from None
        version = content.pop("version", 1) if isinstance(content, dict) else None
        convert(Annotated[int, between(1, VERSION)], version, "version")
        services = {ANY_NAME: content} if version == 1 else content.get("services")
        if not isinstance(services, dict):
            raise EdgeturnError("services is missing")
        return {name: build(Choices, values) for name, values in services.items()}

    def has_user(self, is_meant: Callable[[Choices], bool]) -> bool:
        return any(each.user != DEFAULT_USER and is_meant(each) for each in self._sound().values())

    def update(
        self,
        own: Mapping[str, Choices],
        is_forgotten: Callable[[Choices], bool],
        timeout_s: float | None = None,
    ) -> None:
        """Other services' choices stay, except for a user who has been forgotten."""
        with locked(self.path.parent, timeout_s):
            services = {
                name: each.without_user() if is_forgotten(each) else each
                for name, each in self._sound().items()
            }
            content = {"version": VERSION, "services": {**services, **own}}
            replace_file(self.path, json.dumps(content, default=asdict).encode())

    def _sound(self) -> dict[str, Choices]:
        try:
            return self.read()
        except EdgeturnError:
            return {}
