"""Cutting audio into blocks, and keeping them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn import EdgeturnError
from edgeturn.audio import RATE
from edgeturn.hearing.blocks import BLOCK, BlockCutter
from edgeturn.hearing.history import History


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 700), st.booleans()), max_size=12))
def test_the_reference_stays_aligned_however_the_audio_is_cut(pieces):
    cutter, history, played, count = BlockCutter(), History(1), [], 0
    for size, has_reference in pieces:
        samples = np.arange(count + 1, count + 1 + size, dtype=np.int16)
        for block in cutter.cut(samples, -samples if has_reference else None):
            history.append(*block)
        played.extend(-samples * has_reference)
        count += size
    whole = count - count % BLOCK
    assert history.end_s + cutter.waiting_s == pytest.approx(count / RATE)
    assert list(history.between(0, 1)) == list(range(1, whole + 1))
    assert list(history.reference_between(0, 1)) == played[:whole]


def test_a_reference_of_another_length_is_refused_and_nothing_is_taken():
    cutter = BlockCutter()
    with pytest.raises(EdgeturnError, match="reference has 2 samples, and the audio 3"):
        cutter.cut(bytes(6), bytes(4))
    assert cutter.waiting_s == 0


def test_the_history_gives_what_it_still_has_of_a_stretch():
    history = History(0.5)
    for second in 1, 2:
        history.append(np.full(RATE, second, np.int16).tobytes())
    assert list(history.between(0, 1.75)) == [2] * (RATE // 4)
    history.forget()
    assert (history.end_s, len(history.between(0, 2))) == (2, 0)
