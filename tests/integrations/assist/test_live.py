"""`edgeturn run` as a satellite, on real libasound, with its replies echoing in its microphone."""

import signal
import time

import numpy as np

from edgeturn.audio import RATE
from edgeturn.integrations.assist import tones
from examples.rig import FakeLoudspeaker, FakeMicrophone, ServiceProcess, wait_until
from examples.rig.speech import recording
from tests.scenarios.stage import scene


def options(home):
    return [
        *("--assist", home.settings.url, "--token-file", str(home.settings.token_file)),
        *("--playback-device", "loudspeaker", "--recognizer", "moonshine"),
    ]


def sounded_s(loudspeaker):
    return np.count_nonzero(loudspeaker.played) / RATE


def test_a_user_talks_over_a_reply_whose_echo_makes_no_turn(rig, assistant, home, witness):
    rig.microphone = FakeMicrophone(rig.folder, in_room=True)
    loudspeaker = FakeLoudspeaker(rig.folder)
    service = rig.run(*options(home), config='turns.mode = "on_request"')
    service.await_log("knows 12 names")
    assistant.await_availability("online")
    assistant.send("listen")
    rig.microphone.play(recording(0.5, "tell me a story.", 3))
    wait_until(lambda: sounded_s(loudspeaker) > 1.5, lambda: service.log)
    service.send_signal(signal.SIGSTOP)  # so the sound card runs dry, and the echo's delay jumps
    time.sleep(0.5)
    service.send_signal(signal.SIGCONT)
    wait_until(lambda: sounded_s(loudspeaker) > 3.5, lambda: service.log)
    assistant.await_state(phase="listening")
    assert len(assistant.events("speech")) == 1

    rig.microphone.play(recording("turn on the floor lamp.", 3))
    assert assistant.await_event("commit", 2)["text"] == "turn on the Floor lamp"
    assistant.await_state(phase="idle")
    assert witness.actions == ["turn_on light.floor_lamp"]
    assert len(assistant.events("commit")) == 2
    assert assistant.latest("health")["reference"] == "ok"
    token = home.settings.token_file.read_text()
    assert token not in service.log + str(assistant.messages)
    assert "lamp" not in service.log.lower()
    assert service.stop() == 0


def test_with_no_broker_it_chimes_answers_and_stops_at_its_wake_word(
    tmp_path, home, witness, stack
):
    microphone, loudspeaker = FakeMicrophone(tmp_path, in_room=True), FakeLoudspeaker(tmp_path)
    own = ["--state-dir", str(tmp_path / "state"), "--json"]
    service = ServiceProcess(tmp_path, [*options(home), *own], microphone.environment)
    stack.callback(service.stop, signal.SIGKILL)
    service.await_log("knows 12 names")
    microphone.play(
        scene(0.5, "Turn on the desk lamp.", 1, "Okay Nabu,", 1.3, "Tell me a story.", 1)
    )
    wait_until(lambda: sounded_s(loudspeaker) > 2, lambda: service.log)
    assert loudspeaker.has_played(tones.LISTENING) == 1

    microphone.play(scene("Okay Nabu,", 0.3, "Lock the back door.", 2))
    wait_until(lambda: witness.actions, lambda: service.log)
    assert witness.actions == ["lock lock.back_door"]
    assert len(service.lines_with('"wake"')) == 2
    assert sounded_s(loudspeaker) < 7  # the story takes over 9 s
    assert "broker" not in service.log and "Traceback" not in service.log
