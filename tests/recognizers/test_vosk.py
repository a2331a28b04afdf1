"""Real libvosk, with a Korean model. It mishears espeak-ng, so tests compare it with itself."""

import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers import load_recognizer
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.libvosk import Decoder
from edgeturn.recognizers.vosk import DECODER_LIFE_S
from examples.rig.speech import mix, recording

HELLO = recording(0.2, "안녕하세요", 0.16, voice="ko")
ENDING = "요"  # its last syllable, which comes out whatever the rest becomes


@pytest.fixture(scope="module")
def vosk(korean_model):
    return load_recognizer("vosk", vosk_model=str(korean_model))


def fed(recognizer, samples):
    stream = recognizer.stream()
    for chunk in np.array_split(samples, len(samples) // 320):
        stream.feed(chunk)
    return stream


def test_speech_gives_words_with_confidence_and_no_log(vosk, capfd):
    transcript = fed(vosk, HELLO).finish()
    assert transcript.text.endswith(ENDING)
    assert 0 < transcript.score <= 1
    assert capfd.readouterr().err == ""


def test_feeding_after_finish_recognises_the_joined_audio(vosk):
    middle = len(HELLO) // 2
    stream = fed(vosk, HELLO[:middle])
    assert not stream.finish().text.endswith(ENDING)
    stream.feed(HELLO[middle:])
    joined, whole = stream.finish().text, fed(vosk, HELLO).finish().text
    assert joined.endswith(ENDING)
    assert abs(len(joined) - len(whole)) <= 2


def test_the_vocabulary_shows_that_it_is_not_english(vosk):
    assert (vosk.name, vosk.language) == ("vosk", None)


def test_every_peek_has_the_last_word_and_the_turn_stays_whole(vosk):
    stream = vosk.stream()
    for count in range(1, 5):
        stream.feed(HELLO)
        assert stream.peek().text.count(ENDING) == count
    assert stream.finish().text.count(ENDING) == 4


def test_a_silence_that_vosk_would_end_on_does_not_end_the_turn(vosk):
    assert fed(vosk, recording(HELLO, 2.5, HELLO)).finish().text.count(ENDING) == 2


@pytest.mark.parametrize(("gain", "offset"), [(0.03, 0), (0.5, 9000)])
def test_a_quiet_or_offset_microphone_is_understood(vosk, gain, offset):
    assert fed(vosk, mix(HELLO * gain + offset)).finish().text.endswith(ENDING)


def test_silence_has_no_words(vosk):
    assert vosk.stream().peek() == vosk.stream().finish() == Transcript()
    assert fed(vosk, recording(0.1)).finish() == Transcript()


def test_a_dropped_turn_frees_its_decoder_and_leaves_no_words_in_it(vosk, monkeypatch):
    fed(vosk, HELLO).peek()
    monkeypatch.setattr(Decoder, "__init__", lambda *_: pytest.fail("made another decoder"))
    assert fed(vosk, HELLO).finish().text.count(ENDING) == 1


def test_two_open_turns_do_not_mix(vosk):
    first, second = fed(vosk, HELLO), fed(vosk, recording(1.0))
    assert second.finish().text == ""
    assert first.finish().text.endswith(ENDING)


def test_a_damaged_model_is_named(korean_model, tmp_path, capfd):
    shutil.copytree(korean_model / "conf", tmp_path / "conf")
    (tmp_path / "am").mkdir()
    (tmp_path / "am/final.mdl").write_bytes(b"cut short")
    with pytest.raises(EdgeturnError, match=f"{tmp_path} is damaged"):
        load_recognizer("vosk", vosk_model=str(tmp_path))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("file", ["graph/disambig_tid.int", "ivector/splice.conf", "graph/Gr.fst"])
def test_a_truncated_file_is_refused_without_a_crash(korean_model, tmp_path, capfd, file):
    def link(source, target):
        Path(target).symlink_to(source)

    folder = shutil.copytree(korean_model, tmp_path / "model", copy_function=link)
    content = (folder / file).read_bytes()
    (folder / file).unlink()
    (folder / file).write_bytes(content[: len(content) // 2])
    with pytest.raises(EdgeturnError, match=f"{folder} is damaged"):
        load_recognizer("vosk", vosk_model=str(folder))
    assert capfd.readouterr().err == ""


def test_a_decoder_is_freed_with_its_graph_once_it_has_heard_enough(vosk):
    decoder = vosk.take_decoder()
    decoder.accept(np.zeros(DECODER_LIFE_S * RATE + 1, np.float32))
    vosk.give_back(decoder)
    worn = weakref.ref(decoder)
    del decoder
    assert fed(vosk, HELLO).finish().text.endswith(ENDING)
    assert worn() is None
