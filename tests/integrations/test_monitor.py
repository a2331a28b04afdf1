"""`edgeturn monitor` on a terminal, watching the real service."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from edgeturn.cli.dashboard import Dashboard
from edgeturn.integrations.meter import WATCH_LASTS_S
from examples.rig import FakeMicrophone, wait_until
from examples.rig.speech import recording
from tests.service.spoken import serve


class Monitor:
    def __init__(self, rig, *options):
        terminal, its_end = pty.openpty()
        self.output = b""
        self.process = subprocess.Popen(
            [sys.executable, "-m", "edgeturn", "monitor", "--broker", rig.broker.address, *options],
            env={**os.environ, "TERM": "xterm", "COLUMNS": "100", "LINES": "30"},
            stdout=its_end,
            stderr=its_end,
            # A test run in the background passes on an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(its_end)
        rig.callback(self.process.kill)
        threading.Thread(target=self._read, args=[terminal], daemon=True).start()

    def await_text(self, pattern):
        wait_until(lambda: re.search(pattern, self._text()), lambda: self._text()[-3000:])

    def _text(self):
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", self.output.decode(errors="replace"))

    def _read(self, terminal):
        with os.fdopen(terminal, "rb", buffering=0) as file, suppress(OSError):
            while data := file.read(65536):
                self.output += data


def drawn(dashboard):
    console = Console(width=200, force_terminal=True, color_system=None)
    with console.capture() as capture:
        console.print(dashboard.view(None, height=24))
    return capture.get()


def test_it_finds_the_only_device_and_shows_a_turn(rig, assistant):
    rig.microphone = FakeMicrophone(rig.folder)  # in real time
    serve(rig, assistant, "--recognizer", "moonshine")
    assistant.send("user", id="ada")
    assistant.send("listen", until_end=True)  # so that the pause lasts
    assistant.await_state(phase="listening")
    rig.microphone.play(recording(0.5, "Open the front door.", 40.0))
    monitor = Monitor(rig)
    for row in "edgeturn/kitchen", "state +paused", "level .* dBFS", r"pace .* 1\.00", "user +ada":
        monitor.await_text(row)
    for row in r"done\? .* p = \d\.\d\d", r"wait .* \d\.\d\d s":
        monitor.await_text(row)
    assistant.send("end")
    for row in "state +idle", "text .*front door", 'commit +".*front door':
        monitor.await_text(row)
    rig.broker.stop()
    monitor.await_text(r"state +the broker")
    monitor.process.send_signal(signal.SIGINT)
    assert monitor.process.wait(20) == 0
    assert b"Traceback" not in monitor.output


def test_the_level_is_published_only_on_request_and_never_retained(rig, assistant):
    assistant.publish("watch", "left behind", retain=True)
    serve(rig, assistant)
    time.sleep(0.5)
    assert assistant.payloads("meter") == []

    assistant.publish("watch", "")
    wait_until(lambda: assistant.payloads("meter"))
    time.sleep(WATCH_LASTS_S)
    assistant.send("patience", value=2)  # once this is through, so is every reading
    assistant.await_state(patience=2)
    afterwards = rig.subscribe()
    time.sleep(0.5)
    assert afterwards.payloads("meter") == []
    assert assistant.latest("meter").keys() == {"level_db", "probability", "wait_s"}


def test_it_says_why_it_cannot_start(rig, edgeturn):
    def refusal():
        result = edgeturn("monitor", "--broker", rig.broker.address)
        assert result.returncode == 1
        (line,) = result.stderr.splitlines()
        return line

    assert "knows no device" in refusal()
    for name, availability in ("old", "offline"), ("hall", "online"), ("[b]x", "online"):
        rig.subscribe(name).publish("availability", availability, retain=True)
    assert "needs a terminal; try mosquitto_sub -t edgeturn/hall/event" in refusal()
    rig.subscribe("car").publish("availability", "online", retain=True)
    assert refusal().endswith("--name: car, hall")
    rig.broker.stop()
    assert "Connection refused" in refusal()


@pytest.mark.parametrize("availability", [b"online", b"offline"])
def test_text_from_the_broker_stays_text(availability):
    text = "[red]a[/blue] :smile: {t} \x1b]0;title\x07\x9b2J\u202e\ud800"
    dashboard = Dashboard("hall")
    dashboard.take("edgeturn/hall/availability", availability)
    for topic, message in {
        "state": {"user": text, "phase": text},
        "health": {"microphone": text},
        "event": {"event_type": "commit", "turn": 1, "t": 1, "text": text},
    }.items():
        dashboard.take(f"edgeturn/hall/{topic}", json.dumps(message).encode())
    screen = drawn(dashboard)
    assert screen.count("[red]a[/blue] :smile: {t}") == 4
    assert screen.replace("\n", "").isprintable()


KEYS = "event_type turn t text reason level_db probability wait_s wait pace user phase microphone"
VALUES = st.sampled_from(["hold", "cancel", None, [], {}, 10**400]) | st.floats() | st.text()
MESSAGES = st.fixed_dictionaries({}, optional=dict.fromkeys(KEYS.split(), VALUES))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(MESSAGES.map(lambda message: json.dumps(message).encode()) | st.binary())
def test_no_message_breaks_the_view(payload):
    dashboard = Dashboard("hall")
    dashboard.take("edgeturn/hall/availability", b"online")
    for topic in "state", "health", "event", "meter":
        dashboard.take(f"edgeturn/hall/{topic}", payload)
    assert drawn(dashboard).replace("\n", "").isprintable()
