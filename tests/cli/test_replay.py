import json
import re
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

from edgeturn.audio import RATE
from edgeturn.audio.files import read_audio, read_blocks
from edgeturn.errors import EdgeturnError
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


def test_a_recording_that_stops_with_the_speech_is_answered(replay, tmp_path):
    soundfile.write(tmp_path / "tight.wav", recording(0.5, "open the garage door."), RATE)
    events = events_of(replay("--json", "tight.wav"))
    assert [event["event_type"] for event in events[-2:]] == ["respond", "commit"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.wav"], "gone.wav: No such file"),
        (["text"], "text: not a whole WAV"),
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


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels", "error_db"),
    [
        ("a.wav", "FLOAT", 16000, 1, -200),
        ("a.wav", "PCM_24", 16000, 2, -200),
        ("a.WAV", "PCM_U8", 22050, 1, -15),
        ("a.wav", "PCM_32", 96000, 6, -40),
        ("a.flac", "PCM_24", 44100, 2, -40),
        ("a.ogg", "VORBIS", 44100, 2, -15),
        ("a.ogg", "OPUS", 48000, 1, -12),
        ("a.mp3", "MPEG_LAYER_III", 44100, 2, -15),
    ],
)
def test_any_kind_of_file_gives_the_same_sound(tmp_path, name, subtype, rate, channels, error_db):
    sound = COMMAND / 32768 if rate == RATE else soxr.resample(COMMAND / 32768, RATE, rate)
    soundfile.write(tmp_path / name, np.tile(sound[:, None], channels), rate, subtype)
    error = read_audio(tmp_path / name) - COMMAND.astype(float)
    assert error.std() <= COMMAND.std() * 10 ** (error_db / 20)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg"])
@pytest.mark.parametrize("share", [0, 0.001, 0.7])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    soundfile.write(path, COMMAND, RATE)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(EdgeturnError, match=f"{name}: .*(cut short|not a whole)"):
        read_audio(path)


@pytest.mark.parametrize(("samples", "cause"), [([], "no audio"), ([0, np.nan], "not numbers")])
def test_a_file_without_sound_is_refused(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples), RATE, "FLOAT")
    with pytest.raises(EdgeturnError, match=cause):
        read_audio(tmp_path / "a.wav")


def test_a_wav_recorded_through_a_pipe_has_no_length(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, COMMAND, RATE)
    content = path.read_bytes()
    path.write_bytes(content[:40] + (0x7FFFF000).to_bytes(4, "little") + content[44:])
    assert np.array_equal(read_audio(path), COMMAND)


def test_a_long_file_is_read_in_little_memory(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((120 * 48000, 2), np.int16), 48000)
    tracemalloc.start()
    count = sum(map(len, read_blocks(tmp_path / "a.wav")))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 120 * RATE
    assert peak_bytes < 2_000_000
