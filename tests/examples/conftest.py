import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from examples.rig import wait_until

# Takes espeak-ng's place on the PATH. It plays the real one's sound to nobody, at its real speed,
# and notes what it got to the end of.
LOUDSPEAKER = """#!{python}
import subprocess, sys, time
sound = subprocess.run([{espeak!r}, "--stdout", *sys.argv[1:]], capture_output=True, check=True)
time.sleep(len(sound.stdout) / 44100)
print("Finished:", sys.argv[-1])
"""


class Example:
    def __init__(self, rig, assistant, command):
        self._assistant = assistant
        self._log = rig.folder / "example.log"
        loudspeaker = rig.folder / "espeak-ng"
        loudspeaker.write_text(
            LOUDSPEAKER.format(python=sys.executable, espeak=shutil.which("espeak-ng"))
        )
        loudspeaker.chmod(0o700)
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=Path(__file__).parents[2],
                env={**os.environ, "PATH": f"{rig.folder}:{os.environ['PATH']}"},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        rig.callback(process.wait)
        rig.callback(os.killpg, process.pid, signal.SIGKILL)

    @property
    def output(self):
        return self._log.read_text()

    def await_output(self, text, count=1):
        wait_until(lambda: self.output.count(text) >= count, self._explain)

    def commands(self, name=None):
        commands = map(json.loads, self._assistant.payloads("control"))
        return [command for command in commands if name in (None, command["command"])]

    def await_command(self, name, nth=1):
        return wait_until(lambda: self.commands(name)[nth - 1 :], self._explain)[0]

    def published(self, topic):
        return [message.payload for message in self._assistant.messages if message.topic == topic]

    def _explain(self):
        return f"{self.output}\n{self._assistant.events()}"


@pytest.fixture
def run_example(rig, assistant):
    def run(name):
        port = str(rig.broker.port)
        if name.endswith(".sh"):
            return Example(rig, assistant, [f"examples/{name}", "-h", "127.0.0.1", "-p", port])
        arguments = "kitchen", "--host", "127.0.0.1", "--port", port
        example = Example(rig, assistant, [sys.executable, "-m", f"examples.{name}", *arguments])
        example.await_output("Listening.")
        return example

    return run
