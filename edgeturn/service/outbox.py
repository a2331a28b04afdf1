"""Numbers and sends events, each by its deadline or not at all."""

import json
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from edgeturn.events import Cancel, Commit, Event
from edgeturn.service.link import Link, Receipt

DEADLINE_S = 2
FINAL_DEADLINE_S = 15  # `commit` and `cancel`, which are kept through an outage
MAX_KEPT = 32
REJOIN_S = 2.0  # a restarted broker has lost its subscribers too


@dataclass
class _Parcel:
    payload: str
    deadline: float
    receipt: Receipt | None

    @property
    def arrived(self) -> bool:
        return self.receipt is not None and self.receipt.arrived


class Outbox:
    """Deadlines are on the monotonic clock; the wall clock only labels events."""

    def __init__(self, link: Link, topic: str, run: str) -> None:
        self.dropped = 0
        self._link, self._topic, self._run = link, topic, run
        self._seq = 0
        self._kept: deque[_Parcel] = deque()  # final events that the broker hasn't acknowledged
        self._resend_at = 0.0

    def send(self, event: Event) -> dict[str, Any]:
        """Returns the JSON object that subscribers get."""
        self._seq += 1
        final = isinstance(event, Commit | Cancel)
        life_s, now = FINAL_DEADLINE_S if final else DEADLINE_S, time.time()
        stamps = {"time": round(now, 3), "expires": round(now + life_s, 3)}
        message = {**event.to_dict(), **stamps, "run": self._run, "seq": self._seq}
        payload = json.dumps(message)
        self.resend()  # first, so that events stay in order
        receipt = self._link.publish(self._topic, payload, expiry_s=life_s)
        if final:
            self._kept.append(_Parcel(payload, time.monotonic() + life_s, receipt))
        elif not receipt:
            self.dropped += 1
        return message

    def on_connect(self) -> None:
        self._resend_at = time.monotonic() + REJOIN_S

    def on_tick(self) -> None:
        if time.monotonic() >= self._resend_at:
            self.resend()

    def resend(self) -> None:
        """Sends what an outage held back, and gives up what is too old."""
        now = time.monotonic()
        kept = self._kept
        while kept and (kept[0].arrived or kept[0].deadline - now < 1 or len(kept) >= MAX_KEPT):
            self.dropped += not kept.popleft().arrived
        for parcel in kept:
            if not parcel.receipt or parcel.receipt.lost:
                left_s = int(parcel.deadline - now)
                parcel.receipt = self._link.publish(self._topic, parcel.payload, expiry_s=left_s)
                if not parcel.receipt:
                    break
