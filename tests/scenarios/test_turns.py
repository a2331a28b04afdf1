"""What people say to assistants, and how they pause."""

import numpy as np
import pytest

from edgeturn.controls import Listen
from edgeturn.users.store import ProfileStore
from examples.rig.speech import mix
from models.training.rooms import whispered
from tests.scenarios.stage import (
    SCRIPTED,
    answers,
    committed,
    kinds,
    only,
    play,
    say,
    scene,
    seconds,
)


def test_a_pause_in_mid_phrase_is_held():
    events = play(scene(0.5, "turn on the", 1.2, "kitchen light.", 4))
    assert kinds(events) == ["speech", "hold", "respond", "commit"]
    assert committed(events) == ["turn on the kitchen light"]


@pytest.mark.parametrize("recognizer", SCRIPTED)
def test_a_long_block_does_not_split_the_request(recognizer):
    events = play(scene(0.5, "play,", 1.8, "Yellow Submarine.", 5), recognizer=recognizer)
    assert committed(events) == ["play yellow submarine"]


@pytest.mark.parametrize("recognizer", [*SCRIPTED, "none"])
def test_an_afterthought_restores_the_turn(recognizer):
    audio = scene(0.5, "turn off the lights.", 0.7, "in the hallway.", 4)
    events = play(audio, recognizer=recognizer)
    assert len(only("restore", events)) == len(only("respond", events)) - 1
    assert committed(events) == [
        "" if recognizer == "none" else "turn off the lights in the hallway"
    ]


def test_two_requests_are_two_turns():
    events = play(scene(0.5, "what time is it?", 1.5, "turn on the fan.", 4))
    assert committed(events) == ["what time is it", "turn on the fan"]


@pytest.mark.parametrize("lead_s", [0, 1])
@pytest.mark.parametrize("word", ["stop", "yes"])
def test_one_short_word_is_answered_within_600_ms(word, lead_s):
    events = play(scene(lead_s, f"{word}.", 4))
    assert committed(events) == [word]
    assert only("respond", events)[0].t <= seconds(lead_s, f"{word}.") + 0.6


@pytest.mark.parametrize(
    "groups",
    [
        ("four one five,", "eight two six,", "nine three seven two."),
        ("it's spelled K, O, W,", "A, L,", "S, K, I."),
    ],
)
def test_a_number_or_a_name_in_groups_is_one_turn(groups):
    audio = scene(0.5, groups[0], 0.9, groups[1], 0.9, groups[2], 5)
    (commit,) = only("commit", play(audio))
    assert commit.start < 0.7
    assert commit.end > seconds(audio) - 5.3


SLOW_REQUESTS = [
    ("close the blinds.", "in the study."),
    ("set an alarm.", "for seven."),
    ("add some milk.", "to my list."),
    ("read me the news.", "from this morning."),
    ("start the dishwasher.", "at noon."),
]


def cut_offs_of_a_slow_user(turns, profiles):
    pauses_s = np.linspace(1, 1.5, turns)
    counts = []
    for number, pause_s in enumerate(pauses_s):
        before, after = SLOW_REQUESTS[number % len(SLOW_REQUESTS)]
        events = play(scene(0.5, before, pause_s, after, 8), profiles=profiles, user="slow")
        counts.append(len(only("respond", events)) - 1)
    return sum(counts)


def test_a_slow_user_is_learned_and_slows_nobody_else(tmp_path):
    request = scene(0.5, "open the garage door.", 4)
    unadapted = cut_offs_of_a_slow_user(10, None)
    with ProfileStore(tmp_path) as profiles:
        cut_offs_of_a_slow_user(20, profiles)
    with ProfileStore(tmp_path) as restarted:
        assert unadapted >= 4
        assert cut_offs_of_a_slow_user(10, restarted) <= unadapted / 2
        assert play(request, profiles=restarted) == play(request)


@pytest.mark.parametrize("mode", ["always", "on_request"])
def test_listen_waits_through_silence(mode):
    events = play(scene(4, "open the garage door.", 4), (1, Listen()), mode=mode)
    assert [respond.text for respond in only("respond", events)] == ["Open the garage door."]


@pytest.mark.parametrize("mode", ["always", "on_request"])
def test_listen_with_no_command_is_cancelled_at_the_timeout(mode):
    (cancel,) = play(scene(8), (1, Listen(timeout=5)), mode=mode)
    assert (cancel.event_type, cancel.reason, cancel.t) == ("cancel", "timeout", 6)


@pytest.mark.parametrize(
    ("gain", "offset"), [(0.02, 0), (25, 0), (1, 6000)], ids=["quiet", "clipping", "offset"]
)
@pytest.mark.parametrize("recognizer", SCRIPTED)
def test_a_poor_microphone_gives_the_same_turns(gain, offset, recognizer):
    audio = scene(0.5, "tell me about the,", 0.6, "weather today.", 4, "close the window.", 4)
    clean, poor = (
        play(each, recognizer=recognizer) for each in (audio, mix(audio * float(gain) + offset))
    )
    assert committed(poor) == ["tell me about the weather today", "close the window"]
    ends_s = [[commit.end for commit in only("commit", events)] for events in (clean, poor)]
    assert ends_s[1] == pytest.approx(ends_s[0], abs=0.2)


