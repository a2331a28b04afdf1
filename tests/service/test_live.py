"""libasound, `edgeturn run`, mosquitto and a subscriber, on a good day."""

import json
import os
import pty
import signal
import socket
import time

import pytest

from edgeturn.users.store import ProfileStore
from examples.rig import Rig, ServiceProcess, wait_until
from examples.rig.speech import recording
from tests.service.spoken import (
    command,
    conversation,
    monologue,
    replayed,
    serve,
    serve_from_the_first_sample,
    unstamped,
)


@pytest.mark.parametrize("recognizer", ["none", "moonshine"])
def test_a_subscriber_gets_the_events_that_replay_gives(rig, assistant, recognizer):
    expected = replayed(conversation(), rig.folder, recognizer)
    began = time.time()
    service = serve_from_the_first_sample(
        rig, assistant, conversation(), "--recognizer", recognizer
    )
    wait_until(lambda: len(assistant.events()) >= len(expected), assistant.events)
    assert service.stop() == 0
    assistant.await_availability("offline")

    events = assistant.events()
    assert unstamped(events) == expected
    assert len(assistant.events("commit")) >= 2
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {event["run"] for event in events} == {assistant.latest("state")["run"]}
    assert all(began < event["time"] < min(time.time(), event["expires"]) for event in events)
    phases = {json.loads(state)["phase"] for state in assistant.payloads("state")}
    assert phases >= {"idle", "speaking", "restorable"}
    health = assistant.latest("health")
    assert health["turns"] == len(assistant.events("commit"))
    assert health["restores"] == len(assistant.events("restore"))
    assert 0 < health["decision_ms"] <= health["decision_max_ms"]
    assert health["overruns"] == health["lost_audio_s"] == health["dropped_events"] == 0


def test_sigterm_closes_the_open_turn_and_saves_the_profile(rig, assistant):
    service = serve(rig, assistant)
    rig.microphone.play(command())
    assistant.await_event("commit")
    rig.microphone.play(monologue())
    assistant.await_state(phase="speaking")
    assistant.await_event("speech", 2)
    assert service.stop() == 0
    assistant.await_availability("offline")

    assert "shutdown" in [event.get("reason") for event in assistant.events()[-2:]]
    assert ProfileStore(rig.state_dir)["default"].turns == len(assistant.events("commit"))


THROWING = """
from edgeturn.recognizers.none import NoRecognizer
def feed(self, samples):
    raise ValueError("the user's words")
NoRecognizer.feed = feed
"""


def test_a_recognizer_that_throws_is_counted_and_turns_go_on(rig, assistant):
    expected = replayed(conversation(), rig.folder)
    service = serve_from_the_first_sample(rig, assistant, conversation(), prelude=THROWING)
    wait_until(lambda: len(assistant.events()) >= len(expected), assistant.events)
    assert unstamped(assistant.events()) == expected
    wait_until(lambda: assistant.latest("health")["recognizer_failures"] >= 2)
    assert service.lines_with("the recognizer failed")
    assert "the user's words" not in service.log
    assert service.stop() == 0


def test_a_transcriber_that_never_answers_is_counted_and_the_local_text_is_used(rig, assistant):
    silent = rig.enter_context(socket.create_server(("127.0.0.1", 0)))
    options = (
        "--recognizer",
        "moonshine",
        "--transcriber",
        f"tcp://127.0.0.1:{silent.getsockname()[1]}",
    )
    serve(rig, assistant, *options, config="transcriber.timeout_s = 0.5")
    rig.microphone.play(recording(0.5, "Open the front door.", 5.0))
    assert "front door" in assistant.await_event("commit")["text"]
    wait_until(lambda: assistant.latest("health")["transcriber_failures"])
    assert assistant.latest("health")["recognizer_failures"] == 0


def test_the_will_tells_of_a_killed_service(rig, assistant):
    serve(rig, assistant).stop(signal.SIGKILL)
    assistant.await_availability("offline")


