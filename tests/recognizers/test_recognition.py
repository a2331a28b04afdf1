"""How well speech is recognised, as rates over several voices and apart from any turn logic."""

from functools import cache
from itertools import groupby, product

import numpy as np
import pytest
import soxr

from edgeturn.audio import RATE
from edgeturn.languages import ENGLISH
from edgeturn.languages.wording import is_right, word_errors
from edgeturn.recognizers import load_recognizer
from edgeturn.recognizers.repeats import recounted
from examples.rig.speech import mix, recording, say
from models.training.voices import VOICE_RATE, piper

VOICES = ["en_US-john-medium", "en_US-ljspeech-medium", "en-us", "en-gb"]
REQUESTS = [
    "turn off the lights in the hallway",
    "turn on the lights in the hallway",
    "set a timer for twenty five minutes",
    "what is the weather like tomorrow",
    "unlock the front door",
    "play some music in the living room",
]
REPEATS = [("zero", 4), ("seven", 4), ("two", 3), ("six", 5), ("nine", 6), ("no", 3), ("stop", 2)]


@pytest.fixture(scope="module", params=["moonshine", "moonshine_base"])
def hear(request):
    recognizer = load_recognizer(request.param)

    def hear(samples):
        stream = recognizer.stream()
        stream.feed(samples)
        return stream.finish()

    return hear


@cache
def spoken(text, voice="en-us"):
    if voice.startswith("en_"):
        (sound,) = piper([f"{text}."], voice, 1.1, np.random.default_rng(0))
        return recording(0.2, mix(soxr.resample(sound, VOICE_RATE, RATE) * 10_000), 0.16)
    return recording(0.2, say(text, voice), 0.16)


def longest_run(text):
    return max((len(list(run)) for _, run in groupby(ENGLISH.words(text))), default=0)


def test_most_requests_are_right_word_for_word(hear):
    pairs = [(text, hear(spoken(text, voice)).text) for text, voice in product(REQUESTS, VOICES)]
    errors, words = np.sum([word_errors(*pair) for pair in pairs], axis=0)
    assert np.mean([is_right(*pair) for pair in pairs]) >= 2 / 3
    assert errors / words <= 0.12


def test_a_repeated_word_is_never_lost_and_mostly_counted_right(hear):
    texts = [
        (count, hear(spoken(" ".join([word] * count), voice)).text)
        for (word, count), voice in product(REPEATS, VOICES)
    ]
    assert all(text for _, text in texts)
    assert np.mean([longest_run(text) == count for count, text in texts]) >= 0.75
    assert all(longest_run(text) <= count + 1 for count, text in texts)


def test_confidence_falls_with_the_share_right(hear):
    rng, shares, confidences = np.random.default_rng(0), [], []
    for noise in 0.0, 1.0:
        takes = [(text, spoken(text, voice)) for text, voice in product(REQUESTS, VOICES[:3])]
        heard = [(text, hear(mix(s, rng.normal(0, noise * s.std(), len(s))))) for text, s in takes]
        shares.append(np.mean([is_right(text, each.text) for text, each in heard]))
        confidences.append(np.mean([each.confidence or 0 for _, each in heard]))
    assert shares[0] > shares[1] + 0.2
    assert confidences == pytest.approx(shares, abs=0.2)


def test_noise_mostly_has_no_words_and_no_confidence(hear):
    rng, t = np.random.default_rng(0), np.arange(RATE) / RATE
    hisses = [rng.normal(0, 1000, RATE) * np.sin(np.pi * beats * t) ** 2 for beats in range(1, 6)]
    beeps = [3000 * np.sin(hertz * t) * (t % 0.25 < 0.15) for hertz in range(2000, 12_000, 2000)]
    heard = [hear(recording(0.2, mix(sound), 0.16)) for sound in hisses + beeps]
    assert sum((each.text, each.confidence) == ("", None) for each in heard) >= 8


def test_only_tiny_gives_states():
    for name, gives_states in ("moonshine", True), ("moonshine_base", False):
        stream = load_recognizer(name).stream()
        stream.feed(spoken(REQUESTS[0]))
        assert (stream.peek().states is not None) == gives_states


@pytest.mark.parametrize(
    ("said", "written", "corrected"),
    [
        ("zero zero zero zero", "0" * 27, "0000"),
        ("six six six six six", "Six, six, six, six.", "Six, six, six, six, six."),
        ("the code is two two two two", "The code is 22222.", "The code is 2222."),
        ("come on, come on, come on", "Come on" + ", come on" * 11, "Come on, come on, come on"),
    ],
)
def test_a_wrong_count_is_corrected_from_the_audio(said, written, corrected):
    assert recounted(written, spoken(said)) == corrected


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("ten thousand", "10000"),
        ("one million", "1,000,000"),
        ("eleven eleven", "1111"),
        ("two hundred twenty two", "222"),
        ("triple five", "555"),
        ("five five five five one one one", "5555-111"),
    ],
)
def test_a_number_with_equal_digits_stays(said, written):
    assert recounted(written, spoken(said)) == written
