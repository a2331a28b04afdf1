"""Starts and stops Home Assistant's real core."""

import json
import socket
import subprocess
from pathlib import Path

from edgeturn.config import AssistSettings
from examples.rig import wait_until
from examples.rig.home import ENTITIES, TRIGGERS, WAITER


class RealHomeAssistant:
    """`python` has it installed. It can be stopped and started again, and keeps its state."""

    def __init__(self, python: Path, folder: Path, wyoming_port: int) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        folder.mkdir()
        self.settings = AssistSettings(f"http://127.0.0.1:{port}", folder / "token")
        home = json.dumps({"entities": ENTITIES, "triggers": TRIGGERS, "waiter": WAITER})
        core = Path(__file__).with_name("core.py")
        self._command = [
            str(each) for each in (python, "-I", core, folder, port, wyoming_port, home)
        ]
        self._log = folder / "log"

    def start(self) -> None:
        with self._log.open("wb") as log:
            self._process = process = subprocess.Popen(self._command, stdout=log, stderr=log)
        read = self._log.read_text
        wait_until(lambda: "ready\n" in read() or process.poll() is not None, read, timeout_s=300)
        if process.poll() is not None:
            raise RuntimeError(read())

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()
