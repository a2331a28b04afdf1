"""Microphones that are odd or fail, and an engine that falls behind."""

import signal
import time
from contextlib import closing

import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.config import MicrophoneSettings
from edgeturn.errors import EdgeturnError
from edgeturn.service.capture import Capture
from edgeturn.service.microphone import Microphone
from examples.rig import FakeMicrophone, wait_until
from examples.rig.microphone import FORMATS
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

WAITING = "waiting for the microphone"


def test_a_microphone_that_is_missing_at_boot_is_waited_for(rig, assistant):
    rig.microphone.unplug()
    service = rig.run()
    assistant.await_availability("offline")
    assistant.send("listen")
    assert assistant.await_event("cancel")["reason"] == "device"
    time.sleep(2)  # more tries, which must not log
    assert [line for line in service.log.splitlines() if "broker" not in line] == [
        f"edgeturn: {WAITING} default: No such file or directory"
    ]

    rig.microphone.plug_in(command())
    assistant.await_availability("online")
    assistant.await_event("commit")


@pytest.mark.parametrize(("fault", "cause"), [("unplug", "No such device"), ("stall", "stalled")])
def test_a_microphone_that_fails_in_mid_turn_closes_it(rig, assistant, fault, cause):
    service = serve(rig, assistant)
    rig.microphone.play(monologue())
    assistant.await_event("speech")
    getattr(rig.microphone, fault)()
    assistant.await_availability("offline")
    assistant.await_state(phase="idle")
    assert "device" in [event.get("reason") for event in assistant.events()]

    turns = len(assistant.events("commit"))
    rig.microphone.plug_in(command())
    assistant.await_availability("online")
    assistant.await_event("commit", turns + 1)
    (line,) = service.lines_with(WAITING)
    assert cause in line


def test_all_zeros_end_a_turn_normally_and_later_count_as_a_fault(rig, assistant):
    rig.microphone = FakeMicrophone(rig.folder, speed=3, ticks=False)
    service = serve(rig, assistant)
    rig.microphone.play(recording(0.5, "open the garage door."))
    assert assistant.await_event("respond")["reason"] in ("complete", "timeout")
    assistant.await_availability("offline")
    wait_until(lambda: "only zeros" in assistant.latest("health")["microphone"])

    rig.microphone.play(recording(command(), 120.0))
    assistant.await_event("commit", 2)
    assert assistant.payloads("availability") == ["online", "offline", "online"]
    assert len(service.lines_with(WAITING)) == 1


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ({"rate": 44100, "channels": 2}, ""),
        ({"rate": 48000, "format": "S32_LE", "channels": 4, "live_channel": 2}, "channel = 2"),
    ],
)
def test_other_microphones_give_the_same_turns(rig, assistant, kind, config):
    rig.microphone = FakeMicrophone(rig.folder, speed=3, **kind)
    expected = [e for e in replayed(conversation(), rig.folder) if e["event_type"] == "commit"]
    serve_from_the_first_sample(rig, assistant, conversation(), config=f"[microphone]\n{config}")
    assistant.await_event("commit", len(expected))

    for live, recorded in zip(assistant.events("commit"), expected, strict=True):
        assert live["start"] == pytest.approx(recorded["start"], abs=0.06)
        assert live["end"] == pytest.approx(recorded["end"], abs=0.06)


def fake_device(folder, monkeypatch, **kind):
    fake = FakeMicrophone(folder, speed=10, **kind)
    monkeypatch.setenv("ALSA_CONFIG_PATH", fake.environment["ALSA_CONFIG_PATH"])
    return fake


@pytest.mark.parametrize(
    ("device", "format", "channel"),
    [*(("default", format, 1) for format in FORMATS), ("plugged", "S32_LE", 0)],
)
def test_every_sample_format_is_read_exactly(tmp_path, monkeypatch, device, format, channel):
    sound = np.random.default_rng(0).integers(-32768, 32768, 3200, np.int16)
    fake_device(tmp_path, monkeypatch, format=format, channels=3, live_channel=channel).play(sound)
    heard = b""
    with closing(Microphone(device, channel)) as microphone:
        while len(heard) < sound.nbytes:
            heard += microphone.read()
    assert heard[: sound.nbytes] == sound.tobytes()


def test_a_channel_that_is_not_there_is_named(tmp_path, monkeypatch):
    fake_device(tmp_path, monkeypatch, channels=2)
    with pytest.raises(EdgeturnError, match="no channel 2, only 0 to 1"):
        Microphone("default", 2)


def stalling_recognizer(seconds):
    """Stalls once, at the first speech that it gets."""
    return (
        "import sys, time; from edgeturn.recognizers.none import NoRecognizer\n"
        "def feed(self, samples):\n"
        "    NoRecognizer.feed = lambda *_: None\n"
        f"    print('stalling', file=sys.stderr); time.sleep({seconds})\n"
        "NoRecognizer.feed = feed"
    )


def test_a_stalled_recognizer_loses_nothing(rig, assistant):
    expected = replayed(conversation(), rig.folder)
    service = serve_from_the_first_sample(
        rig, assistant, conversation(), prelude=stalling_recognizer(2)
    )
    wait_until(lambda: len(assistant.events()) >= len(expected), assistant.events)
    service.stop()
    assistant.await_availability("offline")

    assert service.lines_with("stalling")
    assert unstamped(assistant.events()) == expected
    assert assistant.latest("health")["lost_audio_s"] == 0


def test_a_control_applies_where_it_arrived_in_the_audio(rig, assistant):
    service = serve_from_the_first_sample(
        rig, assistant, monologue(), prelude=stalling_recognizer(5)
    )
    service.await_log("stalling")
    rig.microphone.await_played(service.pid, 4.5)
    assistant.send("end")

    # The stall spans 15 s of this microphone's audio, from within the first 4 s.
    ended = wait_until(lambda: [e for e in assistant.events("respond") if e["reason"] == "end"])
    assert 4.5 < ended[0]["t"] < 14


def test_a_stall_beyond_the_ring_is_counted(rig, assistant):
    rig.microphone = FakeMicrophone(rig.folder, speed=20)
    serve_from_the_first_sample(rig, assistant, command(), prelude=stalling_recognizer(3))
    wait_until(lambda: assistant.latest("health")["lost_audio_s"] > 10)
    assistant.await_event("commit")


def test_an_overrun_is_counted(rig, assistant):
    service = serve(rig, assistant)
    service.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    service.send_signal(signal.SIGCONT)
    wait_until(lambda: assistant.latest("health")["overruns"] == 1)
    assert assistant.latest("health")["lost_audio_s"] > 2

    rig.microphone.play(command())
    assistant.await_event("commit")
    assert len(service.lines_with("overran")) == 1


@pytest.mark.parametrize(
    ("idle", "level", "share"), [(True, 200, 1 / 4), (True, 300, 1), (False, 200, 1)]
)
def test_only_an_idle_engine_in_a_hushed_room_is_woken_less(
    tmp_path, monkeypatch, idle, level, share
):
    fake_device(tmp_path, monkeypatch).play(np.tile(np.int16([level, -level]), 4 * RATE))
    woken_at = []
    capture = Capture(MicrophoneSettings(), lambda: woken_at.append(capture.ring.written), print)
    capture.engine_idle = idle
    capture.start()
    wait_until(lambda: capture.ring.written > 6 * RATE)
    capture.stop()
    assert sum(RATE < at <= 5 * RATE for at in woken_at) == 200 * share
