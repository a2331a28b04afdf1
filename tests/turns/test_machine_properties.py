"""The design's invariants, under any order of speech, verdicts and commands."""

import random
from itertools import pairwise

import pytest

from edgeturn.config import TurnSettings
from edgeturn.controls import Listen
from edgeturn.decision.policy import Verdict
from edgeturn.hearing.floor import Change, Handover
from edgeturn.hearing.segmenter import Ipu
from edgeturn.recognizers.base import Transcript
from edgeturn.turns.machine import TurnMachine
from tests.turns.invariants import check_invariants


class Whimsical:
    """An utterance about which the models might say anything."""

    user = "default"
    ignored_speech = False
    audio = text_due_s = None

    def __init__(self, start_s, rng, noise_share, slowest_text_s):
        self.start_s = self.end_s = start_s
        self.rng, self.noise_share, self.slowest_text_s = rng, noise_share, slowest_text_s

    def grow(self, ipu, start_s):
        if ipu.end_s > self.end_s:
            self.end_s, self.text_due_s = ipu.end_s, None

    def keep(self, start_s, end_s):
        self.start_s, self.end_s = max(start_s, self.start_s), min(end_s, self.end_s)
        assert self.start_s < self.end_s

    def judge(self):
        rng = self.rng
        noise = rng.random() < self.noise_share
        return Verdict(
            rng.choice(["", "words"]), rng.random(), rng.uniform(0.2, 2), rng.uniform(1, 2), noise
        )

    def says(self, phrase):
        return self.rng.random() < 0.3

    def request_text(self, t):
        if self.text_due_s is None:
            self.text_due_s = t + self.rng.uniform(0, self.slowest_text_s)

    def awaits_text(self, t):
        self.request_text(t)
        return t < self.text_due_s

    def transcribe(self):
        return Transcript(self.rng.choice(["", "words", "other words"]))

    def is_continued_by(self, later, whole):
        return self.rng.random() < 0.4

    def join(self, later):
        self.end_s = later.end_s


def play(
    seed,
    noise_share=0.15,
    command_shares=(0, 0.005, 0.05),
    restores=(True,) * 4 + (False,),
    handover_share=0,
    wake_share=0,
):
    rng = random.Random(seed)
    settings = TurnSettings(
        mode=rng.choice(["always", "on_request"]), restore=rng.choice(restores), max_turn_s=5
    )
    learned, slowest_text_s = [], rng.choice([0, 0, 1, 4])
    machine = TurnMachine(
        settings, lambda t: Whimsical(t, rng, noise_share, slowest_text_s), learned.append
    )
    commands = [
        machine.end,
        machine.abort,
        lambda: machine.interrupt(rng.choice(["muted", "device"])),
        *[
            lambda: machine.listen(
                Listen(rng.choice([None, 1]), rng.choice([0, 2]), rng.random() < 0.3)
            )
        ]
        * 3,
    ]
    ipu, command_share = Ipu(), rng.choice(command_shares)
    for step in range(1, 1000):
        machine.t = step / 25
        if rng.random() < 0.04:
            ipu.in_progress = not ipu.in_progress
            if ipu.in_progress:
                ipu.start_s = machine.t - 0.03
        if ipu.in_progress:
            ipu.end_s = machine.t
        if handover_share and rng.random() < handover_share:
            change = rng.choice(list(Change))
            machine.hand_over(Handover(change, machine.t - rng.uniform(0.1, 3), rng.uniform(-1, 3)))
            ipu.in_progress &= change is not Change.TALK_AFTER
        machine.hear(ipu)
        if wake_share and rng.random() < wake_share:
            machine.wake("Alexa", rng.choice([ipu.start_s, machine.t - rng.uniform(0.3, 2)]))
            ipu = Ipu()
        machine.tick(onset_pending=rng.random() < 0.2)
        if rng.random() < command_share:
            rng.choice(commands)()
        elif not command_share and machine.phase == "idle" and rng.random() < 0.05:
            machine.listen(Listen())
    machine.interrupt("shutdown")
    assert machine.phase == "idle"
    return machine.events, learned


@pytest.mark.parametrize("batch", range(5))
def test_the_invariants_hold_whatever_happens(batch):
    seen = set()
    for seed in range(100 * batch, 100 * batch + 100):
        events, learned = play(seed)
        check_invariants(events)
        assert len(learned) == sum(event.event_type == "commit" for event in events)
        seen |= {event.event_type for event in events}
    assert seen == {"speech", "hold", "respond", "restore", "commit", "cancel"}


@pytest.mark.parametrize("batch", range(3))
def test_the_invariants_hold_whenever_speech_proves_to_be_another_voices(batch):
    reasons = set()
    for seed in range(100 * batch, 100 * batch + 100):
        events, learned = play(seed, handover_share=0.03)
        check_invariants(events)
        assert len(learned) == sum(event.event_type == "commit" for event in events)
        reasons |= {getattr(event, "reason", None) for event in events}
    assert "other_voice" in reasons


@pytest.mark.parametrize("batch", range(3))
def test_the_invariants_hold_whenever_the_wake_word_comes(batch):
    events_before_wake = set()
    for seed in range(100 * batch, 100 * batch + 100):
        events, learned = play(seed, handover_share=0.01, wake_share=0.01)
        check_invariants(events)
        assert len(learned) == sum(event.event_type == "commit" for event in events)
        events_before_wake |= {a.event_type for a, b in pairwise(events) if b.event_type == "wake"}
    assert events_before_wake == {"wake", "commit", "cancel"}


def test_noise_alone_is_never_answered():
    events = [event for seed in range(100) for event in play(seed, noise_share=1)[0]]
    assert {event.event_type for event in events} == {"speech", "cancel"}


def test_left_alone_a_commit_comes_at_least_a_second_after_its_respond():
    reasons = set()
    for seed in range(200):
        events, _ = play(seed, command_shares=[0], restores=[True])
        check_invariants(events)
        responds = {event.turn: event for event in events if event.event_type == "respond"}
        for commit in (event for event in events if event.event_type == "commit"):
            assert commit.t - responds[commit.turn].t >= 1 or commit.t == events[-1].t  # shutdown
        reasons |= {getattr(event, "reason", None) for event in events}
    assert reasons >= {"complete", "timeout", "limit", "unrequested"}
