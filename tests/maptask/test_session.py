from dataclasses import replace
from random import Random

import numpy as np
import pytest

from edgeturn import EdgeturnError, Engine
from edgeturn.audio import RATE
from edgeturn.controls import Speaking
from edgeturn.decision.policy import Policy
from edgeturn.maptask.conditions import models_for
from edgeturn.maptask.dialogue import EVENTS, POINTER, read_channels
from edgeturn.maptask.folder import BYTES_PER_S
from edgeturn.maptask.listener import Kind, Listener, Response
from edgeturn.maptask.voice import speak
from examples.rig.speech import recording
from tests.maptask.scripted import (
    ANSWERED_S,
    DIRECTIONS,
    INTRODUCTION_S,
    Always,
    read_lines,
    record,
    talking,
)

ACTS = [
    (Kind.ACKNOWLEDGEMENT, "acknowledgement"),
    (Kind.REPRISE_FRAGMENT, "acknowledgement"),
    (Kind.CLARIFICATION_REQUEST, "yes_no_question"),
    (Kind.RESTART, "open_question"),
    (Kind.REPETITION_REQUEST, "repeat_request"),
    (Kind.GUESS, "yes_no_question"),
    (Kind.ENDING, "statement"),
]


@pytest.fixture
def hasty(study):
    """Its listener responds at every pause."""
    return replace(study, models=models_for("random", study.models, Always(0)))


def walk_to_the_end(page, study):
    route = study.plan_for("ada")[1].map.route
    for x, y in route[0], route[-1]:
        page.send("pointer", x=x, y=y)


def test_free_talk_gives_the_events_of_any_other_engine(study):
    with talking(study) as page:
        samples = page.speak(1.0, *DIRECTIONS)
    expected = Engine(study.config, study.models).feed(samples)
    events = [each for each in page.of_type("event") if each["event_type"] != "pause"]
    assert events == [{"type": "event", **each.to_dict()} for each in expected]
    assert events[-1]["event_type"] == "commit"
    assert not page.of_type("say")


def test_the_live_view_gets_pitch_intensity_and_a_wait_that_shrinks(study):
    with talking(replace(study, models=models_for("random", study.models, Always(1)))) as page:
        page.speak(1.0, "turn left at the", ANSWERED_S)
    live = page.of_type("live")
    pitch, intensity = (
        np.hstack([each[key] for each in live]) for key in ("pitch_hz", "intensity_db")
    )
    assert len(pitch) == pytest.approx(100 * page.t, abs=2)
    assert 80 < np.median(pitch[pitch > 0]) < 130
    assert intensity[110:180].max() > intensity[10:90].max() + 30
    waits_s = [each["wait_s"] for each in live if each["wait_s"] is not None]
    assert waits_s == sorted(waits_s, reverse=True)
    assert waits_s[0] > 1.8 > 0.1 > waits_s[-1]


def test_the_slider_changes_the_wait_in_free_talk(study):
    def wait_s(patience):
        with talking(study) as page:
            page.send("patience", value=patience)
            page.speak(1.0, "I would like to go to the", 0.5)
        return page.events("pause")[-1]["wait"]

    assert wait_s(0.1) < wait_s(10)


def test_the_random_condition_responds_or_holds_for_two_seconds_by_a_fair_coin(models):
    policy = models_for("random", models, Random(0)).policy
    for log_odds in -9, 9:
        waits_s = [policy.wait_s(log_odds, None, 1) for _ in range(1000)]
        assert set(waits_s) == {0.2, 2.2}
        assert 450 < waits_s.count(0.2) < 550


def test_the_random_condition_is_no_slower_for_a_slow_user(hasty):
    with talking(hasty) as page:
        page.speak(1.0, *["go past the", 0.8, "old church", 5.0] * 3)
    assert len(page.events("commit")) == 3
    assert {each["wait"] for each in page.events("pause")} == {0.2}


def test_a_dialogue_runs_under_the_condition_that_its_recording_names(open_study, monkeypatch):
    monkeypatch.setattr(Policy, "wait_s", lambda *_: 0.77)
    study = open_study(only=None)
    for step, task in enumerate(study.plan_for("ada")):
        with talking(study, step=step, name="Ada", consent=True) as page:
            page.speak(INTRODUCTION_S, "go past the", 0.4)
        wait_s = page.events("pause")[-1]["wait"]
        assert wait_s in {"trained": [0.77], "random": [0.2, 2.2]}[task.condition]
        setting = study.folder.dialogues[-1].setting
        assert (setting.condition, setting.map) == (task.condition, task.map.id)
        assert task.condition not in str([each | {"audio": ""} for each in page.messages])


def test_the_engine_is_told_each_responses_text_and_act_and_the_turn_that_it_answers(
    hasty, monkeypatch
):
    told, control = [], Engine.control
    monkeypatch.setattr(Engine, "control", lambda *both: told.append(both[1]) or control(*both))
    monkeypatch.setattr(Listener, "_choose", lambda *_: next(responses))
    responses = iter(Response(kind, f"Response {at}.") for at, (kind, _) in enumerate(ACTS))
    with talking(hasty, step=1) as page:
        page.speak(INTRODUCTION_S, *["go to the church", 4.0] * len(ACTS))
    introduction, *replies = (each for each in told if isinstance(each, Speaking))
    assert (introduction.text, introduction.act) == (
        page.of_type("say")[0]["text"],
        "open_question",
    )
    assert [(each.text, each.act) for each in replies] == [
        (f"Response {at}.", act) for at, (_, act) in enumerate(ACTS)
    ]
    assert [(each.turn, each.revision) for each in replies] == [
        (each["turn"], each["revision"]) for each in page.events("respond")
    ]


