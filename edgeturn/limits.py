"""Rate limits, for control messages and for log lines that could fill an SD card."""

import logging
import time
from collections import defaultdict


class Allowance:
    """A token bucket: `burst` at once, and `per_s` a second in the long run."""

    def __init__(self, burst: int, per_s: float) -> None:
        self._burst, self._per_s = burst, per_s
        self._left, self._counted_at = float(burst), 0.0

    def take(self, now: float) -> bool:
        self._left = min(self._left + max(now - self._counted_at, 0) * self._per_s, self._burst)
        self._counted_at = now
        if self._left < 1:
            return False
        self._left -= 1
        return True


def throttled_logger(name: str) -> logging.Logger:
    """A logger that writes each kind of line 20 times at once, and then once a minute."""
    allowances: dict[str, Allowance] = defaultdict(lambda: Allowance(20, 1 / 60))
    logger = logging.getLogger(name)
    logger.addFilter(lambda record: allowances[record.msg].take(time.monotonic()))
    return logger
