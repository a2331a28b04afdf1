"""Keeps the retained topics true, and notices another device that writes to them."""

import json
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgeturn.controls import parse_object
from edgeturn.errors import EdgeturnError
from edgeturn.service.limits import throttled_logger
from edgeturn.service.link import Link
from edgeturn.service.topics import OFFLINE, ONLINE, Topics
from edgeturn.turns.engine import Status

log = throttled_logger(__name__)


class Presence:
    """Publishes only what has changed."""

    def __init__(self, link: Link, topics: Topics, run: str) -> None:
        self._link, self._topics, self._run = link, topics, run
        self._published: dict[str, object] = {}
        self._twins: list[object] = []

    def show_state(self, status: Status) -> None:
        state = {
            "user": status.user,
            "mode": status.mode,
            "muted": status.muted,
            "phase": status.phase,
            "patience": status.patience,
            "pace": round(status.pace, 2),
            "run": self._run,
        }
        self._retain(self._topics.state, state)

    def show_availability(self, available: bool | None) -> None:
        """None, while it is not known, leaves the topic alone."""
        if available is not None:
            self._retain(self._topics.availability, ONLINE if available else OFFLINE)

    def on_connect(self) -> None:
        self._published.clear()

    def on_foreign_availability(self, message: MQTTMessage) -> None:
        """After a power cut, the last run's will may come when this run is long online."""
        online = self._published.get(self._topics.availability) == ONLINE
        if online and message.payload == OFFLINE.encode():
            del self._published[self._topics.availability]

    def on_foreign_state(self, message: MQTTMessage) -> None:
        try:
            run = parse_object(message.payload).get("run", self._run)
        except EdgeturnError:
            return
        if run != self._run and run not in self._twins:
            self._twins = [*self._twins[-15:], run]
            log.warning("another device uses %s; give each its own --name", self._topics.base)
            self._published.pop(self._topics.state, None)  # so that the other one notices too

    def _retain(self, topic: str, value: str | dict[str, Any]) -> None:
        if self._published.get(topic) != value:
            payload = value if isinstance(value, str) else json.dumps(value)
            if self._link.publish(topic, payload, retain=True):
                self._published[topic] = value
