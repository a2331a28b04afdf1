"""The MQTT side of a subscriber. It needs only paho-mqtt, so copy it into your own assistant."""

import argparse
import json
import queue
import signal
from collections import deque
from collections.abc import Iterator
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion


class Device:
    """One edgeturn, named on the command line."""

    def __init__(self, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("name", help="the device's name in its topics")
        parser.add_argument("--host", default="localhost", help="the broker")
        parser.add_argument("--port", type=int, default=1883)
        args = parser.parse_args()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C quits without a traceback
        self._base = f"edgeturn/{args.name}/"
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.reconnect_delay_set(1, 1)  # in time for a commit that an outage held back
        try:
            self._client.connect(args.host, args.port)
        except OSError as error:
            parser.exit(1, f"no broker at {args.host}:{args.port}: {error}\n")

    def send(self, command: str, **arguments: object) -> None:
        self.publish(self._base + "control", json.dumps({"command": command, **arguments}))

    def publish(self, topic: str, payload: str) -> None:
        self._client.publish(topic, payload)  # at QoS 0, so that nothing stale follows an outage

    def messages(self, *more_topics: str) -> Iterator[tuple[str, Any]]:
        """Yields ("event", a dict), ("availability", text), and (topic, text) for the others."""
        topics = [self._base + "event", self._base + "availability", *more_topics]
        inbox: queue.SimpleQueue[MQTTMessage] = queue.SimpleQueue()
        self._client.on_connect = lambda client, *_: client.subscribe([(t, 1) for t in topics])
        self._client.on_subscribe = lambda *_: print("Listening.", flush=True)
        self._client.on_message = lambda _client, _data, message: inbox.put(message)
        self._client.loop_start()
        seen: deque[tuple[str, int]] = deque(maxlen=100)
        while message := inbox.get():
            topic = message.topic.removeprefix(self._base)
            if topic != "event":
                yield topic, message.payload.decode(errors="replace")
                continue
            event = json.loads(message.payload)
            if (event["run"], event["seq"]) not in seen:  # a commit can arrive twice
                seen.append((event["run"], event["seq"]))
                yield topic, event
