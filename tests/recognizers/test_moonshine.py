import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.recognizers import load_recognizer
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.moonshine_network import Network, looping
from examples.rig.speech import mix, recording, silence

STORY = [
    "turn on the light in the living room",
    "how long does it take to drive to work",
    "please play some music",
    "please wake me up early in the morning",
]


@pytest.fixture(scope="module")
def moonshine():
    return load_recognizer("moonshine")


@pytest.fixture
def seconds_read(monkeypatch):
    """The length of each piece that the real network is given."""
    lengths, read = [], Network.read

    def noting(network, samples, *trunk):
        lengths.append(len(samples) / RATE)
        return read(network, samples, *trunk)

    monkeypatch.setattr(Network, "read", noting)
    return lengths


def spoken(text):
    return recording(0.2, text, 0.16)


def heard(recognizer, samples):
    stream = recognizer.stream()
    stream.feed(samples)
    return stream.finish()


def words(transcript):
    return " ".join(re.findall(r"\w+", transcript.text.lower()))


def test_a_command_is_heard_with_confidence(moonshine):
    transcript = heard(moonshine, spoken(STORY[0]))
    assert words(transcript) == STORY[0]
    assert 0.5 < transcript.score <= 1


@pytest.mark.parametrize("lead_s", [0.0, 0.2])
@pytest.mark.parametrize("word", ["yes", "no", "stop"])
def test_a_short_word_is_heard_once(moonshine, word, lead_s):
    assert words(heard(moonshine, recording(lead_s, word, 0.16))) == word


def test_repeated_digits_are_all_kept(moonshine):
    said = words(heard(moonshine, spoken("five five five one two one two")))
    for word, digit in {"five": "5", "one": "1", "two": "2", " ": ""}.items():
        said = said.replace(word, digit)
    assert said == "5551212"


@pytest.mark.parametrize(("gain", "offset"), [(0.02, 0), (8, 0), (0.5, 9000)])
def test_a_quiet_clipping_or_offset_microphone_gives_the_same_words(moonshine, gain, offset):
    assert words(heard(moonshine, mix(spoken(STORY[1]) * float(gain) + offset))) == STORY[1]


@pytest.mark.parametrize("samples", [silence(0), silence(0.001), silence(1), recording(1.0)])
def test_silence_has_no_words(moonshine, samples):
    assert heard(moonshine, samples).text == ""


def test_a_stream_that_was_fed_nothing_peeks_nothing(moonshine):
    assert moonshine.stream().peek() == Transcript()


def test_the_states_tell_a_whole_request_from_a_broken_one(moonshine):
    samples = spoken(STORY[0])
    whole, broken = heard(moonshine, samples).states, heard(moonshine, spoken("turn on the")).states
    assert len(whole.encoder) * 0.024 == pytest.approx(len(samples) / RATE, abs=0.2)
    assert whole.last_word.shape == whole.encoder[0].shape == (288,)
    assert np.exp(whole.ending).sum() == pytest.approx(1, abs=1e-3)
    full_stop = 1
    assert whole.ending[full_stop] > broken.ending[full_stop]


def test_chunk_size_changes_nothing(moonshine):
    samples, stream = spoken(STORY[2]), moonshine.stream()
    for chunk in np.array_split(samples, 97):
        stream.feed(chunk)
    chunked, whole = stream.peek(), heard(moonshine, samples)
    assert (chunked.text, chunked.score) == (whole.text, whole.score)


def test_a_short_turn_is_read_whole_at_each_pause_and_not_again(moonshine, seconds_read):
    stream = moonshine.stream()
    for part in ("turn on the light", "in the living room"):
        stream.feed(spoken(part))
        peeked = stream.peek()
    assert stream.peek() is stream.finish() is peeked
    assert words(peeked) == STORY[0]
    assert len(seconds_read) == 2


def test_peeks_in_a_long_turn_read_little_but_tell_all(moonshine, seconds_read):
    stream = moonshine.stream()
    for sentence in STORY * 2:
        stream.feed(spoken(sentence))
        peeked = stream.peek()
    assert max(seconds_read) <= 6
    assert words(peeked) == words(stream.finish()) == " ".join(STORY * 2)
    assert 6 < max(seconds_read) <= 15


def test_a_long_turn_fed_at_once_is_read_once(moonshine, seconds_read):
    stream, samples = moonshine.stream(), np.concatenate([spoken(each) for each in STORY])
    stream.feed(samples)
    assert words(stream.peek()) == words(stream.finish()) == " ".join(STORY)
    assert seconds_read == [len(samples) / RATE]


def test_threads_share_one_model(moonshine):
    def hear(sentence):
        return heard(moonshine, spoken(sentence)).text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(hear, STORY)) == list(map(hear, STORY))


def test_a_loop_is_cut_back_to_one_phrase_but_a_repeat_is_not():
    stuck = [9, 8] + [1, 2, 3, 4] * 8
    assert stuck[: -looping(stuck)] == [9, 8, 1, 2, 3, 4]
    assert looping([9, 8] + [1, 2, 3] * 6) == 0
    assert looping(list(range(20)) * 2) == 0
