"""Turns that open with a wake word, on the real models."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from edgeturn import Config, Engine
from edgeturn.audio import RATE
from edgeturn.config import WakeWordSettings
from edgeturn.controls import Listen, Mute, Speaking, Spoken, Unmute
from edgeturn.sentences import KnownSentences
from edgeturn.wake.models import load_wake_words
from examples.rig.speech import mix, silence
from tests.scenarios.stage import (
    ASSISTANT,
    answers,
    committed,
    kinds,
    models,
    only,
    say,
    scene,
    seconds,
)
from tests.turns.invariants import check_invariants

WAKE, LIGHT, TIME = "Hey Jarvis,", "Turn off the lights.", "What time is it?"
TALK = "We could go to the market tomorrow."
FORECAST = "Tomorrow will be dry and mild, with a light wind from the west, and clouds by night."


@cache
def wake_words(names, recognizer):
    settings = WakeWordSettings(tuple(map(Path, names)))
    return Config(wake_word=settings), load_wake_words(
        settings, models("none" if recognizer == "none" else "moonshine").recognizer
    )


def listener(*names, recognizer="moonshine"):
    config, loaded = wake_words(names or ("hey_jarvis",), recognizer)
    return Engine(config, replace(models(recognizer), wake_words=loaded))


def play(audio, *controls, engine=None, chunk=None):
    engine, events, position = engine or listener(), [], 0
    for t, control in controls:
        events += engine.feed(audio[position : round(t * RATE)]) + engine.control(control)
        position = round(t * RATE)
    for at in range(position, len(audio), chunk or len(audio)):
        events += engine.feed(audio[at : at + (chunk or len(audio))])
    events += engine.finish()
    check_invariants(events)
    return events


@pytest.mark.parametrize("pause_s", [0.15, 0.5, 3.0])
def test_only_the_request_after_the_wake_word_is_a_turn(pause_s):
    audio = scene(1, TALK, 0.8, WAKE, pause_s, LIGHT, 3, TALK, 2)
    events = play(audio, engine=listener(recognizer="scripted moonshine"))
    assert answers(events) == ["wake", "speech", "respond", "commit"]
    assert (events[0].word, committed(events)) == ("Hey Jarvis", ["turn off the lights"])


@pytest.mark.parametrize("word", ["Hey Jarvis", "Alexa"])
@pytest.mark.parametrize("asked", ["stop", "don't open the gate", "unlock the door"])
def test_a_request_in_the_same_breath_keeps_its_first_word_and_gains_none(word, asked):
    events = play(scene(2, f"{word} {asked}.", 4), engine=listener("alexa", "hey_jarvis"))
    assert [each.word for each in only("wake", events)] == [word]
    assert committed(events) == [asked.replace("'", " ")]


def test_known_sentences_are_searched_in_what_follows_it(tmp_path):
    (tmp_path / "a.txt").write_text("(lock|unlock) the door\n")
    woken, unnamed = listener(), Engine(models=models())
    commits = []
    for engine, text in (woken, "Hey Jarvis unlock the door."), (unnamed, "Unlock the door."):
        engine.know(KnownSentences.load(Config(sentences=(tmp_path / "a.txt",)), "en"))
        commits += only("commit", play(scene(2, text, 4), engine=engine))
    assert [each.text for each in commits] == ["unlock the door"] * 2  # as the template has it
    assert commits[0].confidence >= commits[1].confidence


@pytest.mark.parametrize("recognizer", ["moonshine", "none"])
def test_the_wake_word_alone_times_out(recognizer):
    events = play(scene(1, WAKE, 10), engine=listener(recognizer=recognizer))
    assert (kinds(events), events[-1].reason) == (["wake", "cancel"], "timeout")


def test_said_twice_it_is_still_no_part_of_the_text():
    events = play(scene(1, WAKE, 2, WAKE, 0.5, LIGHT, 4))
    assert (len(only("wake", events)), len(only("respond", events))) == (2, 1)
    assert committed(events) == ["turn off the lights"]


@pytest.mark.parametrize("interval_s", [0.4, 0.9, 2.5])
def test_said_after_a_request_it_starts_the_next_turn(interval_s):
    audio = scene(1, WAKE, 0.4, LIGHT, interval_s, WAKE, 0.4, TIME, 4)
    events = play(audio, engine=listener(recognizer="scripted moonshine"))
    assert committed(events) == ["turn off the lights", "what time is it"]


def test_said_after_half_a_request_it_starts_over():
    events = play(scene(1, WAKE, 0.4, "turn on the,", 0.8, WAKE, 0.4, TIME, 4))
    assert committed(events) == ["what time is it"]


def test_mentioned_within_a_request_it_stays_in_the_text():
    audio = scene(1, WAKE, 0.4, "Remind me on Friday to buy a new Alexa.", 4)
    (text,) = committed(play(audio, engine=listener("alexa", "hey_jarvis")))
    assert text == "remind me on friday to buy a new alexa"


def test_a_listen_needs_no_wake_word_but_may_get_one():
    for opening in (), (WAKE, 0.4):
        assert committed(play(scene(1, *opening, TIME, 4), (0.5, Listen()))) == ["what time is it"]


def test_a_listen_that_is_held_open_stays_so():
    events = play(scene(1, WAKE, 0.4, TIME, 3), (0.5, Listen(until_end=True)))
    assert [(each.text, each.reason) for each in only("respond", events)] == [(TIME, "end")]


def test_what_an_earlier_listen_expected_does_not_apply():
    listen = Listen(timeout=0.5, expect=("what time is it",))
    (commit,) = only("commit", play(scene(2, WAKE, 0.4, TIME, 3), (0.1, listen)))
    assert (commit.text, commit.match) == (TIME, None)


def test_it_stops_a_reply_whose_last_words_stay_out_of_the_turn():
    stopped_s = seconds(2.5, WAKE, 0.4)
    reply = np.concatenate([silence(0.5), say(FORECAST, ASSISTANT)])[: round(stopped_s * RATE)]
    audio = mix(scene(2.5, WAKE, 1.0, LIGHT, 4), reply / 10)
    events = play(audio, (0.5, Speaking(FORECAST)), (stopped_s, Spoken()))
    assert only("wake", events)[0].t < stopped_s
    assert committed(events) == ["turn off the lights"]


def test_a_reply_that_says_the_wake_word_does_not_wake_it():
    audio, text = scene(1, WAKE, 0.3, "is my name.", 3), "Hey Jarvis is my name."
    assert only("wake", play(audio))
    assert not play(audio, (0.9, Speaking(text)))


def test_nothing_wakes_a_muted_device_even_across_the_mute():
    audio = scene(1, WAKE, 0.4, LIGHT, 3)
    assert not play(audio, (0.2, Mute()))
    assert not play(audio, (seconds(1, WAKE) - 0.35, Mute()), (seconds(1, WAKE), Unmute()))


def test_a_recording_that_stops_right_after_the_request_loses_none_of_it():
    assert committed(play(scene(2, "Hey Jarvis stop."))) == ["stop"]


def test_the_size_of_the_pieces_changes_nothing():
    audio = scene(1, "Hey Jarvis what time is it?", 3)
    assert play(audio, chunk=333) == play(audio) != []


def test_without_a_wake_word_none_of_it_is_imported():
    program = "import sys, edgeturn; edgeturn.Engine(); print([*sys.modules])"
    imported = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True
    ).stdout
    assert "edgeturn.turns.engine" in imported
    assert "wak" not in imported
