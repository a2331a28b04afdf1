"""Checks the broker, its access rules, and what it knows of the service."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client

from edgeturn.config import Config
from edgeturn.controls import parse_object
from edgeturn.doctor.finding import Finding
from edgeturn.errors import EdgeturnError
from edgeturn.service.broker import CONNECT_TIMEOUT_S, Broker
from edgeturn.service.receipts import Receipts
from edgeturn.service.topics import OFFLINE, ONLINE, PROFILES, Topics

_RETAINED_WAIT_S = 0.5


@dataclass(frozen=True)
class Sighting:
    """What the broker holds from this device's service, and what it refuses it."""

    online: bool
    health: dict[str, Any]
    refusal: str | None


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
    online = found.get(topics.availability) == ONLINE.encode()
    health = {}
    with suppress(EdgeturnError):
        health = parse_object(found.get(topics.health, b""))
    # A running service knows best. An event as a probe would mislead the assistant.
    if online and health:
        refusal = ascii(health["refused"])[1:-1] if health.get("refused") else None
    else:
        refusal = _probe(client, topics.meter, "{}")
    if config.fleet.share_profiles:
        refusal = refusal or _probe(client, f"{PROFILES}/doctor", "")
    client.disconnect()
    return Sighting(online, health, refusal)


def _probe(client: Client, topic: str, payload: str) -> str | None:
    """Why the broker refuses a message that means nothing to those who read `topic`."""
    receipts = Receipts()
    client.on_publish = receipts.on_publish
    receipt = receipts.of(client.publish(topic, payload, qos=1).mid)
    receipt.wait(CONNECT_TIMEOUT_S)
    if receipt.arrived:
        return None
    return f"publishing on {topic}: {receipt.answer.result() if receipt.refused else 'no answer'}"


def check_service(name: str, sighting: Sighting) -> Iterator[Finding]:
    health = sighting.health
    if sighting.refusal:
        remedy = f"in its access rules, let this login read and write {Topics(name).base}/#"
        if PROFILES in sighting.refusal:
            remedy += f" and {PROFILES}/+"
        yield Finding("FAIL", "access", f"the broker refuses {sighting.refusal}", remedy)
    if not sighting.online:
        yield Finding("note", "service", f"{name} is {OFFLINE}: not running, or with no microphone")
    elif health.get("lost_audio_s"):
        text = f"{name} is {ONLINE}, but has lost {health['lost_audio_s']} s of audio"
        yield Finding("note", "service", text, "choose a lighter recognizer, or free the processor")
    else:
        yield Finding("ok", "service", f"{name} is {ONLINE}")
