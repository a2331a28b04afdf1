"""Sees what a Home Assistant does to its entities, through a connection of its own."""

import time
from contextlib import ExitStack
from typing import Any, NamedTuple

from edgeturn.config import AssistSettings
from edgeturn.integrations.assist.server import Server
from edgeturn.integrations.assist.session import Message, Session


class Action(NamedTuple):
    what: str  # such as "turn_on light.desk_lamp"
    at: float  # on the monotonic clock


class Witness(ExitStack):
    def __init__(self, settings: AssistSettings) -> None:
        super().__init__()
        self.seen: list[Action] = []
        self.session = self.enter_context(Session.opened(Server(settings)))
        self.session.watch("call_service", self._note)
        self.state("")  # by its answer, the watch is on

    @property
    def actions(self) -> list[str]:
        """All up to now."""
        self.session.call("config/floor_registry/list")
        return [action.what for action in self.seen]

    def state(self, entity: str) -> dict[str, Any] | None:
        states = self.session.call("get_states")
        return next((each for each in states if each["entity_id"] == entity), None)

    def _note(self, message: Message | None) -> None:
        data = message.get("event", {}).get("data") if message else None
        # homeassistant.turn_on only passes the call on to the entity's own domain.
        if data and data["domain"] != "homeassistant":
            entities = data["service_data"].get("entity_id", ())
            for entity in [entities] if isinstance(entities, str) else entities:
                self.seen.append(Action(f"{data['service']} {entity}", time.monotonic()))
