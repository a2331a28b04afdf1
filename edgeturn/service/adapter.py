"""The seam for integrations, which ride on the service without its knowing them."""

from typing import TYPE_CHECKING, Any

from edgeturn.controls import Control

if TYPE_CHECKING:
    from edgeturn.service.loop import Service


class Adapter:
    """Override what you need. Every hook runs on the engine's thread, so keep it short."""

    def attach(self, service: "Service") -> None:
        """Called once, before connecting: the place for `service.subscribe`.

        Keep `service` for its `link.publish`, `control`, `engine.status`, `profiles` and `topics`.
        """

    def on_connect(self) -> None:
        """After every connection to the broker, which may have lost its retained messages."""

    def on_event(self, event: dict[str, Any]) -> None:
        """An event as subscribers get it, whether or not there is a broker."""

    def on_control(self, control: Control) -> None:
        """A control that the engine has just applied."""

    def on_tick(self) -> None:
        """After each piece of audio and each message, and at least once a second."""
