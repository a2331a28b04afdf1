"""The engine's commands, and its promises about chunks, on real speech."""

import random
from collections import Counter

import pytest

from edgeturn import Config, EdgeturnError, Engine, Models
from edgeturn.audio import RATE
from edgeturn.config import DomainWords, RecognizerSettings, TurnSettings
from edgeturn.controls import (
    Abort,
    End,
    Forget,
    Listen,
    Mute,
    SetPatience,
    SetUser,
    Speaking,
    Spoken,
    Unmute,
)
from edgeturn.recognizers.base import Transcript
from tests.scenarios.stage import (
    answers,
    committed,
    kinds,
    models,
    only,
    play,
    respond_time,
    scene,
    seconds,
)
from tests.turns.invariants import check_invariants

COMMAND = "open the garage door."
HESITANT = (0.5, "set the heating to,", 0.6, "twenty degrees.", 0.6, "in the study.", 4)


def test_chunk_size_never_changes_the_events():
    audio, rng = scene(*HESITANT), random.Random(0)
    engine, events, position = Engine(models=models()), [], 0
    while position < len(audio):
        size = rng.choice([1, 7, 160, 321, 5000])
        events += engine.feed(audio[position : position + size].tobytes())
        position += size
    assert events == play(audio)
    assert "commit" in kinds(events)


@pytest.mark.parametrize("seed", range(12))
def test_the_invariants_hold_under_random_commands(seed):
    rng = random.Random(seed)
    settings = TurnSettings(
        mode=rng.choice(["always", "on_request"]), max_turn_s=rng.choice([2, 9])
    )
    engine = Engine(Config(turns=settings), models("none" if seed % 3 else "moonshine"))
    commands = [
        *(Listen(), Listen(preroll=1), Listen(1, 5), Listen(until_end=True), End(), Abort()),
        *(Speaking(), Speaking("Hello there."), Spoken(), Spoken(), Mute(), Unmute(), Unmute()),
        *(SetUser("guest"), Forget("guest"), SetPatience(0.1)),
    ]
    audio, events, position = scene(*HESITANT[:-1] * 6), [], 0
    while position < len(audio):
        size = rng.randrange(RATE)
        events += engine.feed(audio[position : position + size])
        position += size
        is_lost = rng.random() < 0.05
        events += engine.interrupt("device") if is_lost else engine.control(rng.choice(commands))
    check_invariants(events + engine.interrupt("shutdown"))
    assert events


def test_float_audio_is_refused_by_name():
    with pytest.raises(EdgeturnError, match="int16"):
        Engine(models=models("none")).feed(scene(1) / 32768)


def test_on_request_nothing_is_heard_before_listen_or_after_its_turn():
    audio = scene(0.5, "close the window.", 1, COMMAND, 4, "close the window.", 3)
    listen = seconds(0.5, "close the window.", 0.5), Listen()
    assert committed(play(audio, listen, mode="on_request")) == ["open the garage door"]


def test_preroll_reaches_back_before_listen():
    events = play(scene(1, COMMAND, 4), (1.8, Listen(preroll=1)), mode="on_request")
    assert committed(events) == ["open the garage door"]


def test_with_until_end_nothing_responds_before_end():
    audio = scene(1, COMMAND, 3, "and close the window.", 3)
    end_s = round(seconds(audio) - 1, 1)
    events = play(audio, (0.5, Listen(until_end=True)), (end_s, End()), mode="on_request")
    (respond,) = only("respond", events)
    assert (respond.t, respond.reason) == (end_s, "end")
    assert committed(events) == ["open the garage door and close the window"]


def test_abort_discards_the_rest_of_the_sentence_too():
    events = play(scene(0.5, COMMAND, 3), (1, Abort()))
    assert kinds(events) == ["speech", "cancel"]


def test_abort_after_respond_commits_nothing_to_act_on():
    events = play(scene(0.5, COMMAND, 3), (respond_time(0.5, COMMAND) + 0.5, Abort()))
    assert answers(events) == ["speech", "respond", "restore", "respond", "commit"]
    assert committed(events) == [""]


def test_mute_closes_the_turn_and_answers_a_listen():
    events = play(scene(0.5, COMMAND, 1, COMMAND, 2), (1, Mute()), (2, Listen()))
    assert kinds(events) == ["speech", "cancel", "cancel"]
    assert {event.reason for event in events[1:]} == {"muted"}


def test_without_restore_a_respond_commits_at_once():
    respond, commit = play(scene(0.5, COMMAND, 3), restore=False)[-2:]
    assert (commit.event_type, commit.t) == ("commit", respond.t)


@pytest.mark.parametrize(
    ("named_s", "users"), [(1, ["guest", "guest"]), (2.2, ["default", "guest"])]
)
def test_the_user_is_settled_at_a_turns_first_pause(named_s, users):
    profiles = {}
    audio = scene(0.5, "set the heating to,", 0.7, "twenty degrees.", 4, COMMAND, 4)
    events = play(audio, (named_s, SetUser("guest")), profiles=profiles)
    assert [commit.user for commit in only("commit", events)] == users
    assert {user: each.turns for user, each in profiles.items()} == Counter(users)


def test_forgetting_the_current_user_goes_back_to_the_shared_one():
    profiles = {}
    audio = scene(0.5, COMMAND, 4, COMMAND, 4)
    events = play(audio, (5.5, Forget("guest")), profiles=profiles, user="guest")
    assert [commit.user for commit in only("commit", events)] == ["guest", "default"]
    assert list(profiles) == ["default"]


def test_a_turn_in_progress_does_not_bring_a_forgotten_profile_back():
    profiles = {}
    assert committed(play(scene(0.5, COMMAND, 4), (1, Forget("default")), profiles=profiles))
    assert profiles == {}


def test_only_the_first_turn_after_a_reply_gives_a_switching_pause():
    profiles = {}
    audio = scene(3, "close the window.", 2.5, COMMAND, 4)
    play(audio, (0.5, Speaking("What next?")), (2, Spoken()), profiles=profiles)
    tempo = profiles["default"].switching_pause_s
    assert (profiles["default"].turns, tempo.count) == (2, 1)
    assert tempo.mean == pytest.approx(1, abs=0.1)


class Dictated:
    """A recognizer that hears the given text in anything, so that only the words differ."""

    name, gives_text, language = "dictated", True, "en"

    def __init__(self, text):
        self.peek = self.finish = lambda: Transcript(text, 1.0)

    def stream(self):
        return self

    def feed(self, samples):
        pass


def probability(text, english=True, **own_words):
    recognizer = Dictated(text)
    recognizer.language = "en" if english else "de"
    loaded = Models.load(Config(words=DomainWords(**own_words)), recognizer)
    return only("respond", Engine(models=loaded).feed(scene(0.5, COMMAND, 4)))[0].probability


def test_a_domain_word_decides_like_a_known_word_of_its_class():
    known = probability("dim the bedroom")
    assert probability("dim the Snug Nook", room=["snug nook"]) == known
    assert probability("dim the Snug Nook") != known


def test_domain_words_come_from_the_config():
    def hold_or_respond(**words):
        config = Config(recognizer=RecognizerSettings("moonshine"), words=DomainWords(**words))
        return Engine(config, Models.load(config)).feed(scene(0.5, "open the aquarium.", 4))[1]

    assert hold_or_respond(room=("aquarium",)).probability != hold_or_respond().probability


def test_word_cues_are_off_outside_english():
    assert probability("open the", english=False) == probability("open the door", english=False)
    assert probability("open the") < probability("open the door")
