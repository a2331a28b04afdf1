from dataclasses import replace

import pytest

from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import Source, VadFrame
from edgeturn.hearing.segmenter import PAUSE_S, Segmenter


def frames(*spans, log_odds=5.0, source=Source.USER):
    """Two seconds from a gate that is never wrong."""

    def at(t):
        return log_odds if any(start <= t < end for start, end in spans) else -8.0

    for block in range(1, 101):
        frame = VadFrame(block * BLOCK_S, -30, at(block * BLOCK_S - 0.005), [], source)
        yield replace(
            frame, hindsight=[at(frame.hindsight_s + 0.005), at(frame.hindsight_s + 0.015)]
        )


def ipus(frames):
    """The start and end of each, and when it was reported to be over."""
    segmenter, found = Segmenter(), []
    for frame in frames:
        was_in_progress = segmenter.ipu.in_progress
        if not (ipu := segmenter.update(frame)).in_progress and was_in_progress:
            found.append(tuple(round(t, 2) for t in (ipu.start_s, ipu.end_s, frame.end_s)))
    return found


def test_an_ipu_has_the_edges_of_the_speech_and_is_reported_early_in_the_pause():
    assert ipus(frames((0.3, 0.8), (1.2, 1.5))) == [
        (0.3, 0.8, pytest.approx(0.8 + PAUSE_S)),
        (1.2, 1.5, pytest.approx(1.5 + PAUSE_S)),
    ]


def test_the_closure_of_a_stop_consonant_is_no_pause():
    assert [ipu[:2] for ipu in ipus(frames((0.3, 0.8), (0.92, 1.5)))] == [(0.3, 1.5)]


def test_a_click_is_no_speech_and_a_faint_sound_must_last():
    assert ipus(frames((0.3, 0.33))) == []
    assert ipus(frames((0.3, 0.38), log_odds=0)) == []
    assert len(ipus(frames((0.3, 0.6), log_odds=0))) == 1


def test_an_onset_reaches_back_over_a_syllable_that_the_gate_doubted():
    doubted, sure = frames((0.3, 0.5), log_odds=-2), frames((0.5, 1.0))
    both = (
        max(pair, key=lambda frame: frame.hindsight) for pair in zip(doubted, sure, strict=True)
    )
    assert [ipu[0] for ipu in ipus(both)] == [0.3]


def test_echo_is_silence():
    assert ipus(frames((0.3, 0.8), source=Source.ECHO)) == []


def test_an_onset_is_pending_before_it_is_certain():
    segmenter = Segmenter()
    states = [
        (frame.end_s, segmenter.update(frame).in_progress, segmenter.onset_pending)
        for frame in frames((0.3, 0.8))
    ]
    assert next(t for t, _, pending in states if pending) == pytest.approx(0.32)
    assert next(t for t, in_progress, _ in states if in_progress) == pytest.approx(0.42)
