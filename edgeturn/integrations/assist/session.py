"""One connection to Home Assistant's WebSocket API, which any thread may send commands over.

No command outlives its session, and none is ever sent twice.
"""

import json
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection

from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist.server import AwayError, Server, understood

Message = dict[str, Any]
Listener = Callable[[Message | None], object]  # None ends the session


class CommandError(EdgeturnError):
    """Only the code is told, since the message may hold the user's words."""

    def __init__(self, command: str, code: object) -> None:
        hint = "; the token must be an administrator's" if code == "unauthorized" else ""
        super().__init__(f"{command} gave {ascii(code)[:60]}{hint}")


class Session:
    def __init__(self, server: Server, connection: ClientConnection) -> None:
        self.server = server
        self.problem: str | None = None  # why it has ended
        self._connection, self._ids = connection, count(1)
        self._listeners: dict[int, Listener] = {}
        self._lock = threading.Lock()  # ids must arrive in order

    @classmethod
    @contextmanager
    def opened(cls, server: Server) -> Iterator["Session"]:
        with server.websocket() as connection:
            session = cls(server, connection)
            threading.Thread(target=session._read, name="assist-reader", daemon=True).start()
            yield session

    def call(self, command: str, **fields: object) -> Any:
        with self._exchange(command, fields) as (_, result, _):
            return result

    def first_event(self, command: str, wanted: Callable[[Any], object], **fields: object) -> Any:
        """Of a command that is answered by a stream of them."""
        with self._exchange(command, fields) as (number, _, receive), understood():
            while not wanted(event := receive()["event"]):
                pass
        with suppress(AwayError):
            self._send("unsubscribe_events", {"subscription": number}, None)
        return event

    def watch(self, event_type: str, listener: Listener) -> None:
        """`listener` is called on the reader's thread: with the result, and then each event."""
        self._send("subscribe_events", {"event_type": event_type}, listener)

    def end(self, problem: str) -> None:
        """Home Assistant then cancels whatever it has yet to finish for us."""
        with self._lock:
            self.problem = self.problem or problem
            listeners, self._listeners = self._listeners, {}
        for listener in listeners.values():
            listener(None)

    @contextmanager
    def _exchange(
        self, command: str, fields: dict[str, object]
    ) -> Iterator[tuple[int, Any, Callable[[], Message]]]:
        """The command's id, its result, and a way to get what follows, all by one deadline."""
        inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        deadline = time.monotonic() + self.server.timeout_s

        def receive() -> Message:
            try:
                if message := inbox.get(timeout=max(deadline - time.monotonic(), 0)):
                    return message
            except queue.Empty:
                self.end(f"no answer within {self.server.timeout_s:g} s")
            raise AwayError(self.problem)

        number = self._send(command, fields, inbox.put)
        try:
            if not (answer := receive()).get("success"):
                with understood():
                    raise CommandError(command, answer["error"]["code"])
            yield number, answer.get("result"), receive
        finally:
            self._listeners.pop(number, None)

    def _send(self, command: str, fields: dict[str, object], listener: Listener | None) -> int:
        with self._lock:
            if self.problem:
                raise AwayError(self.problem)
            number = next(self._ids)
            if listener:
                self._listeners[number] = listener
            with suppress(ConnectionClosed):  # the reader tells every listener
                self._connection.send(json.dumps({"id": number, "type": command, **fields}))
        return number

    def _read(self) -> None:
        try:
            with suppress(ConnectionClosed), understood():
                for text in self._connection:
                    message = json.loads(text)
                    if listener := self._listeners.get(message["id"]):
                        listener(message)
        except EdgeturnError as error:
            self.end(str(error))
        self.end("the connection broke")
