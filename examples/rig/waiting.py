"""Waits for a condition, not for a time, so that a loaded machine only makes a test slower."""

import time
from collections.abc import Callable
from typing import TypeVar

TIMEOUT_S = 40.0

Found = TypeVar("Found")


def wait_until(
    condition: Callable[[], Found | None],
    explain: Callable[[], object] = lambda: "",
    timeout_s: float = TIMEOUT_S,
) -> Found:
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {timeout_s:g} s: {explain()}")
        time.sleep(0.03)
    return found
