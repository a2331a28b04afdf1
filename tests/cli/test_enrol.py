"""Enrolling from files, from the microphone and over MQTT, and what is then seen of who spoke."""

import json

import pytest
import soundfile

from edgeturn.audio import RATE
from edgeturn.cli import main
from edgeturn.cli.dashboard import Dashboard
from edgeturn.users.store import ProfileStore
from examples.rig import wait_until
from tests.integrations.test_home_assistant import discover, shown
from tests.integrations.test_monitor import drawn
from tests.scenarios.stage import say, scene
from tests.scenarios.test_household import ADA, BEN, GUEST, LATER, REQUESTS
from tests.service.spoken import serve


def sentences(voice, texts, pause_s):
    return scene(0.5, *(part for text in texts for part in (say(text, voice), pause_s)))


@pytest.fixture
def run(tmp_path, capsys, caplog):
    def run(*words, status=0):
        caplog.clear()
        assert main([*map(str, words), "--state-dir", str(tmp_path / "state")]) == status
        return "".join(capsys.readouterr()) + caplog.text

    return run


@pytest.fixture
def recordings(tmp_path):
    def write(voice, texts=REQUESTS):
        paths = [tmp_path / f"{voice} {text[:-1]}.wav" for text in texts]
        for path, text in zip(paths, texts, strict=True):
            soundfile.write(path, scene(0.2, say(text, voice), 0.2), RATE)
        return paths

    return write


def test_files_enrol_a_voice_and_replay_names_it_until_it_is_forgotten(run, recordings, tmp_path):
    def named(*options):
        files = [recordings(voice, [LATER])[0] for voice in (BEN, GUEST, ADA)]
        lines = run("replay", "--json", "--recognizer", "none", *options, *files).splitlines()
        return [each["user"] for each in map(json.loads, lines) if each["event_type"] == "commit"]

    assert run("users", "enrol", "ada", *recordings(ADA)).startswith("Enrolled ada from")
    run("users", "enrol", "ben", *recordings(BEN))
    assert [line.split()[-1] for line in run("users").splitlines()] == ["voice", *["enrolled"] * 2]
    assert named() == ["default"] * 3
    assert named("--identify", "--no-learning") == ["ben", "default", "ada"]
    assert not list(ProfileStore(tmp_path / "state"))
    assert named("--identify") == ["ben", "default", "ada"]
    assert named("--identify", "--user", "carla") == ["carla"] * 3
    assert json.loads(exported := run("users", "export"))["users"]["ada"]["turns"] == 1
    assert "voiceprint" not in exported
    run("users", "forget", "ada")
    assert len(list((tmp_path / "state/voices").iterdir())) == 1
    assert named("--identify") == ["ben", "default", "default"]


def test_someone_elses_file_is_left_out(run, recordings):
    (stray,) = recordings(BEN, [LATER])
    assert f"{stray} sounds like someone else" in run(
        "users", "enrol", "ada", *recordings(ADA), stray
    )


def test_what_cannot_be_enrolled_says_why_and_stores_nothing(run, recordings, tmp_path):
    soundfile.write(silent := tmp_path / "silent.wav", scene(2), RATE)
    for arguments, cause in [
        (["ada", *recordings(ADA, ["stop."])], "too little"),
        (["ada", silent], "no speech found"),
        (["ada", *recordings(ADA, REQUESTS[:1]), *recordings(BEN, [LATER])], "not sound like one"),
        (["ada", *recordings(ADA), tmp_path / "missing.wav"], "missing.wav"),
        (["default", *recordings(ADA)], "take another id"),
        (["../x", *recordings(ADA)], "must be"),
    ]:
        assert cause in run("users", "enrol", *arguments, status=1)
    assert not (tmp_path / "state").exists()


def test_the_microphone_enrols_a_voice(rig, edgeturn):
    arguments = "users", "enrol", "ada", "--state-dir", rig.state_dir
    rig.microphone.unplug()
    assert "the microphone default: " in edgeturn(*arguments, **rig.microphone.environment).stderr
    rig.microphone.plug_in(sentences(ADA, REQUESTS, 2.5))
    result = edgeturn(*arguments, **rig.microphone.environment)
    assert "5 of 5\nEnrolled ada" in result.stdout, result.stderr
    assert list(ProfileStore(rig.state_dir).voices) == ["ada"]


def test_a_command_enrols_a_voice_that_never_reaches_the_broker_or_the_log(rig, assistant):
    service = serve(rig, assistant, "--home-assistant", config="fleet.share_profiles = true")
    assistant.send("enrol", id="default")
    service.await_log("take another id")
    assistant.send("enrol", id="ada", turns=3)
    assistant.await_state(enrolment={"id": "ada", "turns_left": 3, "result": None})
    rig.microphone.play(sentences(ADA, [*REQUESTS[:3], LATER], 4))
    assistant.await_state(enrolment={"id": "ada", "turns_left": 0, "result": "enrolled"})
    assert assistant.await_event("commit", 4)["user"] == "ada"
    assistant.await_state(user="default", speaker="ada")
    assert shown(assistant, discover(assistant)["speaker"]) == "ada"
    dashboard = Dashboard("kitchen")
    dashboard.take("edgeturn/kitchen/state", assistant.payloads("state")[-1].encode())
    assert "spoke  ada (ada: enrolled)" in drawn(dashboard)

    voiceprint = ProfileStore(rig.state_dir).voices["ada"].voiceprint
    wait_until(lambda: any(m.topic.startswith("edgeturn-profiles/") for m in assistant.messages))
    everything = service.log + "".join(message.payload for message in assistant.messages)
    assert sum(f"{value}," in everything for value in voiceprint) < 10  # some by chance
    assistant.send("forget", id="ada")
    assistant.await_state(speaker="default", enrolment=None)
    assert not list((rig.state_dir / "voices").iterdir())
