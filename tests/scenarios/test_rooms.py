"""Noise, other voices, and the assistant's own."""

import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.controls import Listen, Speaking, Spoken
from examples.rig.speech import mix, silence
from tests.scenarios import sounds
from tests.scenarios.stage import (
    ASSISTANT,
    SCRIPTED,
    answers,
    committed,
    kinds,
    only,
    play,
    respond_time,
    say,
    scene,
    seconds,
)

REPLY = "Certainly, everything downstairs will be switched off right away, sleep well."
SPEECH_LEVEL = 2000


def echo(start_s, decibels=0):
    return np.concatenate([silence(start_s), say(REPLY, ASSISTANT) * 10 ** (decibels / 20)])


@pytest.mark.parametrize("recognizer", ["moonshine", "none"])
@pytest.mark.parametrize("kind", [*sounds.HOUSEHOLD, sounds.music])
def test_noise_alone_is_never_answered(kind, recognizer):
    for level in (30, 600, 8000):
        audio = mix(scene(20), sounds.noise(kind, 20 * RATE) * level)
        assert "respond" not in kinds(play(audio, recognizer=recognizer))


@pytest.mark.parametrize("kind", sounds.HOUSEHOLD)
def test_a_command_in_noise_is_answered_and_the_turn_ends(kind):
    speech = scene(2, "open the garage door.", 6)
    events = play(mix(speech, sounds.noise(kind, len(speech)) * SPEECH_LEVEL / 10**0.5))
    (commit,) = only("commit", events)
    assert commit.text
    assert (commit.start, commit.end) == pytest.approx((2, seconds(speech) - 6), abs=0.3)


def test_talk_that_never_pauses_ends_at_the_limit():
    radio = np.tile(say("and the weather stays mild while the markets keep falling,"), 40)
    commits = only("commit", events := play(mix(radio[: 100 * RATE]), recognizer="none"))
    assert [respond.reason for respond in only("respond", events)] == ["limit", "limit", "end"]
    assert [each.t for each in only("respond", events)] == pytest.approx([45, 90, 100], abs=0.3)
    assert [commit.t for commit in commits] == pytest.approx([46, 91, 100], abs=0.3)


@pytest.mark.parametrize("text", [REPLY, None], ids=["with text", "without"])
@pytest.mark.parametrize("decibels", [0, -10, -25])
def test_the_reply_is_no_turn_but_a_yes_right_after_it_is(text, decibels):
    reply = echo(1.05, decibels)
    end_s = len(reply) / RATE
    audio = mix(reply, scene(end_s + 0.1, "yes.", 4))
    events = play(audio, (1, Speaking(text)), (end_s - 0.3, Spoken()))
    assert answers(events) == ["speech", "respond", "commit"]
    assert committed(events) == ["yes"]


@pytest.mark.parametrize("text", [REPLY, None], ids=["with text", "without"])
def test_the_reply_does_not_restore_the_turn_that_it_answers(text):
    reply_s = respond_time(0.5, "open the garage door.") + 0.1
    reply = echo(reply_s + 0.05, -10)
    audio = mix(scene(0.5, "open the garage door.", 9), reply)
    events = play(audio, (reply_s, Speaking(text)), (len(reply) / RATE - 0.3, Spoken()))
    assert answers(events) == ["speech", "respond", "commit"]


@pytest.mark.parametrize("decibels", [0, -20])
def test_a_reply_alone_casts_no_doubt_on_a_commit(decibels):
    reply_s = respond_time(0.5, "open the garage door.") + 0.1
    audio = mix(scene(0.5, "open the garage door.", 9), echo(reply_s, decibels))
    (commit,) = only("commit", play(audio, (reply_s, Speaking(REPLY))))
    assert not commit.ignored_speech


def test_a_commit_says_when_speech_was_lost_under_a_loud_echo():
    reply_s = respond_time(0.5, "turn off the lights.") + 0.05
    more = scene(reply_s + 0.05, "but not in the hallway.", 9)
    audio = mix(scene(0.5, "turn off the lights.", 9), more, echo(reply_s, 0))
    commit = only("commit", play(audio, (reply_s, Speaking(REPLY))))[0]
    assert commit.ignored_speech or commit.end > reply_s + 1


QUESTION = "Shall I lock the back door for you now?"
REQUEST = (0.5, "close the window.")


def asked(text, at_s, decibels=0):
    return scene(at_s, say(text, ASSISTANT) * 10 ** (decibels / 20))


@pytest.mark.parametrize("recognizer", SCRIPTED)
@pytest.mark.parametrize("decibels", [5, 0, -15])
def test_an_answer_just_after_the_reply_keeps_its_first_word(decibels, recognizer):
    reply = asked(QUESTION, 4.05, decibels)
    answer = scene(seconds(reply) + 0.1, "don't lock the back door.", 4)
    controls = (4, Speaking(QUESTION)), (seconds(reply), Spoken())
    events = play(mix(scene(*REQUEST), reply, answer), *controls, recognizer=recognizer)
    assert committed(events) == ["close the window", "don t lock the back door"]
    assert not any(commit.ignored_speech for commit in only("commit", events))


