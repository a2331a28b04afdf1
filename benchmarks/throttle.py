"""Holds a process of ours to a share of one core."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

PERIOD_S = 0.01  # the shortest in which the kernel grants a tenth
_CPU_GROUPS = Path("/sys/fs/cgroup/cpu")  # cgroup v1


def throttled(pid: int, share: float) -> AbstractContextManager[None]:
    return (_in_cgroup if _own_cgroup() else _duty_cycled)(pid, share)


def method() -> str:
    return "a cgroup" if _own_cgroup() else "SIGSTOP and SIGCONT"


def _own_cgroup() -> Path | None:
    """If we may make one inside it."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if "cpu" in controllers.split(",") and os.access(_CPU_GROUPS / path[1:], os.W_OK):
            return _CPU_GROUPS / path[1:]
    return None


@contextmanager
def _in_cgroup(pid: int, share: float) -> Iterator[None]:
    parent = _own_cgroup()
    assert parent
    (group := parent / f"edgeturn-bench-{pid}").mkdir()
    try:
        (group / "cpu.cfs_period_us").write_text(f"{PERIOD_S * 1e6:.0f}")
        (group / "cpu.cfs_quota_us").write_text(f"{share * PERIOD_S * 1e6:.0f}")
        (group / "cgroup.procs").write_text(str(pid))
        yield
    finally:
        for member in (group / "cgroup.procs").read_text().split():
            (parent / "cgroup.procs").write_text(member)
        group.rmdir()


@contextmanager
def _duty_cycled(pid: int, share: float) -> Iterator[None]:
    done = threading.Event()

    def cycle() -> None:
        while not done.is_set():
            resumed_at = time.monotonic()
            time.sleep(share * PERIOD_S)
            os.kill(pid, signal.SIGSTOP)
            time.sleep((time.monotonic() - resumed_at) * (1 / share - 1))
            os.kill(pid, signal.SIGCONT)

    thread = threading.Thread(target=cycle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
