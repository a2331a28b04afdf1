"""The seam for integrations, which ride on the service without its knowing them."""

from collections.abc import Callable
from typing import Any, Protocol

from edgeturn.config import Config
from edgeturn.controls import Control
from edgeturn.service.link import Handler, Link
from edgeturn.service.topics import Topics
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.users.store import ProfileStore


class Host(Protocol):
    """What an adapter may use of the service. Read `engine`; change it only through `control`.

    Its `know` is the exception. Other threads may call only `post`.
    """

    config: Config
    run_id: str
    topics: Topics
    link: Link
    engine: Engine
    models: Models
    profiles: ProfileStore

    def subscribe(self, topic: str, handler: Handler, stored: bool = True) -> None: ...

    def control(self, control: Control) -> None: ...

    def post(self, action: Callable[[], object]) -> None: ...


class Adapter:
    """Override what you need. Every hook runs on the engine's thread, so keep it short."""

    @property
    def summary(self) -> str | None:
        """How it is doing, for `systemctl status`."""
        return None

    def attach(self, service: Host) -> None:
        """Called once, before connecting: the place for `service.subscribe`."""

    def on_connect(self) -> None:
        """After every connection to the broker, which may have lost its retained messages."""

    def on_event(self, event: dict[str, Any]) -> None:
        """An event as subscribers get it, whether or not there is a broker."""

    def on_control(self, control: Control) -> None:
        """A control that the engine has just applied."""

    def on_tick(self) -> None:
        """After each piece of audio and each message, and at least once a second."""

    def on_stop(self) -> None:
        """After the last event."""
