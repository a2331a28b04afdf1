"""The sd_notify protocol. Outside systemd, nothing is sent."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edgeturn.errors import EdgeturnError


class ServingError(EdgeturnError):
    """It came after a good start, so starting again may help."""


@contextmanager
def serving() -> Iterator[None]:
    """Reports the service ready."""
    notify("READY=1")
    try:
        yield
    except BrokenPipeError:
        raise  # no failure: whoever read the events has left
    except (EdgeturnError, OSError) as error:
        raise ServingError(str(error)) from error


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):
            address = "\0" + address[1:]
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(message.encode(), socket.MSG_DONTWAIT, address)


def watchdog_s() -> float | None:
    """How long systemd waits for a sign of life."""
    return int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 or None
