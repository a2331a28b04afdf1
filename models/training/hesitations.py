"""Draws out the brief gaps between a recorded turn's words, so that they become pauses.

Real pauses are scarce, and every fluent turn holds a few places where there might have been one.
"""

import numpy as np
from scipy.ndimage import find_objects, label

from edgeturn.audio import FRAME_S, HOP, RATE, Samples
from edgeturn.audio.room_tone import room_tone
from edgeturn.hearing.segmenter import Span

_GAP_UNDER_DB = 22  # the turn's loud frames
_SHORTEST_GAP_S = 0.06
_SHORTEST_WORD_S = 0.2
_MOST_PAUSES = 2


def with_hesitations(
    samples: Samples, spans: tuple[Span, ...], rng: np.random.Generator
) -> tuple[Samples, tuple[Span, ...]]:
    """The turn's end gets the same splice of room tone, or a splice would give a pause away."""
    gaps = _gaps(samples, spans)
    chosen = sorted(gaps, key=lambda gap: (gap[0] - gap[1]) * rng.random())[:_MOST_PAUSES]
    ending = spans[-1][1], spans[-1][1] + rng.uniform(_SHORTEST_GAP_S, 0.2)
    edges = np.sort(np.ravel([*spans, *chosen]))
    for start_s, end_s in sorted([*chosen, ending], reverse=True):
        at_s, tone = start_s + 0.7 * (end_s - start_s), room_tone(samples, rng.uniform(0.25, 0.7))
        samples = np.insert(samples, min(round(at_s * RATE), len(samples)), tone)
        edges[edges > at_s] += len(tone) / RATE
    return samples, tuple(map(tuple, edges.reshape(-1, 2).tolist()))


def _gaps(samples: Samples, spans: tuple[Span, ...]) -> list[Span]:
    levels = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).std(axis=1)
    is_quiet = levels < np.percentile(levels, 95) * 10 ** (-_GAP_UNDER_DB / 20)
    runs = [
        (run.start * FRAME_S, run.stop * FRAME_S) for (run,) in find_objects(label(is_quiet)[0])
    ]
    return [
        (start_s, end_s)
        for start_s, end_s in runs
        for first_s, last_s in spans
        if first_s + _SHORTEST_WORD_S < start_s < end_s - _SHORTEST_GAP_S
        and end_s < last_s - 1.5 * _SHORTEST_WORD_S
    ]
