"""A mosquitto of our own, on a free loopback port."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from examples.rig.waiting import wait_until

HOST = "127.0.0.1"


class Mosquitto:
    """It can be stopped and started again on the same port. `settings` are lines of its config."""

    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        with socket.create_server((HOST, 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.address = f"{HOST}:{self.port}"
        self.settings = settings
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._log = self._config.with_suffix(".log")
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self._config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\n"
            "log_type error\nlog_type information\nlog_type subscribe\n"
            f"listener {self.port} {HOST}\n{self.settings}\n"
        )
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or "mosquitto"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen([program, "-c", str(self._config)], stderr=log)
        wait_until(lambda: " running" in self._log.read_text(), self._log.read_text)

    def await_subscription(self, topic: str) -> None:
        wait_until(lambda: f" {topic}\n" in self._log.read_text(), self._log.read_text)

    def freeze(self) -> None:
        """It keeps its connections, but answers nothing until it is stopped."""
        assert self._process
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def reload(self) -> None:
        """It reads its access rules again, and keeps its connections."""
        assert self._process
        count = self._log.read_text().count("Reloading")
        self._process.send_signal(signal.SIGHUP)
        wait_until(lambda: self._log.read_text().count("Reloading") > count)

    def restart(self, settings: str) -> None:
        self.stop(signal.SIGTERM)
        self.settings = settings
        self.start()

    def stop(self, number: int = signal.SIGKILL) -> None:
        """By default as in a crash: no will goes out, and nothing is remembered."""
        if self._process:
            self._process.send_signal(number)
            self._process.wait()
