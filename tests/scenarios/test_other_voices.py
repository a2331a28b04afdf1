"""A television and a second person stay out of a turn, and a lone user loses nothing."""

from functools import partial

import numpy as np
import pytest
from scipy import signal

from edgeturn import Config, Engine
from edgeturn.audio import RATE
from edgeturn.config import VoiceSettings
from edgeturn.controls import Abort, Forget, Listen, Speaking, Spoken
from examples.rig.speech import mix
from tests.scenarios import stage
from tests.scenarios.stage import (
    ASSISTANT,
    answers,
    committed,
    models,
    only,
    say,
    scene,
    seconds,
)

RECOGNIZER = "scripted moonshine"
OTHER = ASSISTANT
REQUEST = "open the garage door"
NEWS = [
    "Heavy rain is expected across the northern counties by early evening,",
    "while the council has postponed its vote on the new harbour bridge,",
    "and farmers warn that this year's barley harvest may come late,",
    "which brings us to the football results from Saturday afternoon.",
]


play = partial(stage.play, recognizer=RECOGNIZER)
respond_time = partial(stage.respond_time, recognizer=RECOGNIZER)


def television(decibels, start_s=0.2):
    return scene(start_s, *(say(line, OTHER) * 10 ** (decibels / 20) for line in NEWS))


def without_the_floor(audio):
    engine = Engine(Config(voices=VoiceSettings(one_per_turn=False)), models(RECOGNIZER))
    return engine.feed(audio) + engine.finish()


OVERLAPS = pytest.mark.xfail(
    strict=True, reason='the talk\'s "while" begins under the last word, and is kept'
)


@pytest.mark.parametrize("mode", ["always", "on_request"])
@pytest.mark.parametrize("decibels", [pytest.param(-10, marks=OVERLAPS), -15, -25])
def test_a_request_over_talk_is_answered_as_in_quiet(decibels, mode):
    audio = mix(scene(3, f"{REQUEST}.", 4), television(decibels))
    events = play(audio, (2.6, Listen()), mode=mode)
    assert committed(events) == [REQUEST]
    assert only("respond", events)[-1].t <= respond_time(3, f"{REQUEST}.") + 0.3


def test_with_the_setting_off_the_talk_joins_the_turn():
    audio = mix(scene(3, f"{REQUEST}.", 4), television(-15))
    assert "football" in committed(without_the_floor(audio))[-1]


def test_talk_that_begins_during_the_request_does_not_hold_it_open():
    events = play(mix(scene(0.5, f"{REQUEST}.", 4), television(-15, start_s=1.2)))
    assert committed(events) == [REQUEST]
    assert only("respond", events)[-1].t <= seconds(0.5, f"{REQUEST}.") + 1.5


def test_a_pause_that_the_talk_fills_is_still_held():
    audio = mix(scene(3, "turn on the", 1.2, "kitchen light.", 4), television(-15))
    assert committed(play(audio, recognizer="scripted")) == ["turn on the kitchen light"]


def test_the_next_request_over_the_same_talk_is_heard():
    audio = mix(scene(3, f"{REQUEST}.", 4, "close the window.", 4), television(-15))
    assert committed(play(audio)) == [REQUEST, "close the window"]


def test_after_a_wake_word_the_talk_opens_no_turn():
    audio = mix(scene(3, "Hey Jarvis.", 3, f"{REQUEST}.", 4), television(-15))
    events = play(audio, (seconds(3, "Hey Jarvis.") + 0.1, Listen()), mode="on_request")
    assert committed(events) == [REQUEST]
    assert events[0].t > seconds(3, "Hey Jarvis.", 3)


def test_once_the_talk_has_stopped_a_soft_voice_is_heard_again():
    talk = television(-15)[: 6 * RATE]
    soft = say("close the window.", OTHER) * 10 ** (-15 / 20)
    audio = mix(scene(3, f"{REQUEST}.", 6, soft, 4), talk)
    assert committed(play(audio)) == [REQUEST, "close the window"]


def test_chunk_size_changes_nothing_over_talk():
    audio = mix(scene(3, f"{REQUEST}.", 4), television(-12))[: 9 * RATE]
    whole, pieces = Engine(models=models("none")), Engine(models=models("none"))
    events = [event for piece in np.array_split(audio, 777) for event in pieces.feed(piece)]
    assert only("commit", events)
    assert events == whole.feed(audio)


@pytest.mark.parametrize("pause_s", [0.45, 0.8])
def test_a_second_speaker_in_the_window_has_a_turn_of_their_own(pause_s):
    audio = scene(0.5, "turn off the lights.", pause_s, say("have you seen my keys?", OTHER), 4)
    assert len(committed(without_the_floor(audio))) == 1
    events = play(audio)
    assert committed(events) == ["turn off the lights", "have you seen my keys"]
    assert "restore" not in answers(events)


def test_on_request_a_second_speaker_is_not_heard():
    audio = scene(0.5, "turn off the lights.", 0.8, say("have you seen my keys?", OTHER), 4)
    assert committed(play(audio, (0.1, Listen()), mode="on_request")) == ["turn off the lights"]


def turning_away(sound, later):
    return np.where(later, signal.lfilter(*signal.butter(1, 1500, fs=RATE), sound) / 3, sound)


def trailing_off(sound, later):
    return sound * 10 ** (-np.cumsum(later) / later.sum())


def raising_the_voice(sound, later):
    return sound * np.where(later, 2, 0.4)


@pytest.mark.parametrize("voice", ["en_GB-cori-high", OTHER])
@pytest.mark.parametrize("change", [turning_away, trailing_off, raising_the_voice])
def test_a_lone_user_loses_nothing(change, voice):
    sound = say("remind me to water the plants when I get home from work tomorrow.", voice)
    audio = scene(0.5, change(sound, np.arange(len(sound)) > len(sound) // 2), 4)
    events = play(audio)
    assert len(only("commit", events)) == 1
    assert events == without_the_floor(audio)


@pytest.mark.parametrize("seed", range(12))
def test_the_invariants_hold_among_any_voices_levels_and_commands(seed):
    rng = np.random.default_rng(seed)
    sounds = [say(line, OTHER) for line in NEWS] + [say(f"{REQUEST}."), say("stop.")] * 2
    tracks = [
        scene(rng.uniform(0, 14), sounds[at] * 10 ** (rng.choice([0, 0, -9, -15, -25]) / 20), 1)
        for at in rng.integers(len(sounds), size=12)
    ]
    commands = Listen(), Listen(preroll=2), Listen(), Abort(), Speaking(), Spoken(), Forget("ada")
    controls = [(t, commands[rng.integers(7)]) for t in np.sort(rng.uniform(0, 14, 6))]
    settings = {"mode": rng.choice(["always", "on_request"]), "max_turn_s": rng.choice([4, 45])}
    events = play(mix(*tracks), (0, Listen()), *controls, recognizer="none", **settings)
    assert events
    assert all(len(commit.audio) for commit in only("commit", events))
