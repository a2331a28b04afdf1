"""`edgeturn run`, or another subcommand, as a process."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from examples.rig.waiting import TIMEOUT_S, wait_until

_MAIN = "from edgeturn.cli import main; raise SystemExit(main())"


class ServiceProcess:
    """`prelude` is Python that runs first, to inject a fault. `wrapper` is, say, strace."""

    def __init__(
        self,
        folder: Path,
        options: Sequence[str],
        environment: Mapping[str, str],
        prelude: str = "",
        wrapper: Sequence[str] = (),
        stdout: int | None = None,
        subcommand: str = "run",
    ) -> None:
        self._log = Path(mkdtemp(dir=folder, prefix="run-"), "log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*wrapper, sys.executable, "-c", f"{prelude}\n{_MAIN}", subcommand, *options],
                env={**os.environ, **environment},
                stdout=log if stdout is None else stdout,
                stderr=log,
                start_new_session=True,
            )
        self.pid = self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def log(self) -> str:
        """Standard error and standard output together, as in a journal."""
        return self._log.read_text()

    def lines_with(self, text: str) -> list[str]:
        return [line for line in self.log.splitlines() if text in line]

    def await_log(self, text: str, count: int = 1) -> None:
        wait_until(lambda: len(self.lines_with(text)) >= count, lambda: self.log)

    def send_signal(self, number: int) -> None:
        """Reaches a wrapper's child too."""
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def stop(self, number: int = signal.SIGTERM) -> int:
        """Returns the exit status."""
        self.send_signal(number)
        return self.wait()

    def wait(self, timeout_s: float = TIMEOUT_S) -> int:
        return self._process.wait(timeout_s)
