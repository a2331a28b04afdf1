"""The disk, the clock, and what the service leaves behind."""

import re

import pytest

from examples.rig import FakeMicrophone, wait_until
from examples.rig.speech import recording
from tests.service.spoken import (
    command,
    conversation,
    replayed,
    serve,
    serve_from_the_first_sample,
    unstamped,
)


def strace(trace, *options):
    return ["strace", "--follow-forks", "--seccomp-bpf", "-qq", "-o", str(trace), *options]


@pytest.mark.parametrize(("calls", "error"), [("fsync", "ENOSPC"), ("/^mkdir", "EROFS")])
def test_a_full_or_read_only_disk_does_not_stop_it(rig, assistant, calls, error):
    failing = strace(rig.folder / "trace", f"--trace={calls}", f"--inject={calls}:error={error}")
    service = serve(rig, assistant, wrapper=failing)
    for turn in 1, 2:
        rig.microphone.play(command())
        assistant.await_event("commit", turn)
    service.await_log("keeping profiles in memory")
    assistant.send("mute")
    assistant.await_state(muted=True)
    assert service.lines_with("will not survive a restart")
    assert service.stop() == 0


def test_damaged_files_do_not_stop_it(rig, assistant):
    service = serve(rig, assistant)
    assistant.send("patience", value=1.1)
    rig.microphone.play(command())
    assistant.await_event("commit")
    service.stop()
    assistant.await_availability("offline")
    for path in rig.state_dir.rglob("*.json"):
        path.write_bytes(path.read_bytes()[:20])

    service = serve(rig, assistant)
    rig.microphone.play(command())
    assistant.await_event("commit", 2)
    assert service.lines_with("service.json")


# Threads, paho and the microphone keep the real clock.
HURRIED_CLOCK = """
import math, queue, threading, time, paho.mqtt.client
real = time.monotonic
time.monotonic = lambda: 600 * real()
from edgeturn.service import microphone
microphone.STALL_S = math.inf
"""


def test_an_idle_hour_writes_nothing(rig, assistant):
    def traces():
        return service.log, {path: path.stat().st_mtime_ns for path in rig.state_dir.rglob("*")}

    def await_uptime(seconds):
        wait_until(lambda: assistant.latest("health").get("uptime_s", 0) >= seconds)

    rig.microphone = FakeMicrophone(rig.folder, speed=10)
    audio = recording(0.5, "open the garage door.", 600.0)
    service = serve_from_the_first_sample(rig, assistant, audio, prelude=HURRIED_CLOCK)
    assistant.await_event("commit")
    quiet_from_s = assistant.latest("health")["uptime_s"] + 300
    await_uptime(quiet_from_s)
    before = traces()
    assistant.messages.clear()
    await_uptime(quiet_from_s + 3600)

    assert before[1], "the turn left a profile"
    assert traces() == before
    assert len(assistant.messages) == len(assistant.payloads("health")) <= 62


JUMPING_CLOCK = """
import itertools, time
real, jumps = time.time, itertools.cycle([-1e9, 86400, -3600, 1e9, 0])
time.time = lambda: real() + next(jumps)
"""


def test_a_jumping_wall_clock_changes_nothing(rig, assistant):
    expected = replayed(conversation(), rig.folder)
    serve_from_the_first_sample(rig, assistant, conversation(), prelude=JUMPING_CLOCK)
    wait_until(lambda: len(assistant.events()) >= len(expected), assistant.events)

    assert unstamped(assistant.events()) == expected
    times = [event["time"] for event in assistant.events()]
    assert max(times) - min(times) > 86400


def test_no_audio_or_text_is_kept_and_only_the_broker_is_contacted(rig, assistant):
    trace = rig.folder / "trace"
    watching = strace(trace, "--trace=%file,%network")
    service = serve(
        rig,
        assistant,
        *("--recognizer", "auto"),
        wrapper=watching,
        environment={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assistant.send("speaking", text="The garage is shut.")
    assistant.send("spoken")
    assistant.send("user", id="ada")
    assistant.await_state(user="ada")
    rig.microphone.play(recording(1.0, "please open the garage door.", 5.0))
    words = re.findall(r"\w{4,}", assistant.await_event("commit")["text"].lower())
    service.stop()
    assistant.await_availability("offline")
    calls = trace.read_text()

    changing = r"^\d+ +(?:open\w*(?=.*O_(?:WRONLY|RDWR))|creat|mkdir\w*|rename\w*)\(.*?\"(.*?)\""
    written = set(re.findall(changing, calls, re.M))
    outside = {path for path in written if not path.startswith(str(rig.state_dir))}
    assert outside == {str(rig.folder / "microphone.raw")} != written
    stored = [path.read_text() for path in rig.state_dir.rglob("*") if path.is_file()]
    assert sum(map(len, stored)) < 2000  # too little for audio

    late = rig.subscribe()
    wait_until(lambda: len(late.messages) >= 3)
    assert {m.topic.split("/")[-1] for m in late.messages} == {"availability", "state", "health"}
    kept = " ".join([service.log, *stored, *(m.payload for m in late.messages)]).lower()
    assert words
    assert not [word for word in [*words, "shut"] if re.search(rf"\b{word}\b", kept)]

    # paho wakes its thread through a pair of its own sockets, which it joins on loopback.
    def ports(call):
        return set(re.findall(rf"(?:{call})\b.*sin6?_port=htons\((\d+)\)", calls))

    assert ports(r"connect|send\w+") - ports("getsockname") == {str(rig.broker.port)}
    assert set(re.findall(r'(?:connect|send\w+)\(.*inet_(?:addr|pton)\(.*?"(.*?)"', calls)) == {
        "127.0.0.1"
    }
