"""Sends events, each by its deadline or not at all."""

import json
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from edgeturn.events import Cancel, Commit, Event
from edgeturn.service.link import Link
from edgeturn.service.receipts import Receipt

DEADLINE_S = 2
FINAL_DEADLINE_S = 15  # `commit` and `cancel`, which are kept through an outage
MAX_KEPT = 32
REJOIN_S = 2.0  # a restarted broker has lost its subscribers too
_FINAL = Commit.event_type, Cancel.event_type


@dataclass
class _Parcel:
    payload: str
    deadline: float
    receipt: Receipt | None

    @property
    def arrived(self) -> bool:
        return self.receipt is not None and self.receipt.arrived

    @property
    def answered(self) -> bool:
        """A refused event is not sent again, since later ones may have gone through."""
        return self.receipt is not None and self.receipt.answer.done()


class Outbox:
    """Deadlines are on the monotonic clock; the wall clock only labels events."""

    def __init__(self, link: Link, topic: str, run: str) -> None:
        self.dropped = 0
        self._link, self._topic, self._run = link, topic, run
        self._seq = 0
        self._kept: deque[_Parcel] = deque()  # final events that the broker hasn't acknowledged
        self._under_way: deque[Receipt] = deque()  # the others, which are only counted
        self._resend_at = 0.0

    def send(self, event: Event) -> dict[str, Any]:
        """Numbers and stamps it. Returns the JSON object that subscribers get."""
        self._seq += 1
        life_s, now = _life_s(event.event_type), time.time()
        stamps = {"time": round(now, 3), "expires": round(now + life_s, 3)}
        message = {**event.to_dict(), **stamps, "run": self._run, "seq": self._seq}
        self.send_stamped(message)
        return message

    def send_stamped(self, message: dict[str, Any]) -> None:
        payload, life_s = json.dumps(message), _life_s(message["event_type"])
        self.resend()  # first, so that events stay in order
        receipt = self._link.publish(self._topic, payload, expiry_s=life_s)
        if message["event_type"] in _FINAL:
            self._kept.append(_Parcel(payload, time.monotonic() + life_s, receipt))
        elif receipt:
            self._under_way.append(receipt)
        else:
            self.dropped += 1

    def on_connect(self) -> None:
        self._resend_at = time.monotonic() + REJOIN_S

    def on_tick(self) -> None:
        if time.monotonic() >= self._resend_at:
            self.resend()

    def resend(self) -> None:
        """Sends what an outage held back, and gives up what is too old or was refused."""
        now = time.monotonic()
        kept, under_way = self._kept, self._under_way
        while under_way and (under_way[0].answer.done() or under_way[0].lost):
            self.dropped += not under_way.popleft().arrived
        while kept and (kept[0].answered or kept[0].deadline - now < 1 or len(kept) >= MAX_KEPT):
            self.dropped += not kept.popleft().arrived
        for parcel in kept:
            if not parcel.receipt or parcel.receipt.lost:
                left_s = int(parcel.deadline - now)
                parcel.receipt = self._link.publish(self._topic, parcel.payload, expiry_s=left_s)
                if not parcel.receipt:
                    break


def _life_s(event_type: str) -> int:
    return FINAL_DEADLINE_S if event_type in _FINAL else DEADLINE_S
