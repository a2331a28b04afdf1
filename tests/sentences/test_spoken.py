"""Spoken commands, through Moonshine's search and the engine."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edgeturn import Config, Engine
from edgeturn.audio import RATE
from edgeturn.controls import Listen
from edgeturn.events import Match
from edgeturn.recognizers import load_recognizer
from edgeturn.recognizers.base import Completeness
from edgeturn.recognizers.moonshine_network import END
from edgeturn.recognizers.moonshine_tree import Tree
from edgeturn.sentences import KnownSentences
from edgeturn.sentences.weighing import CLEAR, SURE
from examples.rig.speech import mix
from models.training.commands import HOME
from tests.scenarios.stage import answers, models, only, scene, seconds


@cache
def at_home():
    return KnownSentences.load(Config(sentences=(HOME,)), "en")


def events_of(audio, *controls):
    engine = Engine(models=replace(models(), sentences=at_home()))
    events = [event for control in controls for event in engine.control(control)]
    return events + engine.feed(audio) + engine.finish()


def heard(audio, known=None, recognizer=None):
    recognizer = recognizer or models().recognizer
    stream = known.stream(recognizer) if known else recognizer.stream()
    stream.feed(audio)
    return stream.finish()


def test_a_sentence_that_cannot_go_on_is_answered_at_once_with_its_match():
    said = (0.3, "Unlock the back door.")
    events = events_of(scene(*said, 3))
    (respond,), (commit,) = only("respond", events), only("commit", events)
    assert respond.t - seconds(*said) <= 0.35
    assert commit.t - seconds(*said) <= 1.4
    assert commit.text == "unlock the back door"
    assert commit.match == Match("Unlock", {"door": "back door"})
    assert commit.confidence >= SURE * CLEAR


def test_the_start_of_a_sentence_is_held_though_it_sounds_whole():
    events = events_of(scene(0.3, "Set a timer.", 1.3, "For ten minutes.", 3))
    assert answers(events) == ["speech", "respond", "commit"]
    assert only("commit", events)[0].match == Match("Timer", {"minutes": 10})


def test_a_corrected_request_is_not_forced_into_its_first_sentence():
    events = events_of(scene(0.3, "Open the side gate.", 0.7, "No, sorry, the main gate.", 4))
    (commit,) = only("commit", events)
    assert "main gate" in commit.text
    assert commit.match is None


def test_an_expected_answer_is_matched():
    listen = Listen(expect=("yes", "no", "the (main|side) one"))
    (commit,) = only("commit", events_of(scene(0.3, "The side one.", 3), listen))
    assert (commit.text, commit.match) == ("the side one", Match("Answer", {}))


@pytest.mark.parametrize(
    "said",
    [
        "Don't unlock the front door.",
        "Turn on the garden lights.",
        "Set a timer for two hours.",
        "Set the office brightness to sixteen percent.",
        "How tall is the tower?",
    ],
)
def test_other_speech_keeps_the_free_text(said):
    audio = scene(0.2, said, 0.16)
    guided = heard(audio, at_home())
    assert (guided.text, guided.match) == (heard(audio).text, None)


def test_the_search_mends_what_noise_does_to_the_free_text():
    commands = ["lock the back door", "open the blinds", "turn on the heater", "next track"]
    free_right = guided_right = 0
    for seed, command in enumerate(commands * 3):
        clean = scene(0.2, f"{command}.", 0.16)
        audio = mix(clean, np.random.default_rng(seed).normal(0, 900, len(clean)))
        free, guided = heard(audio), heard(audio, at_home())
        assert guided.text == command or not guided.match
        assert guided.score == free.score
        assert np.array_equal(guided.states.last_word, free.states.last_word)
        free_right += free.text.lower().strip(".") == command
        guided_right += guided.text == command
    assert guided_right >= free_right + len(commands)


@pytest.mark.parametrize(
    "templates", [("turn on the heater", "turn off the heater"), ("turn (on|off) the heater",)]
)
def test_between_a_close_pair_there_is_no_match_and_little_confidence(templates):
    """One is faded into the other, so somewhere on the way it cannot be told which."""
    known = KnownSentences.load(Config(), "en").expecting(templates)
    on, off = (scene(0.2, f"Turn {word} the heater.", 0.16) for word in ("on", "off"))
    low, high = 0.0, 1.0
    assert heard(on, known).match and heard(off, known).match
    for _ in range(10):
        share = (low + high) / 2
        between = heard(mix(on * (1 - share), off * share), known)
        low, high = (low, share) if " off " in between.text else (share, high)
    assert between.match is None
    assert between.confidence < 0.7


def test_a_long_sentence_with_pauses_is_searched_whole_at_each():
    parts = ["Could you open the side gate,", "and then close the garage door,", "and the blinds,"]
    parts += ["and turn off the heater in the hallway."]
    known = KnownSentences.load(Config(), "en").expecting((" ".join(parts),))
    stream, seen, length = known.stream(models().recognizer), [], 0
    for part in parts:
        stream.feed(piece := scene(0.2, part, 0.16))
        length += len(piece)
        seen.append(stream.peek().completeness)
    assert length > 6 * RATE
    assert seen == [Completeness.PARTIAL] * 3 + [Completeness.FINAL]


def test_base_is_searched_too():
    transcript = heard(
        scene(0.2, "Close the blinds.", 0.16), at_home(), load_recognizer("moonshine_base")
    )
    assert transcript.match == Match("Close", {"cover": "blinds"})


def test_texts_that_share_a_call_score_as_they_do_alone():
    recognizer = models().recognizer
    stream = recognizer.stream()
    stream.feed(scene(0.2, "Close the blinds.", 0.16))
    trunk = stream.read_whole()
    _, rows = Tree(recognizer.network, trunk).grow(list(enumerate(trunk.tokens))[::-1])
    assert rows.argmax(axis=1).tolist()[::-1] == [*trunk.tokens[1:], END]
    for together, alone in zip(rows[::-1], trunk.rows[1:], strict=True):
        assert np.abs(np.exp(together) - np.exp(alone)).max() < 0.1
