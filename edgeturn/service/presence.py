"""Keeps the retained topics true, and reads what other runs have written to them."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgeturn.controls import parse_object
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.service.link import Link
from edgeturn.service.receipts import Receipt
from edgeturn.service.topics import OFFLINE, ONLINE, Topics
from edgeturn.turns.engine import Status

# Clones share a client id, so each one's connection ends the other's, and neither ever hears the
# other. But every new connection then finds the other's state. Once, that is only the last run's.
CLONE_SIGHTINGS = 3

log = throttled_logger(__name__)


class Presence:
    """Publishes only what has changed.

    `on_earlier_mute` is called if the last run ended muted, with whether it had saved that.
    """

    def __init__(
        self, link: Link, topics: Topics, run: str, on_earlier_mute: Callable[[bool], None]
    ) -> None:
        self._link, self._topics, self._run = link, topics, run
        self._on_earlier_mute = on_earlier_mute
        self._published: dict[str, tuple[object, Receipt]] = {}
        self._twins: list[object] = []
        self._sightings = 0  # connections in a row that found another run's state

    def show_state(self, status: Status, saved: bool) -> None:
        state = {
            "user": status.user,
            "speaker": status.speaker,
            "enrolment": asdict(status.enrolment) if status.enrolment else None,
            "mode": status.mode,
            "muted": status.muted,
            "phase": status.phase,
            "patience": status.patience,
            "pace": round(status.pace, 2),
            "saved": saved,
            "run": self._run,
        }
        self._retain(self._topics.state, state)

    def show_availability(self, available: bool | None) -> None:
        """None, while it is not known, leaves the topic alone."""
        if available is not None:
            self._retain(self._topics.availability, ONLINE if available else OFFLINE)

    def on_connect(self) -> None:
        """All is published again, but for what has already gone over this new connection."""
        self._published = {
            topic: sent
            for topic, sent in self._published.items()
            if not sent[1].disconnected.is_set()
        }

    def on_tick(self) -> None:
        """What the broker has refused is published again."""
        self._published = {
            topic: sent for topic, sent in self._published.items() if not sent[1].refused
        }

    def on_foreign_availability(self, message: MQTTMessage) -> None:
        """After a power cut, the last run's will may come when this run is long online."""
        online = self._is_published(self._topics.availability, ONLINE)
        if online and message.payload == OFFLINE.encode():
            del self._published[self._topics.availability]

    def on_foreign_state(self, message: MQTTMessage) -> None:
        try:
            state = parse_object(message.payload)
        except EdgeturnError:
            return
        run = state.get("run", self._run)
        if run == self._run:
            self._sightings = 0
        elif not message.retain:
            self._on_twin(run)
        else:
            self._sightings += 1
            if self._sightings >= CLONE_SIGHTINGS:
                self._on_twin(run)
                self._link.leave_session()
            elif state.get("muted") is True:
                self._on_earlier_mute(state.get("saved") is not False)

    def _on_twin(self, run: object) -> None:
        if run not in self._twins:
            self._twins = [*self._twins[-15:], run]
            log.warning("another device uses %s; give each its own --name", self._topics.base)
            self._published.pop(self._topics.state, None)  # so that the other one notices too

    def _is_published(self, topic: str, value: object) -> bool:
        return topic in self._published and self._published[topic][0] == value

    def _retain(self, topic: str, value: str | dict[str, Any]) -> None:
        if not self._is_published(topic, value):
            payload = value if isinstance(value, str) else json.dumps(value)
            if receipt := self._link.publish(topic, payload, retain=True):
                self._published[topic] = value, receipt
