import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
import soxr

from edgeturn.audio import RATE
from edgeturn.audio.files import read_audio, read_blocks
from edgeturn.errors import EdgeturnError
from examples.rig.speech import recording

COMMAND = recording(0.5, "open the garage door.", 5.0)
CODECS = {".flac": "flac", ".mp3": "mp3", ".m4a": "aac", ".mp4": "aac"}


def encode(path, rate=48000, **options):
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream(CODECS.get(path.suffix, "libopus"), rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(COMMAND[None], "s16", "mono")
        frame.rate, frame.pts = RATE, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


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


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.m4a"])
@pytest.mark.parametrize("share", [0, 0.001, 0.7])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    path = encode(tmp_path / name, movflags="faststart")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(EdgeturnError, match=f"{name}: .*(cut short|not a whole)"):
        read_audio(path)


@pytest.mark.parametrize(("samples", "cause"), [([], "no audio"), ([0, np.nan], "not numbers")])
def test_a_file_without_sound_is_refused(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples), RATE, "FLOAT")
    with pytest.raises(EdgeturnError, match=cause):
        read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_16_bit_samples_at_16_khz_are_not_changed(tmp_path, name):
    every_value = np.arange(-32768, 32768).astype(np.int16)
    soundfile.write(tmp_path / name, every_value, RATE)
    assert np.array_equal(read_audio(tmp_path / name), every_value)


@pytest.mark.parametrize("claimed", [0, 2, RATE, 2 * RATE + 6, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_is_read_whole_whatever_length_it_claims(tmp_path, caplog, claimed):
    path = tmp_path / "a.wav"
    soundfile.write(path, COMMAND, RATE)
    content = path.read_bytes()
    path.write_bytes(content[:40] + claimed.to_bytes(4, "little") + content[44:])
    assert np.array_equal(read_audio(path), COMMAND)
    assert not caplog.text


@pytest.mark.parametrize("tag", [b"LIST\x10\0\0\0INFOINAM\4\0\0\0door", b"TAG" + 125 * b"x"])
def test_the_tags_after_a_wav_are_not_heard(tmp_path, tag):
    path = tmp_path / "a.wav"
    soundfile.write(path, COMMAND, RATE)
    path.write_bytes(path.read_bytes() + tag)
    assert np.array_equal(read_audio(path), COMMAND)


@pytest.mark.parametrize("kept_bytes", [40_000, 40_001, 40_961])
def test_an_interrupted_wav_gives_what_was_recorded_and_a_warning(tmp_path, caplog, kept_bytes):
    path = tmp_path / "a.wav"
    soundfile.write(path, COMMAND, RATE)
    path.write_bytes(path.read_bytes()[: 44 + kept_bytes])
    assert np.array_equal(read_audio(path), COMMAND[: kept_bytes // 2])
    assert "a.wav: the recording was interrupted" in caplog.text


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("phone.m4a", {}),
        ("browser.webm", {"live": "1"}),
        ("safari.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("piped.mp3", {"write_xing": "0"}),
    ],
)
@pytest.mark.parametrize("piped", [False, True])
def test_what_phones_browsers_and_pipes_write_is_read_whole(tmp_path, name, options, piped):
    path = encode(tmp_path / name, **options)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        samples = read_audio(f"/dev/fd/{cat.stdout.fileno()}" if piped else path)
    assert 0 <= len(samples) - len(COMMAND) < 0.1 * RATE
    assert samples.std() == pytest.approx(COMMAND.std(), rel=0.1)


def test_joined_files_of_different_rates_are_read_whole(tmp_path):
    parts = [encode(tmp_path / "a.mp3", rate).read_bytes() for rate in (48000, 22050)]
    (tmp_path / "both.mp3").write_bytes(b"".join(parts))
    assert len(read_audio(tmp_path / "both.mp3")) / len(COMMAND) == pytest.approx(2, abs=0.05)


def test_a_playlist_cannot_name_another_file(tmp_path):
    encode(tmp_path / "a.mp3")
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.mp3\n")
    with pytest.raises(EdgeturnError, match="not a whole audio file"):
        read_audio(tmp_path / "list.wav")


def test_the_service_does_not_load_the_decoder():
    modules = "edgeturn.cli.run, edgeturn.cli.wyoming, edgeturn.service.loop, edgeturn.audio.files"
    script = f"import sys, {modules}; sys.exit('av' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_long_file_is_read_in_little_memory(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((120 * 48000, 2), np.int16), 48000)
    tracemalloc.start()
    count = sum(map(len, read_blocks(tmp_path / "a.wav")))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 120 * RATE
    assert peak_bytes < 2_000_000