MISHEARD = pytest.mark.xfail(strict=True, reason='Moonshine tiny hears "To rank", which is held')


@pytest.mark.parametrize(
    "text", ["feed the goldfish.", pytest.param("who rang?", marks=MISHEARD), "switch that off."]
)
def test_a_short_whole_request_is_answered_within_600_ms(text):
    (respond,) = only("respond", play(scene(0.5, text, 4)))
    assert respond.t <= seconds(0.5, text) + 0.6


@pytest.mark.parametrize("recognizer", [*SCRIPTED, "none"])
@pytest.mark.parametrize("pause_s", [0.3, 0.8, 1.0])
def test_a_request_is_never_committed_without_its_correction(pause_s, recognizer):
    audio = scene(0.5, "unlock the front door.", pause_s, "No, sorry, the back door.", 4)
    whole = "" if recognizer == "none" else "unlock the front door no sorry the back door"
    assert committed(play(audio, recognizer=recognizer)) == [whole]


@pytest.mark.parametrize("mode", ["always", "on_request"])
@pytest.mark.parametrize("more", ["in the bedroom.", "and the radio."])
def test_what_is_added_to_an_order_after_over_a_second_still_joins(more, mode):
    audio = scene(0.5, "switch off the lamp.", 1.15, more, 4)
    events = play(audio, (0.1, Listen()), recognizer="scripted", mode=mode)
    assert committed(events) == [f"switch off the lamp {more[:-1]}"]


@pytest.mark.parametrize("recognizer", SCRIPTED)
def test_a_correction_that_comes_late_and_in_pieces_still_joins(recognizer):
    audio = scene(0.5, "unlock the front door.", 1.0, "No.", 0.6, "The back door.", 4)
    assert committed(play(audio, recognizer=recognizer)) == [
        "unlock the front door no the back door"
    ]


@pytest.mark.parametrize("recognizer", SCRIPTED)
@pytest.mark.parametrize("text", ["hang on a moment", "let me think"])
def test_an_announced_pause_is_held_and_is_not_learned_as_tempo(text, recognizer):
    audio, profiles = scene(0.5, f"{text}.", 3, "open the garage door.", 4), {}
    events = play(audio, recognizer=recognizer, profiles=profiles)
    assert kinds(events)[:2] == ["speech", "hold"]
    assert answers(events) == ["speech", "respond", "commit"]
    assert committed(events) == [f"{text} open the garage door"]
    assert profiles["default"].log_pause_s.count == 0


@pytest.mark.parametrize("mode", ["always", "on_request"])
def test_brief_pauses_never_split_a_long_turn(mode):
    sentences = ["open the garage door.", 0.3, "what time is it?", 0.3, "play some jazz.", 0.3] * 4
    events = play(scene(0.5, *sentences, 4), (0, Listen()), recognizer="scripted", mode=mode)
    assert committed(events) == [
        " ".join(["open the garage door what time is it play some jazz"] * 4)
    ]


@pytest.mark.parametrize("recognizer", ["moonshine", "none"])
@pytest.mark.parametrize("decibels", [0, -20])
def test_a_whisper_is_answered(decibels, recognizer):
    sound = whispered(say("open the garage door."), np.random.default_rng(0))
    audio = scene(0.5, sound / sound.std() * 2000 * 10 ** (decibels / 20), 4)
    assert answers(play(audio, recognizer=recognizer)) == ["speech", "respond", "commit"]


@pytest.mark.parametrize("recognizer", SCRIPTED)
@pytest.mark.parametrize("preroll_s", [0.45, 2])
@pytest.mark.parametrize("wake_word", ["Alexa.", "Hey Jarvis."])
def test_a_request_after_a_pause_is_heard_without_the_wake_word(wake_word, preroll_s, recognizer):
    audio = scene(1, wake_word, 2, "open the garage door.", 4)
    listen = seconds(1, wake_word) + 0.1, Listen(preroll=preroll_s)
    events = play(audio, listen, recognizer=recognizer, mode="on_request")
    assert committed(events) == ["open the garage door"]


@pytest.mark.parametrize("text", ["stop", "lights off", "open the garage door"])
def test_a_request_that_is_wholly_in_the_preroll_is_kept(text):
    listen = seconds(1, f"{text}.") + 0.3, Listen(preroll=3)
    events = play(scene(1, f"{text}.", 6), listen, recognizer="scripted", mode="on_request")
    assert committed(events) == [text]


def test_a_preroll_never_brings_a_committed_turn_back():
    audio = scene(1, "unlock the front door.", 3.5, "close the window.", 4)
    again = seconds(1, "unlock the front door.", 3), Listen(preroll=5)
    events = play(audio, (0.5, Listen()), again, recognizer="scripted", mode="on_request")
    assert committed(events) == ["unlock the front door", "close the window"]
