from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.audio import HOP, RATE
from edgeturn.audio.frontend import COLUMNS, F0, INTENSITY, MEL, VOICING, Frontend
from edgeturn.errors import EdgeturnError
from examples.rig.speech import mix, recording, say, silence

SETTLED = slice(6, None)  # the frames whose windows are full


def voice(hz, band=(0, 4000), peak=8000):
    """A second of falling harmonics. `hz` is one pitch, or one for each sample."""
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hz, RATE)) / RATE
    wave = sum(np.sin(k * phase) / k for k in range(1, 70) if band[0] < k * np.max(hz) < band[1])
    return mix(peak * wave / abs(wave).max())


def hiss(deviation):
    return mix(np.random.default_rng(0).normal(0, deviation, RATE))


def analyse(samples):
    return Frontend().process(samples)


@pytest.mark.parametrize("hz", [60, 85, 123, 220, 347, 480, 600])
@pytest.mark.parametrize(
    "channel", [{}, {"band": (300, 3400)}, {"peak": 58}], ids=["plain", "telephone", "-55 dBFS"]
)
def test_a_steady_voice_gives_its_pitch(hz, channel):
    frames = analyse(voice(hz, **channel))[SETTLED]
    assert frames[:, F0] == pytest.approx(hz, rel=0.01)
    assert frames[:, VOICING].min() > 0.9


def test_a_glide_is_followed_20_ms_behind():
    hz = np.geomspace(100, 300, RATE)
    assert analyse(voice(hz))[6:, F0] == pytest.approx(hz[5 * HOP :: HOP][:-1], rel=0.015)


def test_hiss_is_unvoiced():
    frames = analyse(hiss(1000))[SETTLED]
    assert not frames[:, F0].any()
    assert 0 < frames[:, VOICING].mean() < 0.4


def test_a_bang_does_not_hide_a_quiet_voice():
    frames = analyse(np.concatenate([hiss(10000), voice(150, peak=58)]))
    assert frames[-80:, F0] == pytest.approx(150, rel=0.01)


def test_the_level_of_speech_does_not_change_its_pitch():
    speech = say("turn on the light in the living room")
    loud, quiet = (analyse(mix(speech * gain))[:, F0] for gain in (1, 58 / abs(speech).max()))
    assert np.mean(loud > 0) > 0.5
    assert np.isclose(quiet, loud, rtol=0.02).mean() > 0.95


def test_the_spectrum_and_the_intensity_match_numpy():
    samples = hiss(1000)
    response = np.diff(0.99 ** np.arange(2000), prepend=0)  # of the DC filter
    window = np.convolve(samples / 32768, response)[RATE - 400 : RATE]
    hann = np.sin(np.pi * (np.arange(400) + 0.5) / 400) ** 2
    power = abs(np.fft.rfft(window * hann, 512)) ** 2 / (256 * hann @ hann)
    edges, hz = np.geomspace(700 + 60, 700 + 7600, 42) - 700, np.fft.rfftfreq(512, 1 / RATE)
    bands = [np.interp(hz, edges[b : b + 3], [0, 1, 0]) @ power for b in range(40)]

    frame = analyse(samples)[-1]
    assert frame[MEL] == pytest.approx(10 * np.log10(bands), abs=0.01)
    assert frame[INTENSITY] == pytest.approx(10 * np.log10(np.mean(window**2)), abs=0.01)


@pytest.mark.parametrize("offset", [0, 20000])
def test_silence_lies_on_the_floors_from_the_first_frame(offset):
    frames = analyse(silence(0.1) + offset)
    assert frames == pytest.approx(np.tile([0, 0, -100] + [-120] * 40, (10, 1)), abs=0.001)


def test_an_offset_changes_nothing():
    assert np.array_equal(analyse(voice(150) - 12000), analyse(voice(150)))


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(st.lists(st.integers(0, RATE)))
def test_cutting_the_stream_changes_nothing(cuts):
    samples, frontend = recording("hello there", 1.0), Frontend()
    whole = analyse(samples)
    for start, end in pairwise([0, *sorted(cuts), len(samples)]):
        frames = frontend.process(samples[start:end].tobytes())
        assert np.array_equal(frames, whole[start // HOP : end // HOP])


def test_reset_forgets_everything():
    frontend = Frontend()
    frontend.process(voice(300, peak=30000)[:1234])
    frontend.reset()
    assert np.array_equal(frontend.process(voice(100, peak=58)), analyse(voice(100, peak=58)))


def test_leaving_out_the_spectrum_leaves_the_rest():
    frames = Frontend(spectrum=False).process(voice(150))
    assert frames.shape == (100, COLUMNS)
    assert np.array_equal(frames[:, : MEL.start], analyse(voice(150))[:, : MEL.start])


def test_one_channel_of_a_stereo_array_is_read_as_such():
    stereo = np.column_stack([voice(150), hiss(1000)])
    assert np.array_equal(analyse(stereo[:, 0]), analyse(voice(150)))


@pytest.mark.parametrize(
    "audio",
    [bytes(321), np.zeros(320), np.zeros((320, 2), np.int16)],
    ids=["odd", "float", "stereo"],
)
def test_anything_but_mono_int16_is_refused(audio):
    with pytest.raises(EdgeturnError, match="audio"):
        analyse(audio)
