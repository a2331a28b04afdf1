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
from models.training.playback import simulated_room, through
from models.training.talk_scenes import bump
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


def without_the_floor(audio, recognizer=RECOGNIZER):
    engine = Engine(Config(voices=VoiceSettings(one_per_turn=False)), models(recognizer))
    return engine.feed(audio) + engine.finish()


MISHEARD = pytest.mark.xfail(
    strict=True, reason="Moonshine mishears the words with talk under them, so the judge doubts"
)


@pytest.mark.parametrize("mode", ["always", "on_request"])
def test_no_word_of_loud_talk_enters_a_request(mode):
    audio = mix(scene(3, f"{REQUEST}.", 4), television(-10))
    assert committed(play(audio, (2.6, Listen()), mode=mode)) == [REQUEST]


@pytest.mark.parametrize("mode", ["always", "on_request"])
@pytest.mark.parametrize("decibels", [pytest.param(-10, marks=MISHEARD), -15, -25])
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


def with_a_bump(sound, at_s, seed):
    loud = bump(np.random.default_rng(seed)) * sound.std() * 10 ** (16 / 20)
    sound = np.pad(sound, RATE // 2)
    sound[round((0.5 + at_s) * RATE) :][: len(loud)] += loud
    return sound


def shaped(sound, times_s, decibels):
    return sound * 10 ** (np.interp(np.arange(len(sound)) / RATE, times_s, decibels) / 20)


ACCIDENTS = {
    "a bump before": lambda sound, seed: with_a_bump(sound, -0.3, seed),
    "a bump inside": lambda sound, seed: with_a_bump(sound, 0.8 + 0.4 * seed, seed),
    "a loud first syllable": lambda sound, _: shaped(sound, [0.2, 0.22], [6, -10]),
    "a loud syllable": lambda sound, _: shaped(sound, [1.38, 1.4, 1.6, 1.62], [-10, 6, 6, -10]),
    "a soft first word": lambda sound, _: shaped(sound, [0.5, 0.55], [-16, 0]),
    "a soft last word": lambda sound, _: shaped(sound[::-1], [0.55, 0.6], [-16, 0])[::-1],
}


@pytest.mark.parametrize("voice", ["en_GB-cori-high", OTHER])
@pytest.mark.parametrize("accident", ACCIDENTS)
def test_no_loud_or_soft_moment_costs_a_lone_user_any_words_in_any_room(accident, voice):
    sound = say("remind me to water the plants when I get home from work tomorrow.", voice) / 4
    for seed in range(4):
        room = simulated_room(np.random.default_rng(seed))
        audio = scene(0.5, through(room, np.pad(ACCIDENTS[accident](sound, seed), (0, RATE))), 3)
        events = play(audio, recognizer="none")
        assert only("commit", events)
        assert events == without_the_floor(audio, "none")


def test_a_softer_person_is_heard_over_talk_that_a_louder_one_has_shown_up():
    softer = say("close the window.", "en_US-kristin-medium") * 10 ** (-11 / 20)
    audio = mix(scene(3, f"{REQUEST}.", 4, softer, 4), television(-25))
    assert committed(play(audio)) == [REQUEST, "close the window"]


def test_talk_stays_out_for_as_long_as_it_goes_on():
    programme = scene(0.2, *(say(line, OTHER) * 10 ** (-15 / 20) for line in NEWS * 3))
    audio = mix(scene(3, f"{REQUEST}.", 30, "close the window.", 4), programme)
    assert committed(play(audio)) == [REQUEST, "close the window"]


def test_a_second_speaker_who_goes_on_for_long_is_not_joined_to_the_turn():
    long = say(" ".join(NEWS[:2]).replace(",", ""), OTHER)
    first, second = committed(play(scene(0.5, "turn off the lights.", 0.6, long, 4)))
    assert first == "turn off the lights"
    assert second.startswith("heavy rain")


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
