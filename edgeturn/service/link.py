"""A connection to the broker that is made again whenever it breaks.

One topic can be a mailbox: the broker keeps its messages while the link is away. No clock can tell
how long one has waited, but the broker marks each with the identifier of the subscription that it
matched. Every connection subscribes with a new one, so a message with any other is late.
"""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.service.broker import Broker
from edgeturn.service.receipts import Receipt, Receipts

FIRST_RETRY_S = 0.25
LAST_RETRY_S = 2.0
GOODBYE_S = 1.0
SESSION_S = 30 * 24 * 3600
_MAX_SUBSCRIPTION_ID = 2**28 - 1

Handler = Callable[[MQTTMessage], None]

log = throttled_logger(__name__)


@dataclass(frozen=True)
class Delivery:
    """From the mailbox. Until it is acknowledged, every new connection gets it again."""

    message: MQTTMessage
    late: bool
    acknowledge: Callable[[], object]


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
        self._mailbox: tuple[str, Callable[[Delivery], None]] | None = None
        self._session_s = 0
        self._connection: tuple[Client, Receipts] | None = None
        self._refusals: dict[str, str] = {}  # by request, until the broker grants it
        self._stopping = threading.Event()

    @property
    def refusal(self) -> str | None:
        """One of the things that the broker refuses at present, and why."""
        return min(self._refusals.copy().values(), default=None)

    def subscribe(self, topic: str, handler: Handler, stored: bool = True, qos: int = 0) -> None:
        """Gets others' messages; if `stored`, also the retained ones, with `retain` set.

        At QoS 0 they take no room from the mailbox while the link is away.
        """
        options = SubscribeOptions(qos, noLocal=True, retainHandling=0 if stored else 2)
        self._subscriptions.append((topic, handler, options))

    def open_mailbox(self, topic: str, handler: Callable[[Delivery], None]) -> None:
        """It belongs to the client id. Messages have the retain flag as it was sent."""
        self._mailbox, self._session_s = (topic, handler), SESSION_S

    def leave_session(self) -> None:
        """Goes on under an id of its own, for which the broker keeps nothing."""
        if self._session_s:
            self._session_s, self._client_id = 0, f"{self._client_id}-{secrets.token_hex(4)}"
            if connection := self._connection:
                properties = Properties(PacketTypes.DISCONNECT)
                properties.SessionExpiryInterval = 0
                connection[0].disconnect(properties=properties)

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
        client, receipts = connection
        properties = None
        if expiry_s:
            properties = Properties(PacketTypes.PUBLISH)
            properties.MessageExpiryInterval = expiry_s
        info = client.publish(topic, payload, qos, retain, properties)
        if info.rc:
            return None
        receipt = receipts.of(info.mid)
        receipt.answer.add_done_callback(partial(self._on_answer, f"publishing on {topic}"))
        return receipt

    def stop(self) -> None:
        """Publishes the will itself, after all that went before, and disconnects."""
        self._stopping.set()
        if self._will and (receipt := self.publish(*self._will, retain=True)):
            receipt.wait(GOODBYE_S)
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
        receipts = Receipts()
        mark = 1 + secrets.randbelow(_MAX_SUBSCRIPTION_ID) if self._session_s else None
        prepare = partial(self._prepare, receipts, mark)
        client = self._broker.connect(
            self._client_id, self._will, receipts.disconnected.set, prepare, self._session_s
        )
        if mark and not getattr(client.user_data_get(), "SubscriptionIdentifierAvailable", True):
            log.warning("the broker cannot mark late commands, so it is asked to keep none")
            self._connection = client, receipts
            self.leave_session()
        else:
            self._subscribe_to_all(client, receipts, mark)
            log.info("connected to the broker %s", self._broker)
            self._connection, self.problem = (client, receipts), None
            self._on_connect()
        receipts.disconnected.wait()
        self._connection = None

    def _prepare(self, receipts: Receipts, mark: int | None, client: Client) -> None:
        client.manual_ack_set(True)
        client.on_publish, client.on_subscribe = receipts.on_publish, receipts.on_subscribe
        for topic, handler, _ in self._subscriptions:
            client.message_callback_add(topic, partial(_deliver, handler))
        if self._mailbox:
            topic, receive = self._mailbox
            client.message_callback_add(topic, partial(_deliver_mail, receive, mark))

    def _subscribe_to_all(self, client: Client, receipts: Receipts, mark: int | None) -> None:
        def subscribe(topic: str, options: SubscribeOptions, identifier: int | None = None) -> None:
            properties = Properties(PacketTypes.SUBSCRIBE)
            if identifier:
                properties.SubscriptionIdentifier = identifier
            _, message_id = client.subscribe(topic, options=options, properties=properties)
            if message_id:
                on_answer = partial(self._on_answer, f"subscribing to {topic}")
                receipts.of(message_id).answer.add_done_callback(on_answer)

        if self._mailbox:
            as_sent = SubscribeOptions(qos=1, noLocal=True, retainAsPublished=True)
            subscribe(self._mailbox[0], as_sent, mark)
        for topic, _, options in self._subscriptions:
            subscribe(topic, options)

    def _on_answer(self, request: str, answer: Future[ReasonCode]) -> None:
        reason = answer.result()
        if not reason.is_failure:
            self._refusals.pop(request, None)
        elif request not in self._refusals:
            self._refusals[request] = refusal = f"{request}: {reason}"
            log.warning("the broker refuses %s", refusal)

    def _complain(self, problem: str) -> None:
        if problem != self.problem and not self._stopping.is_set():
            log.warning("waiting for the broker %s: %s", self._broker, problem)
        self.problem = problem


def _deliver(handler: Handler, client: Client, _data: object, message: MQTTMessage) -> None:
    handler(message)
    client.ack(message.mid, message.qos)


def _deliver_mail(
    receive: Callable[[Delivery], None],
    mark: int | None,
    client: Client,
    _data: object,
    message: MQTTMessage,
) -> None:
    late = bool(mark) and mark not in getattr(message.properties, "SubscriptionIdentifier", ())
    receive(Delivery(message, late, partial(client.ack, message.mid, message.qos)))
