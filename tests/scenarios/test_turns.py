"""What people say to assistants, and how they pause."""

import numpy as np
import pytest

from edgeturn.controls import Listen
from edgeturn.users.store import ProfileStore
from examples.rig.speech import mix
from tests.scenarios.stage import About, answers, committed, kinds, only, play, scene, seconds


def test_t1_a_pause_in_mid_phrase_is_held():
    events = play(scene(0.5, "turn on the", 1.2, "kitchen light.", 4))
    assert kinds(events)[:2] == ["speech", "hold"]
    assert answers(events) == ["speech", "respond", "commit"]
    assert committed(events) == ["turn on the kitchen light"]


def test_t2_a_long_block_does_not_split_the_request():
    events = play(scene(0.5, "play,", 1.8, "Yellow Submarine.", 5))
    assert committed(events) == [About("play yellow submarine")]


@pytest.mark.parametrize("recognizer", ["moonshine", "none"])
def test_t3_an_afterthought_restores_the_turn(recognizer):
    audio = scene(0.5, "turn off the lights.", 0.7, "in the hallway.", 4)
    events = play(audio, recognizer=recognizer)
    assert len(only("restore", events)) == len(only("respond", events)) - 1
    assert committed(events) == [
        "" if recognizer == "none" else About("turn off the lights in the hallway")
    ]


def test_t4_two_requests_are_two_turns():
    events = play(scene(0.5, "what time is it?", 1.5, "turn on the fan.", 4))
    assert committed(events) == ["what time is it", "turn on the fan"]


@pytest.mark.parametrize("lead_s", [0, 1])
@pytest.mark.parametrize("word", ["stop", "yes"])
def test_t5_one_short_word_is_answered_within_600_ms(word, lead_s):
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
def test_t6_a_number_or_a_name_in_groups_is_one_turn(groups):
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


def test_t7_a_slow_user_is_learned_and_slows_nobody_else(tmp_path):
    request = scene(0.5, "open the garage door.", 4)
    unadapted = cut_offs_of_a_slow_user(10, None)
    with ProfileStore(tmp_path) as profiles:
        cut_offs_of_a_slow_user(20, profiles)
    with ProfileStore(tmp_path) as restarted:
        assert unadapted >= 4
        assert cut_offs_of_a_slow_user(10, restarted) <= unadapted / 2
        assert play(request, profiles=restarted) == play(request)


@pytest.mark.parametrize("mode", ["always", "on_request"])
def test_t8_listen_waits_through_silence(mode):
    events = play(scene(4, "open the garage door.", 4), (1, Listen()), mode=mode)
    assert [respond.text for respond in only("respond", events)] == ["Open the garage door."]


@pytest.mark.parametrize("mode", ["always", "on_request"])
def test_t8_listen_with_no_command_is_cancelled_at_the_timeout(mode):
    (cancel,) = play(scene(8), (1, Listen(timeout=5)), mode=mode)
    assert (cancel.event_type, cancel.reason, cancel.t) == ("cancel", "timeout", 6)


@pytest.mark.parametrize(
    ("gain", "offset"), [(0.02, 0), (25, 0), (1, 6000)], ids=["quiet", "clipping", "offset"]
)
def test_t9_a_poor_microphone_gives_the_same_turns(gain, offset):
    audio = scene(0.5, "tell me about the,", 0.6, "weather today.", 4, "play some jazz.", 4)
    clean, poor = play(audio), play(mix(audio * float(gain) + offset))
    first, second = committed(poor)
    assert first == About("tell me about the weather today")
    assert second.endswith("jazz")
    ends_s = [[commit.end for commit in only("commit", events)] for events in (clean, poor)]
    assert ends_s[1] == pytest.approx(ends_s[0], abs=0.2)
