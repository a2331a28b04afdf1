"""The broker's answers to messages and subscriptions. paho calls a refused message published."""

import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode


@dataclass(frozen=True)
class Receipt:
    answer: Future[ReasonCode]
    disconnected: threading.Event

    @property
    def arrived(self) -> bool:
        return self.answer.done() and not self.refused

    @property
    def refused(self) -> bool:
        return self.answer.done() and self.answer.result().is_failure

    @property
    def lost(self) -> bool:
        """The connection broke before the broker answered."""
        return self.disconnected.is_set() and not self.answer.done()

    def wait(self, timeout_s: float) -> None:
        wait([self.answer], timeout_s)


class Receipts:
    """Of one connection. The broker's answer may come before `publish` has returned."""

    def __init__(self) -> None:
        self.disconnected = threading.Event()
        self._answers: dict[int, Future[ReasonCode]] = {}

    def of(self, message_id: int) -> Receipt:
        answer = self._answers.setdefault(message_id, Future())
        answer.add_done_callback(lambda _: self._answers.pop(message_id))
        return Receipt(answer, self.disconnected)

    def on_publish(
        self, _client: Client, _data: object, message_id: int, reason: ReasonCode, _more: object
    ) -> None:
        self._answers.setdefault(message_id, Future()).set_result(reason)

    def on_subscribe(
        self, client: Client, data: object, message_id: int, reasons: list[ReasonCode], more: object
    ) -> None:
        self.on_publish(client, data, message_id, reasons[0], more)
