"""Publishes what changes too fast for the state topic, but only while a monitor asks for it."""

import json
import time

from paho.mqtt.client import MQTTMessage

from edgeturn.service.adapter import Adapter, Host

WATCH_LASTS_S = 3.0
READING_EVERY_S = 0.075


class Meter(Adapter):
    def __init__(self) -> None:
        self._watched_until = self._next_reading_at = 0.0

    def attach(self, service: Host) -> None:
        self._service = service
        service.subscribe(service.topics.watch, self._on_watch, stored=False)

    def on_tick(self) -> None:
        if self._next_reading_at <= (now := time.monotonic()) < self._watched_until:
            self._next_reading_at = now + READING_EVERY_S
            service = self._service
            status = service.engine.status
            values = {key: getattr(status, key) for key in ("level_db", "probability", "wait_s")}
            reading = {key: value and round(float(value), 2) for key, value in values.items()}
            service.link.publish(service.topics.meter, json.dumps(reading), qos=0)

    def _on_watch(self, _message: MQTTMessage) -> None:
        self._watched_until = time.monotonic() + WATCH_LASTS_S
