import re

import numpy as np
import pytest

from edgeturn.doctor.sample import spoken_sample
from examples.rig import FakeMicrophone
from examples.rig.speech import mix, recording
from tests.echo.scenes import echo_scene, music
from tests.service.spoken import engine

SPEECH = recording("testing, one two three four")


@pytest.fixture
def doctor(rig, edgeturn):
    """Returns the exit status, and the report's line for each subject, with its remedy."""

    def run(*options, config=""):
        config = f'recognizer.models_dir = "empty"\n{config}' if "auto" not in options else config
        arguments = ["doctor", "--seconds", "1", *rig.options(config), *options]
        result = edgeturn(*arguments, **rig.microphone.environment)
        assert not result.stderr
        lines = [line.split() for line in result.stdout.replace("\n ", " ").splitlines()]
        return result.returncode, {words[1]: " ".join(words) for words in lines}

    return run


def test_a_sound_device_passes_and_is_left_alone(rig, assistant, doctor):
    rig.microphone.play(SPEECH)
    status, report = doctor()
    assert status == 0
    assert "default" in report["devices"]
    for subject in "broker", "microphone", "level", "state":
        assert report[subject].startswith("ok")
    assert "of a core" in report["none"]
    assert report["moonshine"].startswith("note")
    assert [(m.topic, m.payload) for m in assistant.messages] == [("edgeturn/kitchen/meter", "{}")]
    assert not rig.state_dir.exists()


def test_it_times_the_recognizer_that_auto_takes(doctor):
    _, report = doctor("--recognizer", "auto")
    (chosen,) = (line for line in report.values() if "(in use)" in line)
    assert chosen.split()[1] in ("moonshine", "vosk")


def test_the_sample_that_it_times_is_answered():
    events = engine().feed(spoken_sample())
    assert "respond" in [event.event_type for event in events]


@pytest.mark.parametrize("device", ["default", "plugged"])
def test_it_finds_the_live_channel(rig, doctor, device):
    rig.microphone = FakeMicrophone(rig.folder, 48000, 4, "S32_LE", live_channel=2, speed=3)
    rig.microphone.play(SPEECH)
    status, report = doctor("--device", device)
    assert status == 0
    assert "it hears channel 2" in report["channel"]

    rig.microphone.play(SPEECH)
    status, report = doctor("--device", device, config="microphone.channel = 1")
    assert status == 1
    assert "set microphone.channel = 2" in report["channel"]

    rig.microphone.play(SPEECH)
    assert doctor("--device", device, config="microphone.channel = 2")[0] == 0


def playing(seconds=5):
    scene = echo_scene(music(seconds), delay_s=0.12)
    return scene.microphone, scene.reference


def test_it_finds_a_reference_channel_and_says_how_much_is_cancelled(rig, doctor):
    heard, played = playing()
    rig.microphone = FakeMicrophone(rig.folder, channels=3, speed=3)
    rig.microphone.play(np.c_[heard, heard, played])
    assert "set reference.channel = 2" in doctor("--seconds", "3")[1]["reference"]

    rig.microphone.play(np.c_[heard, heard, played])
    line = doctor("--seconds", "3", "--reference-channel", "2")[1]["reference"]
    assert line.startswith("ok reference channel 2: the echo is 12")
    assert int(re.search(r"takes (\d+) dB", line)[1]) >= 15


def test_it_finds_a_reference_device(rig, doctor):
    heard, played = playing()
    rig.microphone = FakeMicrophone(rig.folder, repeats=True)
    rig.microphone.play(heard)
    FakeMicrophone(rig.folder, 48000, 2, repeats=True, name="loopback").play(played)
    assert doctor("--reference-device", "none-such")[1]["reference"].startswith("FAIL")
    assert 'set reference.device = "loopback"' in doctor("--seconds", "2")[1]["reference"]


def test_plain_stereo_is_no_reference(rig, doctor):
    rig.microphone = FakeMicrophone(rig.folder, channels=2, speed=3)
    rig.microphone.play(np.c_[SPEECH, np.roll(SPEECH, 3)])
    assert "none was found" in doctor("--seconds", "2")[1]["reference"]


@pytest.mark.parametrize(
    ("gain", "advice"), [(0, "unmute it"), (0.003, "raise the gain"), (30, "lower the gain")]
)
def test_it_judges_the_level(rig, doctor, gain, advice):
    rig.microphone.play(mix(SPEECH * float(gain)))
    assert advice in doctor()[1]["level"]


def test_it_says_when_the_service_holds_the_microphone(rig, assistant, doctor):
    rig.microphone.play(recording(120.0))
    rig.run()
    assistant.await_availability("online")
    status, report = doctor()
    assert status == 0
    assert "the running service holds" in report["microphone"]
    assert not assistant.payloads("control")


def test_every_fault_is_reported_with_a_remedy(rig, doctor):
    rig.broker.stop()
    rig.microphone.unplug()
    rig.state_dir.write_text("a file in the way")
    status, report = doctor("--recognizer", "moonshine")
    assert status == 1
    for subject in "broker", "microphone", "state":
        assert report[subject].startswith("FAIL")
        assert "->" in report[subject]
    assert report["moonshine"].startswith("FAIL")
    assert "edgeturn models fetch moonshine" in report["moonshine"]