@pytest.mark.parametrize(
    ("text", "delay_s", "lag_s"),
    [
        ("15 minutes and 30 seconds left.", 0.5, 0),
        (QUESTION, 3, 0),
        (QUESTION, 0.8, 0.8),
        (QUESTION, 0, 0.8),
    ],
    ids=["numeral", "late", "lagging", "early spoken"],
)
@pytest.mark.parametrize("decibels", [0, -12])
def test_an_awkward_reply_is_no_turn(text, delay_s, lag_s, decibels):
    reply = asked(text, 4 + delay_s, decibels)
    controls = (4, Speaking(text)), (seconds(reply) - lag_s, Spoken())
    assert len(committed(play(mix(scene(*REQUEST, 12), reply), *controls))) == 1


@pytest.mark.parametrize("preroll_s", [0, 0.5])
def test_a_listen_that_comes_before_the_reply_has_died_away_hears_only_the_answer(preroll_s):
    reply = asked(QUESTION, 1.5)
    spoken_s = seconds(reply) - 0.5
    controls = (1, Speaking(QUESTION)), (spoken_s, Spoken()), (spoken_s, Listen(preroll=preroll_s))
    audio = mix(reply, scene(seconds(reply) + 0.4, "leave it open.", 4))
    events = play(audio, *controls, recognizer="scripted moonshine", mode="on_request")
    assert committed(events) == ["leave it open"]


def test_a_reply_goes_on_after_a_gap():
    first = asked("One moment, I am checking.", 4.05)
    second = asked(QUESTION, seconds(first) + 3)
    controls = (4, Speaking(f"One moment, I am checking. {QUESTION}")), (seconds(second), Spoken())
    assert len(committed(play(mix(scene(*REQUEST, 14), first, second), *controls))) == 1


@pytest.mark.parametrize("recognizer", SCRIPTED)
def test_a_reply_during_a_hold_is_no_part_of_the_turn(recognizer):
    reply_s = seconds(0.5, "remind me to,") + 0.4
    reply = asked(QUESTION, reply_s + 0.05)
    controls = (reply_s, Speaking(QUESTION)), (seconds(reply), Spoken())
    events = play(mix(scene(0.5, "remind me to,", 8), reply), *controls, recognizer=recognizer)
    assert committed(events) == ["remind me to"]


@pytest.mark.parametrize("decibels", [-25, -40])
def test_what_a_cancelling_device_leaves_of_the_reply_is_no_turn(decibels):
    reply = asked(QUESTION, 4.3, decibels)
    controls = (4, Speaking(QUESTION)), (seconds(reply), Spoken())
    events = play(mix(scene(*REQUEST, 9), reply), *controls, echo_cancelled=True)
    assert answers(events) == ["speech", "respond", "commit"]


@pytest.mark.parametrize(
    ("said", "act", "ending"),
    [
        ("yeah.", "statement", "cancel"),
        ("okay.", "statement", "cancel"),
        ("stop.", "statement", "commit"),
        ("yeah.", "yes_no_question", "commit"),
    ],
)
def test_agreeing_with_a_statement_lets_it_go_on(said, act, ending):
    last = play(scene(2, said, 4), (1, Speaking(REPLY, act)), echo_cancelled=True)[-1]
    assert last.event_type == ending
    assert ending == "commit" or (last.reason, last.t < seconds(2, said, 0.5)) == (
        "backchannel",
        True,
    )


def test_with_echo_cancellation_the_user_can_talk_over_the_reply():
    events = play(scene(2, "that's enough.", 3), (1, Speaking(REPLY)), echo_cancelled=True)
    assert events[0].event_type == "speech"
    assert events[0].t <= 2.3


def test_a_cough_does_not_stop_the_reply():
    audio = scene(2, sounds.cough() * 2 * SPEECH_LEVEL, 3)
    assert play(audio, (1, Speaking(REPLY)), echo_cancelled=True) == []


@pytest.mark.parametrize("text", [REPLY, None], ids=["with text", "without"])
@pytest.mark.parametrize("decibels", [-10, -100], ids=["leaking", "inaudible"])
@pytest.mark.parametrize("recognizer", SCRIPTED)
def test_an_afterthought_is_restored_over_the_reply(text, decibels, recognizer):
    end_s = seconds(0.5, "turn off the lights.")
    speech = scene(0.5, "turn off the lights.", 0.7, "in the hallway.", 8)
    reply = echo(end_s + 0.42, decibels)
    controls = (end_s + 0.4, Speaking(text)), (len(reply) / RATE, Spoken())
    quick = {"patience": 0.1}  # so that the reply is in time
    events = play(mix(speech, reply), *controls, recognizer=recognizer, **quick)
    assert kinds(events)[:4] == ["speech", "respond", "speech", "restore"]
    assert committed(events) == ["turn off the lights in the hallway"]


def test_a_reply_that_never_ends_does_not_leave_it_deaf():
    audio = mix(echo(1.05)[: 3 * RATE], scene(7, "open the garage door.", 4))
    assert committed(play(audio, (1, Speaking()))) == ["open the garage door"]


@pytest.mark.parametrize("late_s", [0.55, 0.8, 1.9], ids=["onset", "speech", "pause"])
@pytest.mark.parametrize("recognizer", SCRIPTED)
def test_a_late_speaking_never_closes_an_open_turn(late_s, recognizer):
    audio = scene(0.5, "tell me about the,", 0.7, "weather today.", 4)
    late = Speaking(REPLY, turn=0, revision=1)
    assert committed(play(audio, (late_s + 0.1, late), recognizer=recognizer)) == [
        "tell me about the weather today"
    ]
