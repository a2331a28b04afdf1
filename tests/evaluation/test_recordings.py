import json

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError
from edgeturn.evaluation.recordings import load_manifest, load_recordings
from examples.rig.speech import recording, silence

HESITANT = recording(0.5, "open the,", 0.8, "garage door.", 0.5)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "car/ada").mkdir(parents=True)
    soundfile.write(tmp_path / "car/door.wav", HESITANT, RATE)
    return tmp_path / "car"


def test_a_folder_is_searched_for_audio_of_any_kind(folder, caplog):
    stereo = np.tile(soxr.resample(HESITANT, RATE, 44100)[:, None], 2)
    soundfile.write(folder / "ada/Door.FLAC", stereo, 44100)
    soundfile.write(folder / "quiet.wav", recording(2.0), RATE)
    for name in "._door.wav", "notes.txt":
        (folder / name).write_text("no audio")
    found = load_recordings(folder)
    assert [each.id for each in found] == ["car/ada/Door.FLAC", "car/door.wav"]
    for each in found:
        assert (each.corpus, each.speaker) == ("car", each.id)
        assert each.pauses_s == pytest.approx([0.8], abs=0.15)
    assert "quiet.wav: no speech" in caplog.text
    (folder / "phone.m4a").write_text("no audio")
    with pytest.raises(EdgeturnError, match=r"phone\.m4a"):
        load_recordings(folder)


def test_a_folder_with_one_manifest_follows_it_and_with_two_is_ambiguous(folder):
    (folder / "train.jsonl").write_text('{"audio": "door.wav", "speaker": "ada"}')
    (found,) = load_recordings(folder)
    assert (found.speaker, len(found.speech)) == ("ada", 2)
    (folder / "test.jsonl").write_text("")
    with pytest.raises(EdgeturnError, match=r"test\.jsonl and train\.jsonl; give the path of one"):
        load_recordings(folder)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"audio": "door.wav", "speaker": 7, "speech": [[0.5, 1], [2, 2.5]], "x": 1}'),
        ("a.csv", 'audio,speaker,speech,text\ndoor.wav,7,"[[0.5, 1], [2, 2.5]]",\n,,,\n'),
        ("a.CSV", "Speaker; Audio ;speech\n7;door.wav;[[0.5, 1], [2, 2.5]]\n"),
    ],
)
def test_manifests_as_people_save_them(folder, name, content):
    (folder / name).write_text(content + "\n\n", encoding="utf-8-sig", newline="\r\n")
    (found,) = load_recordings(folder / name)
    assert (found.id, found.audio, found.speaker) == ("car/door.wav", folder / "door.wav", "7")
    assert found.speech == ((0.5, 1), (2, 2.5))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("door.wav", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "expected an object"),
        ('{"file": "b.wav"}', "audio is missing"),
        ('{"audio": "door.wav"}', "'door.wav' is listed twice"),
        ('{"audio": "b.wav", "speech": [[500, 1500]]}', "between 0 and 120"),
        ('{"audio": "b.wav", "speech": [[2, 1]]}', r"\[start, end\]"),
        ('{"audio": "b.wav", "speech": [[1, 3], [2, 4]]}', "in order of time"),
        ('{"audio": "b.wav", "act": "joke"}', "act must be one of"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named(folder, line, cause):
    (folder / "a.jsonl").write_text('{"audio": "door.wav"}\n\n' + line)
    with pytest.raises(EdgeturnError, match=rf"a\.jsonl, line 3: .*{cause}"):
        load_recordings(folder)


def test_spans_beyond_the_audio_and_endless_recordings_are_refused(folder):
    (folder / "a.csv").write_text('audio,speech\ndoor.wav,"[[1, 9]]"')
    with pytest.raises(EdgeturnError, match=r"door\.wav: it ends before its speech"):
        load_recordings(folder / "a.csv")[0].samples()
    soundfile.write(folder / "long.flac", silence(121), RATE)
    with pytest.raises(EdgeturnError, match=r"long\.flac: longer than 120 s"):
        load_recordings(folder)


VALUES = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=4), st.lists)
ROWS = st.dictionaries(st.sampled_from(["audio", "id", "speaker", "speech", "act"]), VALUES)
CELLS = st.text('ab,;"[1]\n\r\0', max_size=20).map("audio,speech\n".__add__)


@settings(derandomize=True, deadline=None, database=None)
@given(
    (ROWS.map(json.dumps) | CELLS).map(str.encode) | st.binary(), st.sampled_from(["jsonl", "csv"])
)
def test_any_manifest_is_read_or_refused_in_one_line(tmp_path_factory, content, suffix):
    manifest = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    manifest.write_bytes(content)
    try:
        assert all(pause_s >= 0 for each in load_manifest(manifest) for pause_s in each.pauses_s)
    except EdgeturnError as error:
        assert str(error).startswith(str(manifest))
        assert "\n" not in str(error)
