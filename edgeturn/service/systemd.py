"""The sd_notify protocol. Outside systemd, nothing is sent."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):
            address = "\0" + address[1:]
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(message.encode(), socket.MSG_DONTWAIT, address)


def watchdog_s() -> float | None:
    """How long systemd waits for a sign of life."""
    return int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 or None
