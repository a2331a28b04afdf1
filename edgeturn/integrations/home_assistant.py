"""Presents the service to Home Assistant as one device, through MQTT discovery.

The entities read the service's own topics, and send its own commands. Only events get a copy,
without the user's words, so that Home Assistant never receives a transcript unasked.
"""

import json
from importlib.metadata import version
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgeturn.controls import PATIENCE_RANGE
from edgeturn.events import Cancel, Commit, Hold, Respond, Restore, Speech, Wake
from edgeturn.service import health
from edgeturn.service.adapter import Adapter, Host
from edgeturn.service.outbox import Outbox
from edgeturn.service.topics import Topics
from edgeturn.turns.machine import Phase

BIRTH_TOPIC = "homeassistant/status"  # it does not follow the discovery prefix
_EVENTS = Wake, Speech, Hold, Respond, Restore, Commit, Cancel
# The fields that hold none of the user's words. A new field stays out until it is listed.
_WORDLESS = frozenset(
    {"event_type", "turn", "t", "time", "expires", "run", "seq", "user", "revision", "reason"}
    | {"start", "end", "wait", "interval", "probability", "confidence", "ignored_speech"}
)

Entity = dict[str, Any]


class HomeAssistant(Adapter):
    def attach(self, service: Host) -> None:
        name, settings, topics = service.config.name, service.config.home_assistant, service.topics
        self._link = service.link
        self._transcripts = settings.transcripts
        self._copies = Outbox(service.link, topics.timing, service.run_id)
        self._config_topic = f"{settings.prefix}/device/edgeturn_{name}/config"
        event_topic = topics.event if settings.transcripts else topics.timing
        self._config = json.dumps(_device(name, event_topic))
        service.subscribe(BIRTH_TOPIC, self._on_birth, stored=False)

    def on_connect(self) -> None:
        self._copies.on_connect()
        self._announce()

    def on_event(self, event: dict[str, Any]) -> None:
        if not self._transcripts:
            self._copies.send_stamped({key: event[key] for key in event if key in _WORDLESS})

    def on_tick(self) -> None:
        self._copies.on_tick()

    def _on_birth(self, message: MQTTMessage) -> None:
        if message.payload == b"online":
            self._announce()

    def _announce(self) -> None:
        self._link.publish(self._config_topic, self._config, retain=True)


def _device(name: str, event_topic: str) -> dict[str, Any]:
    topics, software = Topics(name), {"sw_version": version("edgeturn")}
    entities = _turn_entities(topics, event_topic) | _health_entities(topics)
    return {
        "device": {"identifiers": [topics.base], "name": f"edgeturn {name}", **software},
        "origin": {"name": "edgeturn", **software},
        "qos": 1,
        "components": {
            key: {"unique_id": f"{topics.base}/{key}", **entity} for key, entity in entities.items()
        },
    }


def _turn_entities(topics: Topics, event_topic: str) -> dict[str, Entity]:
    def entity(platform: str, name: str, icon: str, **details: object) -> Entity:
        shown = {"platform": platform, "name": name, "icon": f"mdi:{icon}"}
        return {**shown, "availability_topic": topics.availability, **details}

    def reading(key: str) -> Entity:
        return {"state_topic": topics.state, "value_template": _value(key)}

    return {
        "turn": entity(
            "event",
            "Turn",
            "account-voice",
            state_topic=event_topic,
            event_types=[event.event_type for event in _EVENTS],
        ),
        "phase": entity(
            "sensor",
            "Listening state",
            "ear-hearing",
            **reading("phase"),
            device_class="enum",
            options=list(Phase),
        ),
        "mute": entity(
            "switch",
            "Mute",
            "microphone-off",
            **reading("muted"),
            state_on="True",
            state_off="False",
            command_topic=topics.control,
            payload_on='{"command": "mute"}',
            payload_off='{"command": "unmute"}',
        ),
        "patience": entity(
            "number",
            "Patience",
            "timer-sand",
            **reading("patience"),
            command_topic=topics.control,
            command_template='{{ {"command": "patience", "value": value} | to_json }}',
            min=PATIENCE_RANGE[0],
            max=PATIENCE_RANGE[1],
            step=0.1,
            entity_category="config",
        ),
        "user": entity(
            "text",
            "User",
            "account",
            **reading("user"),
            command_topic=topics.control,
            command_template='{{ {"command": "user", "id": value} | to_json }}',
            min=1,
            max=64,
        ),
        "speaker": entity("sensor", "Last speaker", "account-question", **reading("speaker")),
        "pace": entity("sensor", "Pace", "metronome", **reading("pace"), state_class="measurement"),
    }


def _health_entities(topics: Topics) -> dict[str, Entity]:
    """They ignore `availability`, since they must tell why a device with no microphone is off."""
    count = {"state_class": "total_increasing"}
    duration = {"device_class": "duration", "state_class": "measurement"}
    sensors = {
        "microphone": {"name": "Microphone"},
        "decision_ms": {"name": "Decision time", **duration, "unit_of_measurement": "ms"},
        "lost_audio_s": {"name": "Lost audio", **duration, **count, "unit_of_measurement": "s"},
        "overruns": {"name": "Overruns", **count},
        "dropped_events": {"name": "Dropped events", **count},
        "recognizer_failures": {"name": "Recognizer failures", **count},
        "transcriber_failures": {"name": "Transcriber failures", **count},
        "turns": {"name": "Turns", **count},
        "restores": {"name": "Restores", **count},
    }
    return {
        key: {
            "platform": "sensor",
            "entity_category": "diagnostic",
            "state_topic": topics.health,
            "value_template": _value(key),
            "expire_after": round(2.5 * health.EVERY_S),
            **sensor,
        }
        for key, sensor in sensors.items()
    }


def _value(key: str) -> str:
    return "{{ value_json." + key + " }}"