def test_without_consent_nothing_is_written(study):
    with talking(study, step=0, name="ada") as page:
        page.speak(INTRODUCTION_S, *DIRECTIONS)
    assert len(page.of_type("say")) >= 2
    assert list(study.folder.path.iterdir()) == []


def test_a_recording_holds_both_voices_the_events_and_the_pointer(hasty):
    with talking(hasty, step=1, name="ada", consent=True) as page:
        said = page.speak(INTRODUCTION_S, "go to the church")
        walk_to_the_end(page, hasty)
        page.speak(ANSWERED_S + 1)
    (dialogue,) = hasty.folder.dialogues
    user, listener = read_channels(dialogue.path).T
    assert np.array_equal(user[: len(said)], said)

    events = read_lines(dialogue.path / EVENTS)
    responses = [each for each in events if each["event_type"] == "response"]
    assert [each["kind"] for each in responses] == ["introduction", "ending"]
    for response in responses:
        voice = speak(response["text"])
        assert np.array_equal(listener[round(response["t"] * RATE) :][: len(voice)], voice)
    assert events[-1]["reason"] == page.session.ending == "arrived"
    pointer = read_lines(dialogue.path / POINTER)
    assert [each["t"] for each in pointer] == [pytest.approx(len(said) / RATE, abs=0.01)] * 2

    (unit,) = dialogue.summary.units
    assert (unit.start_s, unit.end_s) == pytest.approx((INTRODUCTION_S, len(said) / RATE), abs=0.2)
    assert (unit.prompt, unit.response_s) == (responses[0]["text"], responses[1]["t"])
    assert not any(path.stat().st_mode & 0o077 for path in hasty.folder.path.rglob("*"))


def test_a_restore_takes_the_ending_back(hasty):
    with talking(hasty, step=1, name="ada", consent=True) as page:
        page.speak(INTRODUCTION_S)
        walk_to_the_end(page, hasty)
        page.speak("and then you are", 0.5, "there", 0.4)
        assert page.events("restore") and page.of_type("hush")
        assert page.session.ending is None
        page.speak(ANSWERED_S)
    assert page.session.ending == "arrived"
    (dialogue,) = hasty.folder.dialogues
    _, (start_s, cut_s), (again_s, end_s) = dialogue.summary.listener_spans
    assert cut_s - start_s < end_s - again_s


def test_the_ending_does_not_close_the_recording_on_a_user_who_is_speaking(hasty):
    with talking(hasty, step=1, name="ada", consent=True) as page:
        page.speak(INTRODUCTION_S)
        walk_to_the_end(page, hasty)
        page.speak("you are there", 1.6, "you are very welcome and have a pleasant journey")
        spoken_s = page.t
        page.speak(2 * ANSWERED_S)
    assert page.session.ending == "arrived"
    assert hasty.folder.dialogues[0].summary.units[-1].end_s == pytest.approx(spoken_s, abs=0.2)


def test_without_headphones_the_listener_does_not_answer_its_own_echo(hasty):
    with talking(hasty, step=0, headphones=False) as page:
        page.speak(0.1)
        page.speak(speak(page.of_type("say")[0]["text"]) // 2, ANSWERED_S)
        assert len(page.of_type("say")) == 1
        page.speak("go to the church", 0.5)
        assert len(page.of_type("say")) == 2


def test_a_dialogue_ends_at_its_limit_and_is_kept(open_study):
    study = open_study(longest_s=6)
    with talking(study, step=1, name="ada", consent=True) as page:
        page.speak(INTRODUCTION_S, "go on and on and on and on and on and on", 1.0)
    assert page.session.ending == "limit"
    assert study.folder.dialogues[0].summary.duration_s == 6


def test_the_folder_stays_within_its_limit_even_once_it_is_labelled(open_study):
    study = open_study(max_mb=12 * BYTES_PER_S / 1e6)
    dialogue = record(study, *["turn left", 0.9] * 12)
    assert dialogue.summary.duration_s == pytest.approx(12)
    for unit in range(len(dialogue.summary.units)):
        study.folder.label(dialogue.id, "bo", unit, "respond")
    assert study.folder.turn_count >= 5
    used = sum(path.stat().st_size for path in study.folder.path.rglob("*.*"))
    assert used < study.folder.max_mb * 1e6

    with pytest.raises(EdgeturnError, match=r"limit of 1\.68 MB; delete a dialogue"):
        record(study, 1.0)
    study.folder.delete(dialogue.id)
    assert record(study, 1.0).summary.duration_s == pytest.approx(1, abs=0.01)


def test_a_fault_of_the_engine_loses_no_audio(study, monkeypatch):
    with talking(study, step=1, name="ada", consent=True) as page:
        monkeypatch.setattr(Engine, "feed", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            page.session.take([recording(0.5).tobytes()])
    assert study.folder.dialogues[0].summary.duration_s == pytest.approx(0.5, abs=0.01)
