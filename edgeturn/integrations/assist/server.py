"""Home Assistant's address, its token, and the two ways to reach it.

Every connection goes straight to the configured host. No proxy is used and no redirect is
followed, so the token cannot be carried elsewhere.
"""

import json
import logging
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from edgeturn.causes import cause_of
from edgeturn.config import AssistSettings
from edgeturn.credentials import read_secret
from edgeturn.errors import EdgeturnError
from edgeturn.tls import client_context

CREDENTIAL = "home-assistant-token"
MAX_MESSAGE_BYTES = 32 << 20  # the states of a very large home come in one
PING_S = 10

# The library would log each frame when debugging, the token included, and tracebacks otherwise.
_UNHEARD = logging.Logger("websockets", logging.CRITICAL + 1)


class AwayError(EdgeturnError):
    """Home Assistant is down, out of reach or too slow."""


class TokenError(AwayError):
    def __init__(self) -> None:
        super().__init__("it refuses the token; make a new one in your profile, under Security")


@contextmanager
def understood() -> Iterator[None]:
    """Around code that takes an answer apart."""
    try:
        yield
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise EdgeturnError("its answer is not what Home Assistant would say") from None


def read_token(settings: AssistSettings, given: str | None = None) -> str:
    token = given or read_secret(settings.token_file, CREDENTIAL, "token") or ""
    if not (token := token.strip().strip("\"'").removeprefix("Bearer ")):
        raise EdgeturnError("Assist needs a token: run `edgeturn setup`, or give --token-file")
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise EdgeturnError("the token must be one word of ASCII, as Home Assistant shows it")
    return token


class Server:
    """Bad settings are refused here, at once. Trouble that may pass is an AwayError."""

    def __init__(self, settings: AssistSettings, token: str | None = None) -> None:
        """A `token` takes the place of the configured one."""
        self.settings, self.timeout_s, self._token = settings, settings.timeout_s, token
        scheme, self._authority, self._address = _parts(str(settings.url))
        self.url = f"{scheme}://{self._authority}"
        if settings.ca_file and scheme != "https":
            raise EdgeturnError("assist.ca_file has no effect unless assist.url is https://…")
        try:
            self._tls = client_context(settings.ca_file) if scheme == "https" else None
        except OSError as error:
            raise EdgeturnError(f"cannot load {settings.ca_file}: {error.strerror}") from None

    def token(self) -> str:
        """Read each time, so that a new one needs no restart."""
        return read_token(self.settings, self._token)

    @contextmanager
    def websocket(self) -> Iterator[ClientConnection]:
        """Logged in."""
        with ExitStack() as stack:
            with self._reached():
                own_socket = socket.create_connection(self._address, self.timeout_s)
                stack.enter_context(own_socket)
                own_socket.settimeout(None)
                own_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connecting = connect(
                    f"{'wss' if self._tls else 'ws'}://{self._authority}/api/websocket",
                    sock=own_socket,  # which rules out proxies and redirects
                    ssl=self._tls,
                    open_timeout=self.timeout_s,
                    ping_interval=PING_S,
                    ping_timeout=PING_S + self.timeout_s,
                    close_timeout=0.2,
                    max_size=MAX_MESSAGE_BYTES,
                    logger=_UNHEARD,
                )
                self._log_in(connection := stack.enter_context(connecting))
            yield connection

    def post(self, path: str, body: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {self.token()}", "Content-Type": "application/json"}
        with self._request("POST", path, json.dumps(body), headers) as response, understood():
            return json.loads(response.read(MAX_MESSAGE_BYTES))

    @contextmanager
    def download(self, path: str) -> Iterator[HTTPResponse]:
        """Without the token."""
        with self._request("GET", path, None, {}) as response:
            yield response

    @contextmanager
    def _reached(self) -> Iterator[None]:
        """Turns the network's errors into ours. A server's own words could quote the token."""
        try:
            yield
        except OSError as error:
            raise AwayError(cause_of(error) or f"no answer within {self.timeout_s:g} s") from None
        except (HTTPException, WebSocketException, EOFError, ValueError) as error:
            for cause in error, error.__context__:  # a redirect is the latter
                if isinstance(cause, InvalidStatus):
                    raise AwayError(_http_trouble(cause.response.status_code)) from None
            raise AwayError("the connection broke; is it http:// or https://?") from None

    def _log_in(self, connection: ClientConnection) -> None:
        with understood():
            if json.loads(connection.recv(self.timeout_s))["type"] != "auth_required":
                raise ValueError
            connection.send(json.dumps({"type": "auth", "access_token": self.token()}))
            if json.loads(connection.recv(self.timeout_s))["type"] != "auth_ok":
                raise TokenError

    @contextmanager
    def _request(
        self, method: str, path: str, body: str | None, headers: dict[str, str]
    ) -> Iterator[HTTPResponse]:
        connection = (
            HTTPSConnection(*self._address, timeout=self.timeout_s, context=self._tls)
            if self._tls
            else HTTPConnection(*self._address, timeout=self.timeout_s)
        )
        with self._reached(), closing(connection):
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                if response.status // 100 != 2:
                    raise EdgeturnError(_http_trouble(response.status))
                yield response


def _http_trouble(status: int) -> str:
    advice = {
        3: "a redirect, which is not followed; give the final address",
        4: "it is refused or unknown there",
    }
    return f"HTTP {status}: {advice.get(status // 100, 'see its own log')}"


def _parts(url: str) -> tuple[str, str, tuple[str, int]]:
    """Of an address as a browser shows it. Home Assistant's API is never under a path."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc:
            port = parts.port or (443 if parts.scheme == "https" else 80)
            authority = parts.netloc.lower().encode("idna").decode()
            if authority.isprintable() and " " not in authority:
                return parts.scheme, authority, (parts.hostname, port)
    except ValueError:
        pass
    # It is not repeated, as it may hold a password, or be the token in the wrong place.
    raise EdgeturnError("assist.url must be like http://homeassistant.local:8123, with no login")
