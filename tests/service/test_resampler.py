import numpy as np
import pytest
import soxr

from edgeturn.audio import RATE
from edgeturn.service.resampler import LAG, LiveResampler
from examples.rig.speech import recording


@pytest.mark.parametrize("rate", [11025, 22050, 32000, 44100, 48000, 96000])
def test_pieces_of_any_size_give_what_the_whole_would(rate):
    speech = soxr.resample(recording("six slices of fresh fish").astype(np.float32), RATE, rate)
    cuts = np.sort(np.random.default_rng(0).integers(len(speech), size=100))
    resampler = LiveResampler(rate)
    live = np.concatenate([resampler.resample(piece) for piece in np.split(speech, cuts)])[LAG:]
    whole = soxr.resample(speech, rate, RATE)
    assert len(whole) - len(live) in (LAG, LAG + 1)
    assert np.std(live - whole[: len(live)]) < whole.std() / 1000


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_each_period_completes_a_block_at_once(rate):
    resampler, period = LiveResampler(rate), np.zeros(rate // 50, np.float32)
    assert {len(resampler.resample(period)) for _ in range(50)} == {RATE // 50}
