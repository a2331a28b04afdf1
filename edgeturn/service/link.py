"""A connection to the broker that is made again whenever it breaks."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from edgeturn.errors import EdgeturnError
from edgeturn.service.broker import Broker
from edgeturn.service.limits import throttled_logger

FIRST_RETRY_S = 0.25
LAST_RETRY_S = 2.0
GOODBYE_S = 1.0

Handler = Callable[[MQTTMessage], None]

log = throttled_logger(__name__)


@dataclass(frozen=True)
class Receipt:
    """What has become of a published message."""

    info: MQTTMessageInfo
    disconnected: threading.Event

    @property
    def arrived(self) -> bool:
        return not self.info.rc and self.info.is_published()

    @property
    def lost(self) -> bool:
        """The connection broke before the broker acknowledged it."""
        return self.disconnected.is_set() and not self.arrived


class Link(threading.Thread):
    """Subscribe, then `start()`. Handlers and `on_connect` are called on network threads."""

    def __init__(
        self,
        broker: Broker,
        client_id: str = "",
        will: tuple[str, str] | None = None,
        on_connect: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(name="link", daemon=True)
        self.problem: str | None = "not connected yet"
        self._broker, self._client_id, self._will = broker, client_id, will
        self._on_connect = on_connect
        self._subscriptions: list[tuple[str, Handler, SubscribeOptions]] = []
        self._connection: tuple[Client, threading.Event] | None = None
        self._stopping = threading.Event()

    def subscribe(self, topic: str, handler: Handler, stored: bool = True) -> None:
        """Gets others' messages with the retain flag as sent; if `stored`, also earlier ones."""
        options = SubscribeOptions(
            qos=1, noLocal=True, retainAsPublished=True, retainHandling=0 if stored else 2
        )
        self._subscriptions.append((topic, handler, options))

    def publish(
        self,
        topic: str,
        payload: str | bytes,
        retain: bool = False,
        qos: int = 1,
        expiry_s: int | None = None,
    ) -> Receipt | None:
        """Never blocks. Without a connection, or with a full queue, it sends nothing: None."""
        if not (connection := self._connection):
            return None
        client, disconnected = connection
        properties = None
        if expiry_s:
            properties = Properties(PacketTypes.PUBLISH)
            properties.MessageExpiryInterval = expiry_s
        info = client.publish(topic, payload, qos, retain, properties)
        return None if info.rc else Receipt(info, disconnected)

    def stop(self) -> None:
        """Publishes the will itself, after all that went before, and disconnects."""
        self._stopping.set()
        if self._will and (receipt := self.publish(*self._will, retain=True)):
            with suppress(RuntimeError):  # the connection broke
                receipt.info.wait_for_publish(GOODBYE_S)
        if connection := self._connection:
            connection[0].disconnect()
            self.join(GOODBYE_S)

    def run(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._stay_connected()
                self._complain("the connection broke")
            except EdgeturnError as error:
                self._complain(str(error))
            lasted = time.monotonic() - began > LAST_RETRY_S
            retry_s = FIRST_RETRY_S if lasted else min(1.5 * retry_s, LAST_RETRY_S)
            self._stopping.wait(retry_s)

    def _stay_connected(self) -> None:
        disconnected = threading.Event()
        client = self._broker.connect(self._client_id, self._will, disconnected.set)
        for topic, handler, options in self._subscriptions:
            client.message_callback_add(topic, partial(_deliver, handler))
            client.subscribe(topic, options=options)
        log.info("connected to the broker %s", self._broker)
        self._connection, self.problem = (client, disconnected), None
        self._on_connect()
        disconnected.wait()
        self._connection = None

    def _complain(self, problem: str) -> None:
        if problem != self.problem and not self._stopping.is_set():
            log.warning("waiting for the broker %s: %s", self._broker, problem)
        self.problem = problem


def _deliver(handler: Handler, _client: Client, _data: object, message: MQTTMessage) -> None:
    handler(message)
