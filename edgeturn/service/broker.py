"""Makes connected MQTT 5 clients from the settings."""

import queue
import socket
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgeturn.config import MqttSettings
from edgeturn.credentials import read_secret
from edgeturn.errors import EdgeturnError
from edgeturn.tls import client_context

CREDENTIAL = "mqtt-password"
CONNECT_TIMEOUT_S = 3.0
KEEPALIVE_S = 15
MAX_PACKET_BYTES = 16 << 20  # the broker discards anything larger, so it cannot fill our memory
MAX_QUEUED = 256
MAX_IN_FLIGHT = 65_535  # towards us; what a broker holds back, it drops once its queue is full
MAX_UNACKNOWLEDGED_MS = 2000  # else TCP would deliver stale events when a lost network returns


class Broker:
    """Bad settings are refused here, at once. Trouble that may pass comes from `connect`."""

    def __init__(self, settings: MqttSettings) -> None:
        self.host, self.port = _address(settings)
        self._username = settings.username
        self._password = settings.username and read_secret(
            settings.password_file, CREDENTIAL, "password"
        )
        self._tls = _tls_context(settings) if settings.tls else None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def connect(
        self,
        client_id: str = "",
        will: tuple[str, str] | None = None,
        on_lost: Callable[[], None] = lambda: None,
        prepare: Callable[[Client], None] = lambda _: None,
        session_s: int = 0,
    ) -> Client:
        """A client with its network thread running, until `disconnect()` or `on_lost`.

        `will` is a retained topic and payload. The client never reconnects: paho would then send
        whatever it still holds, however stale. With `session_s`, the broker keeps messages for
        `client_id` through an absence that long, and sends them at once: `prepare` sets callbacks
        in time. The client's user data is what the broker says of itself.
        """
        client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5, reconnect_on_failure=False
        )
        client.username_pw_set(self._username, self._password)
        client.max_queued_messages_set(MAX_QUEUED)
        client.connect_timeout = CONNECT_TIMEOUT_S
        if self._tls:
            client.tls_set_context(self._tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        refusals: queue.SimpleQueue[str | None] = queue.SimpleQueue()

        def on_disconnect(*_: object) -> None:
            refusals.put("it closed the connection; it may need TLS or a client certificate")
            on_lost()

        def on_connect(_c: Client, _d: object, _f: object, reason: ReasonCode, its: object) -> None:
            client.user_data_set(its)
            refusals.put(f"it refused us: {reason}" if reason.is_failure else None)

        client.on_socket_open = _tune
        client.on_connect = on_connect
        client.on_disconnect = on_disconnect
        prepare(client)
        properties = Properties(PacketTypes.CONNECT)
        properties.MaximumPacketSize = MAX_PACKET_BYTES
        properties.ReceiveMaximum = MAX_IN_FLIGHT
        properties.SessionExpiryInterval = session_s
        try:
            client.connect(
                self.host, self.port, KEEPALIVE_S, clean_start=not session_s, properties=properties
            )
            client.loop_start()
            refusal = refusals.get(timeout=CONNECT_TIMEOUT_S)
        except OSError as error:
            refusal = error.strerror or str(error)
        except queue.Empty:
            refusal = "it does not answer"
        if refusal:
            client.disconnect()
            raise EdgeturnError(refusal)
        return client


def _tune(_client: Client, _data: object, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, MAX_UNACKNOWLEDGED_MS)


def _address(settings: MqttSettings) -> tuple[str, int]:
    broker = "localhost" if settings.broker is None else settings.broker
    if "@" in broker:  # not repeated, as it may hold a password
        raise EdgeturnError("mqtt.broker takes no login; set mqtt.username and mqtt.password_file")
    try:
        parts = urlsplit(f"//{broker.strip()}")
        if parts.hostname and parts.hostname.encode("idna") and not parts.path and parts.port != 0:
            return parts.hostname, parts.port or (8883 if settings.tls else 1883)
    except ValueError:
        pass
    raise EdgeturnError(f"the broker must be HOST or HOST:PORT, not {broker!r}")


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    loading = f"mqtt.ca_file {settings.ca_file}"
    try:
        context = client_context(settings.ca_file)
        if settings.cert_file:
            loading = f"mqtt.cert_file {settings.cert_file} or its key"
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # no prompt
    except OSError as error:
        raise EdgeturnError(f"cannot load {loading}: {error.strerror}") from None
    return context
