"""Streams as lists of (seconds since the chunk before, seconds of audio in the chunk)."""

import random

import pytest

from edgeturn.integrations.wyoming.pace import Pace


def burst(seconds, after_s=0.0):
    return [(after_s, 0.02)] + [(0.0001, 0.02)] * (round(seconds * 50) - 1)


def steady(seconds, speed=1.0, chunk_s=0.02):
    return [(chunk_s / speed, chunk_s)] * round(seconds / chunk_s)


def jittery(seconds):
    delays = random.Random(0)
    times = sorted(0.02 * n + delays.uniform(0, 0.2) for n in range(seconds * 50))
    return [(later - earlier, 0.02) for earlier, later in zip([0, *times], times, strict=False)]


def verdicts(stream):
    pace, now = Pace(), 0.0
    for gap_s, chunk_s in stream:
        pace.note(now := now + gap_s, chunk_s)
        yield pace.is_live


LIVE = {
    "steady": steady(0.6),
    "after a buffer": burst(1.5) + steady(0.6),
    "after a long buffer": burst(20) + steady(0.6),
    "in long chunks": steady(3, chunk_s=1),
    "in clumps": burst(0.5, after_s=0.495) * 4,
    "in clumps of a second": burst(1, after_s=0.99) * 4,
    "with jitter": jittery(2),
    "after a dropout": steady(1) + burst(0.02, after_s=3) + steady(0.6),
    "after catching up": steady(1) + burst(3, after_s=3) + steady(0.6),
}
RECORDED = {
    "at once": burst(30),
    "at twice the speed": steady(30, speed=2),
    "with short stalls": burst(3, after_s=0.9) * 5,
    "with stalls as long as its parts": burst(2.5, after_s=2.5) * 5,
    "a sentence a chunk": steady(15, chunk_s=2.5),
}


@pytest.mark.parametrize("name", LIVE)
def test_a_live_stream_is_soon_known(name):
    assert list(verdicts(LIVE[name]))[-1]


@pytest.mark.parametrize("name", RECORDED)
def test_a_recording_is_never_taken_for_live(name):
    assert not any(verdicts(RECORDED[name]))
