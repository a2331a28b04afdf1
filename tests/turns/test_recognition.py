"""Recognizers that fail and transcribers that are late: the clock and the order don't notice."""

import random
from concurrent.futures import Future
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edgeturn import Config, Engine, Models
from edgeturn.audio import RATE
from edgeturn.config import TranscriberSettings, TurnSettings
from edgeturn.controls import Abort, End, Listen, Speaking, Spoken
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.none import NoRecognizer
from examples.rig.speech import recording
from tests.turns.invariants import check_invariants

REQUEST = "open the garage door."
QUICK = Config(turns=TurnSettings(patience=0.1), transcriber=TranscriberSettings(timeout_s=2))


class Flaky:
    """Hears the same text in anything, unless `fails` for that call."""

    name, gives_text, language = "flaky", True, "en"

    def __init__(self, fails=lambda call: False):
        self.fails = fails

    def stream(self):
        return self._answer("stream", self)

    def feed(self, samples):
        self._answer("feed", None)

    def peek(self):
        return self._answer("peek", Transcript("local"))

    def finish(self):
        return self._answer("finish", Transcript("local"))

    def _answer(self, call, answer):
        if self.fails(call):
            raise RuntimeError("the user said something private")
        return answer


class Remote:
    """Answers each request `delay_s` of audio later, with the number of its samples."""

    def __init__(self, delay_s):
        self.delay_s, self.t, self.requests = delay_s, 0.0, []

    def ask(self, samples):
        self.requests.append((self.t + self.delay_s(), len(samples), Future()))
        return self.requests[-1][2]

    def advance(self, t):
        self.t = t
        for due_s, length, future in self.requests:
            if t >= due_s and not future.done():
                future.set_result(f"{length} samples")


@cache
def loaded(gives_text):
    return Models.load(recognizer=Flaky() if gives_text else NoRecognizer())


def engine_with(recognizer, remote=None, config=QUICK):
    models = replace(loaded(recognizer.gives_text), recognizer=recognizer, transcriber=remote)
    return Engine(config, models, live=True)


def live(engine, remote, audio, control=lambda t: None):
    events = []
    for at in range(0, len(audio), RATE // 50):
        remote.advance(engine.t)
        events += engine.feed(audio[at : at + RATE // 50])
        if command := control(round(engine.t, 2)):
            events += engine.control(command)
    events += engine.interrupt("shutdown")
    check_invariants(events)
    return events


def only(kind, events):
    return [event for event in events if event.event_type == kind]


@pytest.mark.parametrize("call", ["stream", "feed", "peek"])
def test_a_turn_whose_recognizer_fails_is_decided_by_voice_alone(call, caplog):
    audio = recording(0.5, "remind me to", 0.5, "water the plants.", 5.0)
    engine = engine_with(Flaky(lambda each: each == call), config=Config())
    events = engine.feed(audio)
    assert events == engine_with(NoRecognizer(), config=Config()).feed(audio)
    assert only("commit", events)
    assert engine.t == pytest.approx(len(audio) / RATE)
    assert engine.status.recognizer_failures >= 1
    assert "private" not in caplog.text


def test_the_next_turn_has_its_text_again_and_a_late_failure_keeps_the_last_reading():
    failing = ["peek", "finish"]
    recognizer = Flaky(lambda call: call in failing[:1] and failing.pop(0))
    engine = engine_with(recognizer)
    events = engine.feed(recording(0.5, REQUEST, 4.0, REQUEST, 4.0))
    assert [commit.text for commit in only("commit", events)] == ["", "local"]
    assert engine.status.recognizer_failures == 2


@pytest.mark.parametrize("seed", range(16))
def test_the_invariants_and_the_clock_hold_whatever_fails_or_is_late(seed):
    rng = random.Random(seed)
    failure_share, remote = rng.choice([0.002, 0.05]), Remote(lambda: rng.choice([0, 0.5, 1.5, 9]))
    turns = TurnSettings(rng.choice([0.1, 1]), rng.choice(["always", "on_request"]), max_turn_s=3)
    recognizer = Flaky(lambda call: rng.random() < (failure_share if call == "feed" else 0.2))
    engine = engine_with(recognizer, remote if seed % 2 else None, replace(QUICK, turns=turns))
    audio = recording(*(part for _ in range(8) for part in (REQUEST, rng.uniform(0.2, 2.5))))
    commands = [Listen(), Listen(preroll=2), Listen(), End(), Abort(), Speaking("Done."), Spoken()]
    events = live(engine, remote, audio, lambda _: rng.random() < 0.02 and rng.choice(commands))
    assert events
    assert engine.t == pytest.approx(len(audio) / RATE)


@pytest.mark.parametrize(("delay_s", "is_in_time"), [(0, True), (1, True), (9, False)])
def test_respond_waits_for_the_transcriber_but_not_past_its_deadline(delay_s, is_in_time):
    remote = Remote(lambda: delay_s)
    engine = engine_with(Flaky(), remote)
    (respond,) = only("respond", live(engine, remote, recording(0.5, REQUEST, 6.0)))
    assert respond.text == (f"{len(respond.audio)} samples" if is_in_time else "local")
    assert respond.t - respond.end == pytest.approx(0.16 + min(delay_s, 2), abs=0.1)
    assert engine.status.transcriber_failures == (not is_in_time)


def test_an_answer_about_half_of_a_turn_is_never_used():
    remote = Remote(lambda: 1)
    audio = recording(0.5, "remind me to", 0.6, "water the plants.", 5.0)
    (respond,) = only("respond", live(engine_with(Flaky(), remote), remote, audio))
    assert [future.cancelled() for *_, future in remote.requests] == [True, False]
    assert respond.text == f"{len(respond.audio)} samples"


def test_speech_does_not_wait_for_a_slow_transcriber():
    audio, remote = recording(0.5, REQUEST, 1.8, "what time is it?", 6.0), Remote(lambda: 9)
    slow = live(engine_with(Flaky(), remote), remote, audio)
    alone = live(engine_with(Flaky()), remote, audio)
    assert {event.t for event in only("speech", alone)} <= {each.t for each in only("speech", slow)}


def test_the_end_of_push_to_talk_waits_for_the_text_too():
    remote, controls = Remote(lambda: 1), {0.2: Listen(until_end=True), 1.5: End()}
    events = live(engine_with(Flaky(), remote), remote, recording(0.5, REQUEST, 3.0), controls.get)
    respond, commit = events[-2:]
    assert (respond.reason, respond.t, commit.t) == ("end", pytest.approx(2.5, abs=0.05), respond.t)
    assert commit.text == f"{len(commit.audio)} samples"


def test_a_restored_turns_audio_is_both_fragments_without_the_long_pause():
    audio = recording(0.5, REQUEST, 0.8, "in the morning.", 4.0)
    events = engine_with(Flaky()).feed(audio)
    (first, second), (commit,) = only("respond", events), only("commit", events)
    assert np.array_equal(commit.audio[: len(first.audio)], first.audio)
    assert np.array_equal(commit.audio, second.audio)
    assert len(commit.audio) / RATE == pytest.approx(commit.end - commit.start - 0.08, abs=0.15)
    assert "audio" not in commit.to_dict()
