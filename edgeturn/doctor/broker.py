"""Checks the broker, and what it knows of the service."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from edgeturn.config import Config
from edgeturn.controls import parse_object
from edgeturn.doctor.finding import Finding
from edgeturn.errors import EdgeturnError
from edgeturn.service.broker import Broker
from edgeturn.service.topics import OFFLINE, ONLINE, Topics

_RETAINED_WAIT_S = 0.5


@dataclass(frozen=True)
class Sighting:
    """What the broker holds from this device's service."""

    online: bool
    health: dict[str, Any]


def look_at_broker(config: Config) -> Sighting:
    topics = Topics(config.name)
    found: dict[str, bytes | bytearray] = {}
    broker = Broker(config.mqtt)
    try:
        client = broker.connect()
    except EdgeturnError as error:
        raise EdgeturnError(f"{broker}: {error}") from None
    client.on_message = lambda _c, _d, message: found.update({message.topic: message.payload})
    client.subscribe([(topics.availability, 0), (topics.health, 0)])
    time.sleep(_RETAINED_WAIT_S)
    client.disconnect()
    health = {}
    with suppress(EdgeturnError):
        health = parse_object(found.get(topics.health, b""))
    return Sighting(found.get(topics.availability) == ONLINE.encode(), health)


def check_service(name: str, sighting: Sighting) -> Iterator[Finding]:
    health = sighting.health
    if not sighting.online:
        yield Finding("note", "service", f"{name} is {OFFLINE}: not running, or with no microphone")
    elif health.get("lost_audio_s"):
        text = f"{name} is {ONLINE}, but has lost {health['lost_audio_s']} s of audio"
        yield Finding("note", "service", text, "choose a lighter recognizer, or free the processor")
    else:
        yield Finding("ok", "service", f"{name} is {ONLINE}")