def test_a_terminal_shows_the_events_before_any_broker_exists(rig):
    rig.broker.stop()
    rig.microphone.play(command())
    screen, terminal = pty.openpty()
    rig.run(stdout=terminal)
    os.close(terminal)
    with os.fdopen(screen) as lines:
        assert any("commit" in line for line in lines)


def test_json_is_printed_anywhere_when_asked_for(rig):
    rig.microphone.play(command())
    service = rig.run("--json")
    service.await_log('"commit"')
    assert json.loads(service.lines_with("event_type")[0])["event_type"] == "speech"


def test_systemd_hears_ready_and_the_watchdog_without_microphone_or_broker(rig):
    rig.broker.stop()
    rig.microphone.unplug()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")  # a free name in the abstract namespace
        manager.settimeout(30)
        address = "@" + manager.getsockname()[1:].decode()
        service = rig.run(environment={"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "600000"})
        notices = iter(lambda: manager.recv(1000).decode(), None)

        assert next(notices) == "READY=1"
        waiting = "STATUS=microphone: No such file or directory; broker: Connection refused"
        wait_until(lambda: next(notices) == f"WATCHDOG=1\n{waiting}")
        rig.broker.start()
        rig.microphone.plug_in()
        wait_until(lambda: next(notices) == "WATCHDOG=1\nSTATUS=microphone: ok; broker: ok")
        service.send_signal(signal.SIGTERM)
        wait_until(lambda: next(notices) == "STOPPING=1")


def test_a_hung_engine_starves_the_watchdog(rig):
    hang = (
        "import sys, time; from edgeturn.turns.engine import Engine\n"
        "Engine.feed = lambda *_: (print('hanging', file=sys.stderr), time.sleep(600))"
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(rig.folder / "n"))
        environment = {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "300000"}
        rig.run(environment=environment, prelude=hang).await_log("hanging")
        manager.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(20):  # those from before the hang
                manager.recv(1000)


@pytest.mark.parametrize(
    ("options", "config", "cause"),
    [
        (["--recognizer", "moonshine"], '[recognizer]\nmodels_dir = "empty"', "models fetch"),
        ([], "[turns]\npatiense = 2", "did you mean patience?"),
        (["--name", "a/#"], "", "--name must be"),
        (["--broker", "mqtt://here"], "", "HOST:PORT"),
        ([], '[mqtt]\nusername = "a"\npassword_file = "gone"', "gone: No such file"),
        ([], '[mqtt]\ntls = true\nca_file = "gone"', "mqtt.ca_file"),
    ],
)
def test_what_waiting_cannot_mend_gives_one_line(rig, edgeturn, options, config, cause):
    result = edgeturn("run", *rig.options(config), *options, **rig.microphone.environment)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("subcommand", "fault", "traceback"),
    [
        ("run", "ProfileStore.flush_if_due = lambda _: open('/')", False),
        ("run", "ProfileStore.__init__ = lambda *_: 1 / 0", True),
        ("run", "Capture.run = lambda _: 1 / 0", True),
        ("wyoming", "ProfileStore.flush_if_due = lambda _: open('/')", False),
    ],
)
def test_a_crash_or_a_late_failure_asks_for_a_restart(tmp_path, subcommand, fault, traceback):
    prelude = (
        "from edgeturn.service.capture import Capture\n"
        f"from edgeturn.users.store import ProfileStore\n{fault}"
    )
    with Rig(tmp_path) as rig:
        options = rig.options()
        if subcommand == "wyoming":
            options = ["--uri", "tcp://127.0.0.1:0", "--state-dir", str(rig.state_dir)]
        environment = rig.microphone.environment
        service = ServiceProcess(tmp_path, options, environment, prelude, subcommand=subcommand)
        rig.callback(service.stop, signal.SIGKILL)
        assert (service.wait(), "Traceback" in service.log) == (70, traceback)
