import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.audio.ring import Ring
from edgeturn.errors import EdgeturnError


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(1, 50), st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60))))
def test_it_is_a_queue_that_drops_and_counts_what_does_not_fit(capacity, steps):
    ring, queue = Ring(capacity), []
    offered = written = overflows = 0
    for to_write, to_read in steps:
        samples = np.arange(offered, offered + to_write, dtype=np.int16)
        fits = min(to_write, capacity - len(queue))
        assert ring.write(samples.tobytes()) == fits
        queue.extend(samples[:fits])
        offered, written = offered + to_write, written + fits
        overflows += fits < to_write

        assert list(np.frombuffer(ring.read(to_read), np.int16)) == queue[:to_read]
        del queue[:to_read]
        assert (ring.available, ring.written) == (len(queue), written)
        assert (ring.overflows, ring.dropped) == (overflows, offered - written)


def test_the_count_of_dropped_samples_passes_32_bits():
    ring, audio = Ring(1), bytes(2**26)
    for _ in range(129):
        ring.write(audio)
    assert ring.dropped == 129 * 2**25 - 1 > 2**32


@pytest.mark.parametrize("capacity", [0, -1, 2**63])
def test_an_impossible_capacity_is_refused(capacity):
    with pytest.raises(EdgeturnError, match=f"{capacity} samples"):
        Ring(capacity)


def test_a_reference_channel_is_kept_or_dropped_with_the_microphone():
    ring, pairs = Ring(3, channels=2), np.array([[1, -1], [2, -2], [3, -3], [4, -4]], np.int16)
    assert ring.write(pairs.tobytes()) == 3
    assert (ring.available, ring.written, ring.dropped) == (3, 3, 1)
    assert ring.read(2) == pairs[:2].tobytes()
    assert ring.write(pairs.tobytes()) == 2
    assert ring.read(9) == pairs[[2, 0, 1]].tobytes()
    with pytest.raises(EdgeturnError, match="3 samples do not fill 2 channels"):
        ring.write(bytes(6))
