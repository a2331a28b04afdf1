"""An assistant's side of the MQTT protocol, which keeps all that it receives."""

import json
import socket
import threading
import time
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from examples.rig.mosquitto import HOST
from examples.rig.waiting import wait_until


@dataclass(frozen=True)
class Message:
    topic: str
    payload: str
    retained: bool
    arrived_at: float  # on the monotonic clock


def _send_at_once(_client: Client, _data: object, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Subscriber:
    """Hears every topic, and reconnects. Its short topic names are those of the device `name`."""

    def __init__(self, port: int, name: str, client: Client | None = None) -> None:
        self.messages: list[Message] = []
        self._base = f"edgeturn/{name}"
        self.client = client or Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        subscribed = threading.Event()
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_socket_open = _send_at_once
        self.client.on_message = self._keep
        self.client.reconnect_delay_set(0.1, 0.2)  # type: ignore[arg-type]
        self.client.connect(HOST, port)
        self.client.loop_start()
        wait_until(subscribed.is_set, lambda: "the broker took no subscription")

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def send(self, command: str, **arguments: object) -> None:
        self.publish("control", json.dumps({"command": command, **arguments}))

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> None:
        self.client.publish(f"{self._base}/{topic}", payload, 1, retain).wait_for_publish(10)

    def payloads(self, topic: str) -> list[str]:
        return [m.payload for m in self.messages if m.topic == f"{self._base}/{topic}"]

    def events(self, event_type: str | None = None) -> list[dict[str, Any]]:
        events = map(json.loads, self.payloads("event"))
        return [event for event in events if event_type in (None, event["event_type"])]

    def latest(self, topic: str) -> dict[str, Any]:
        return json.loads(["{}", *self.payloads(topic)][-1])

    def await_event(self, event_type: str, nth: int = 1) -> dict[str, Any]:
        return wait_until(lambda: self.events(event_type)[nth - 1 :], self._explain)[0]

    def await_availability(self, value: str) -> None:
        wait_until(lambda: self.payloads("availability")[-1:] == [value], self._explain)

    def await_state(self, **values: object) -> None:
        wait_until(lambda: values.items() <= self.latest("state").items(), self._explain)

    def settle(self) -> None:
        """Returns once the service has dealt with every earlier command. It changes `patience`."""
        patience = round(wait_until(lambda: self.latest("state"))["patience"] + 0.01, 2)
        self.send("patience", value=patience)
        self.await_state(patience=patience)

    def _keep(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        payload = message.payload.decode(errors="replace")
        self.messages.append(Message(message.topic, payload, message.retain, time.monotonic()))

    def _explain(self) -> str:
        return "".join(f"\n{m.topic} {m.payload[:200]}" for m in self.messages[-30:])
