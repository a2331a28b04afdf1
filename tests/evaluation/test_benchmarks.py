"""The benchmarks' own arithmetic, on cases whose answer is known."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks import smart_turn
from benchmarks.adaptation import stretched
from benchmarks.conditions import telephone
from benchmarks.decisions import pause_calibration_error, word_error_rate
from benchmarks.playing import Take, models_for_a_turn
from edgeturn import Commit
from edgeturn.audio import RATE
from edgeturn.decision.policy import Verdict
from edgeturn.evaluation.recordings import Recording
from examples.rig.speech import recording

TURN = Recording("own/a", Path(), "ada", ((0.5, 1.0), (1.4, 2.0), (3.0, 4.0)), "call 12 now")


def committed(*commits):
    return Take(
        TURN, [Commit(1, 9, text, 1, "ada", start, end) for text, start, end in commits], {}
    )


def test_a_peer_that_is_always_right_needs_no_timeout_and_one_that_guesses_does():
    right, guessing = (smart_turn.frontier([TURN], {TURN.id: p}) for p in ([0, 0, 1], [0.5] * 3))
    assert (right.wait_for(0), guessing.wait_for(0)) == pytest.approx((0.2, 1.0))


def test_calibration_is_measured_on_the_turns_own_pauses():
    probabilities = {0.3: 0.9, 1.0: 0.25, 2.0: 0.25, 4.0: 0.9, 6.0: 0.1}
    take = Take(TURN, [], {t: Verdict(probability=p) for t, p in probabilities.items()})
    assert pause_calibration_error([take]) == pytest.approx((0.25 + 0.25 + 0.1) / 3)


def test_a_turn_is_whole_with_one_commit_that_covers_it():
    assert committed(("", 0.55, 3.9)).is_whole
    assert not committed(("", 0.5, 2), ("", 3, 4)).is_whole
    assert not committed(("", 1.4, 4)).is_whole
    assert not committed().is_whole


def test_word_errors_ignore_spelling():
    assert word_error_rate([committed(("Call one,", 0.5, 2), ("2 cows now.", 3, 4))]) == 1 / 4


def test_stretching_moves_the_speech_and_its_spans_alike():
    samples = np.random.default_rng(0).integers(-99, 99, 5 * RATE, np.int16)
    slow, sound = stretched(TURN, samples, 2.5)
    assert slow.pauses_s == pytest.approx([1.0, 2.5])
    assert np.array_equal(sound[round(slow.speech[-1][0] * RATE) :], samples[3 * RATE :])


def test_the_telephone_passes_only_its_band():
    def gain(hertz):
        tone = (8000 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE)).astype(np.int16)
        return telephone(TURN, tone).std() / tone.std()

    assert [gain(80), gain(1000), gain(6000)] == pytest.approx([0, 1, 0], abs=0.05)


def test_vosk_like_words_are_bare_and_spoiled():
    speech = recording(0.2, "Open the door, close the window, and tell me what time it is. " * 2)
    heard = {}
    for mode, models in models_for_a_turn(["vosk-like"]).items():
        stream = models.recognizer.stream()
        stream.feed(speech)
        heard[mode] = stream.peek()
    bare = heard["vosk-like"]
    assert (bare.states, bare.score) == (None, 0)
    assert bare.text.islower()
    assert not set(bare.text) & set(",.?")
    assert set(bare.text.split()) - set(heard["moonshine"].text.lower().replace(",", "").split())
