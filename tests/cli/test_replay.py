import json
import re
import subprocess
import sys

import pytest
import soundfile

from edgeturn.audio import RATE
from edgeturn.users.store import ProfileStore
from examples.rig.speech import recording

COMMAND = recording(0.5, "open the garage door.", 5.0)


@pytest.fixture
def replay(edgeturn, tmp_path):
    soundfile.write(tmp_path / "door.wav", COMMAND, RATE)
    return lambda *arguments: edgeturn("replay", "--recognizer", "none", *arguments)


def events_of(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_it_is_readable_by_default(replay):
    lines = replay("--recognizer", "moonshine", "door.wav").stdout.splitlines()
    assert re.fullmatch(r" +0\.\d\d s  turn 1  speech", lines[0])
    assert re.search(r'commit +".*door', lines[-1])


def test_each_file_is_a_new_user_and_nothing_is_kept(replay, tmp_path):
    events = events_of(replay("--json", "--state-dir", "state", "door.wav", "./door.wav"))
    sources = [event.pop("source") for event in events]
    half = len(events) // 2
    assert sources == ["door.wav"] * half + ["./door.wav"] * half
    assert events[:half] == events[half:]
    assert events[-1]["event_type"] == "commit"
    assert [path.name for path in tmp_path.iterdir()] == ["door.wav"]


def test_a_named_user_keeps_a_profile(replay, tmp_path):
    for files in ["door.wav"], ["door.wav"] * 2:
        events = events_of(replay("--json", "--user", "ada", "--state-dir", "state", *files))
    assert events[-1]["user"] == "ada"
    assert ProfileStore(tmp_path / "state")["ada"].turns == 3


def test_controls_apply_at_their_times(replay, tmp_path):
    lines = ['{"t": 1.3, "command": "end"}', "", '{"t": 0, "command": "user", "id": "ada"}']
    (tmp_path / "controls").write_text("\r\n".join(lines), encoding="utf-8-sig")
    events = events_of(replay("--json", "--controls", "controls", "door.wav"))
    respond = next(event for event in events if event["event_type"] == "respond")
    assert (respond["t"], respond["reason"], respond["user"]) == (1.3, "end", "ada")


@pytest.mark.parametrize("words", ["open the garage door.", "turn on the"])
def test_a_recording_that_stops_with_the_speech_shows_the_real_wait(replay, tmp_path, words):
    soundfile.write(tmp_path / "tight.wav", recording(0.5, words), RATE)
    soundfile.write(tmp_path / "roomy.wav", recording(0.5, words, 8.0), RATE)
    tight, roomy = (events_of(replay("--json", name)) for name in ("tight.wav", "roomy.wav"))
    assert [event["event_type"] for event in tight[-2:]] == ["respond", "commit"]
    assert tight[-2]["reason"] == roomy[-2]["reason"]
    for event, expected in zip(tight[-2:], roomy[-2:], strict=True):
        assert event["t"] == pytest.approx(expected["t"], abs=0.15)


@pytest.mark.parametrize(
    ("more", "t"), [("", len(COMMAND) / RATE), ('{"t": 9, "command": "end"}', 9)]
)
def test_a_turn_that_is_held_open_ends_with_the_file_or_when_told(replay, tmp_path, more, t):
    (tmp_path / "controls").write_text('{"t": 0, "command": "listen", "until_end": true}\n' + more)
    *_, respond, commit = events_of(replay("--json", "--controls", "controls", "door.wav"))
    assert (respond["reason"], respond["t"]) == ("end", pytest.approx(t, abs=0.001))
    assert commit["event_type"] == "commit"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.wav"], "gone.wav: No such file"),
        (["text"], "text: not a whole audio file"),
        (["--controls", "text", "door.wav"], "text, line 1: the message is not JSON"),
        (["--config", "text", "door.wav"], "text: Expected '='"),
        (["--config", "gone.toml", "door.wav"], "gone.toml"),
        (["--user", "../x", "door.wav"], "--user must be"),
        (["--patience", "0", "door.wav"], "--patience must be between"),
        (["--config", "bare.toml", "--recognizer", "moonshine", "door.wav"], "models fetch"),
    ],
)
def test_bad_input_gives_one_line(replay, tmp_path, arguments, cause):
    (tmp_path / "text").write_text("just some words")
    (tmp_path / "bare.toml").write_text('recognizer.models_dir = "empty"')
    result = replay(*arguments)
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert (result.returncode, result.stdout) == (1, "")


def test_a_bad_file_does_not_hide_the_others(replay):
    result = replay("gone.wav", "door.wav")
    assert result.returncode == 1
    assert "commit" in result.stdout


def test_audio_can_come_on_standard_input(replay, tmp_path):
    command = [sys.executable, "-m", "edgeturn", "replay", "--json", "--recognizer", "none", "-"]
    command += ["--plot", tmp_path / "door.svg"]  # which reads it a second time
    sound = (tmp_path / "door.wav").read_bytes()
    piped = subprocess.run(command, input=sound, capture_output=True, check=True).stdout
    expected = [{**event, "source": "-"} for event in events_of(replay("--json", "door.wav"))]
    assert [json.loads(line) for line in piped.splitlines()] == expected
