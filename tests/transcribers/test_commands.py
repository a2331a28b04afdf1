"""`--transcriber` in `replay`, `run`, `wyoming` and `doctor`."""

import json
import subprocess
import sys

import pytest
import soundfile
from wyoming.info import Describe, Info

from edgeturn.audio import RATE
from edgeturn.config import TranscriberSettings
from edgeturn.doctor.transcriber import check_transcriber
from examples.rig import wait_until
from examples.rig.speech import recording, say
from tests.integrations.test_wyoming import LIGHT, Client, Server, speak_live, words
from tests.transcribers.servers import TEXT

FAULTS = {
    "down": lambda server: server.server_close(),
    "slow": lambda server: server.gate.clear(),
    "rubbish": lambda server: setattr(server, "answer", lambda _: b"\x00 what?\n"),
}


@pytest.fixture
def replay(edgeturn, tmp_path):
    def run(server, audio, recognizer, timeout_s=30):
        soundfile.write(tmp_path / "a.wav", audio, RATE)
        (tmp_path / "a.toml").write_text(f"transcriber.timeout_s = {timeout_s}")
        options = "--config", "a.toml", "--recognizer", recognizer, "--transcriber", server.uri
        result = edgeturn("replay", "--json", *options, "a.wav")
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()], result.stderr

    return run


def texts(events, event_type):
    return [event["text"] for event in events if event["event_type"] == event_type]


@pytest.mark.parametrize("recognizer", ["none", "moonshine"])
def test_a_turn_gets_the_servers_text(replay, server, recognizer):
    events, log = replay(server, recording(0.3, LIGHT), recognizer)
    assert (texts(events, "respond"), texts(events, "commit"), log) == ([TEXT], [TEXT], "")


def test_a_restored_turn_is_sent_joined(replay, wyoming):
    wyoming.answer = lambda request: str(len(request.samples))
    events, _ = replay(wyoming, recording(0.3, LIGHT, 0.7, "In the hallway."), "moonshine")
    assert "restore" in [event["event_type"] for event in events]
    first, joined = map(int, texts(events, "respond"))
    assert joined - first >= len(say("In the hallway."))
    assert texts(events, "commit") == [str(joined)]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_local_text_stands_in_for_a_failing_server(replay, server, fault):
    FAULTS[fault](server)
    events, log = replay(server, recording(0.3, LIGHT), "moonshine", timeout_s=0.5)
    assert list(map(words, texts(events, "commit"))) == [words(LIGHT)]
    (line,) = log.splitlines()
    assert "the transcriber failed" in line


@pytest.mark.parametrize("fault", FAULTS)
def test_the_service_answers_counts_the_failure_and_recovers(rig, assistant, wyoming, fault):
    FAULTS[fault](wyoming)
    rig.microphone.play(recording(0.5, LIGHT, 5.0))
    service = rig.run("--recognizer", "moonshine", "--transcriber", wyoming.uri)
    assert words(assistant.await_event("commit")["text"]) == words(LIGHT)
    service.await_log("the transcriber failed")
    wait_until(lambda: assistant.latest("health").get("transcriber_failures") == 1)

    wyoming.server_close()
    with type(wyoming)(wyoming.port):
        rig.microphone.play(recording(0.5, LIGHT, 5.0))
        assert assistant.await_event("commit", 2)["text"] == TEXT
    service.await_log("answers again")
    assert not any(text in service.log for text in ("lights", TEXT))


def test_speech_does_not_wait_for_the_server(rig, assistant, openai):
    openai.gate.clear()
    rig.microphone.play(recording(0.5, LIGHT, 4.0, "What time is it?", 60.0))
    options = "--recognizer", "moonshine", "--transcriber", openai.uri
    rig.run(*options, config="transcriber.timeout_s = 60")
    assistant.await_event("speech", 2)
    openai.gate.set()
    assert assistant.await_event("commit", 2)["text"] == TEXT


def described(client):
    client.tell(Describe())
    (program,) = Info.from_event(client.read()).asr
    return [(model.name, model.languages) for model in program.models]


def test_the_wyoming_server_times_the_turn_for_another_in_its_languages(tmp_path, wyoming):
    options = "--recognizer", "none", "--transcriber", wyoming.uri
    with Server(tmp_path, *options) as ours, Client(ours.port()) as client:
        assert described(client) == [("transcriber", ["de", "fr"])]
        assert speak_live((client, recording(0.3, LIGHT, 20)))[0].text == TEXT
        assert client.upload(recording(0.3, LIGHT), language="fr").text == TEXT
        assert wyoming.requests[-1].fields["language"] == "fr"

        wyoming.server_close()
        assert described(client) == [("transcriber", ["de", "fr"])]
        assert client.upload(recording(0.3, LIGHT)).text == ""


def test_the_wyoming_server_falls_back_on_its_own_recognizer(tmp_path, openai):
    with Server(tmp_path, "--transcriber", openai.uri) as ours, Client(ours.port()) as client:
        assert described(client) == [("transcriber", ["en"])]
        assert client.upload(recording(0.3, LIGHT)).text == TEXT
        openai.server_close()
        assert words(client.upload(recording(0.3, LIGHT)).text) == words(LIGHT)


def test_the_doctor_says_what_the_server_heard(server):
    (finding,) = check_transcriber(TranscriberSettings(server.uri))
    assert finding.verdict != "FAIL"
    assert TEXT in finding.text


def test_the_doctor_names_a_server_that_is_down(rig, edgeturn, wyoming):
    wyoming.server_close()
    options = "--seconds", "0.5", "--transcriber", wyoming.uri
    result = edgeturn("doctor", *rig.options(), *options, **rig.microphone.environment)
    assert f"FAIL  transcriber {wyoming.uri}: Connection refused" in result.stdout
    assert (result.returncode, result.stderr) == (1, "")


def test_a_service_without_one_imports_none_of_it():
    script = "import sys, edgeturn.cli.run; sys.exit(bool({'h11', 'wyoming'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", script], check=True)
