"""Counts what an operator wants to know, for the retained health topic."""

import time
from collections import deque
from typing import Any

from edgeturn.events import Commit, Event, Respond, Restore

EVERY_S = 60.0
TROUBLE_EVERY_S = 2.0


class Health:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._turns = self._restores = 0
        self._decisions_ms: deque[float] = deque(maxlen=100)
        self._reported_at = self._started
        self._reported_trouble: dict[str, Any] | None = None

    def count(self, event: Event, delay_s: float) -> None:
        """`delay_s` runs from the arrival of the deciding audio to the event's publication."""
        self._turns += isinstance(event, Commit)
        self._restores += isinstance(event, Restore)
        if isinstance(event, Respond):
            self._decisions_ms.append(round(1000 * delay_s, 1))

    def is_due(self, trouble: dict[str, Any]) -> bool:
        every_s = EVERY_S if trouble == self._reported_trouble else TROUBLE_EVERY_S
        return time.monotonic() - self._reported_at >= every_s

    def report(self, trouble: dict[str, Any]) -> dict[str, Any]:
        self._reported_at, self._reported_trouble = time.monotonic(), trouble
        decisions_ms = sorted(self._decisions_ms)
        return {
            **trouble,
            "decision_ms": decisions_ms[len(decisions_ms) // 2] if decisions_ms else None,
            "decision_max_ms": max(decisions_ms, default=None),
            "turns": self._turns,
            "restores": self._restores,
            "uptime_s": round(self._reported_at - self._started),
        }
