"""How much the filter takes off an echo, and what the canceller does to the rest of the sound."""

import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.decision.bundle import Bundle
from edgeturn.echo.canceller import Canceller
from edgeturn.hearing.blocks import BLOCK, BlockCutter
from tests.echo.scenes import echo_scene, music, talk


def cancel(microphone, reference):
    canceller, left, residual = Canceller(Bundle.load().network("suppressor")), b"", b""
    for heard, played in BlockCutter().cut(microphone, reference):
        left += canceller.process(heard, played)[0]
        residual += canceller.residual or heard
    return canceller.subtraction, *(np.frombuffer(each, np.int16) for each in (residual, left))


def taken_off_db(microphone, residual):
    return 20 * np.log10(microphone[-2 * RATE :].std() / residual[-2 * RATE :].std())


@pytest.mark.parametrize("sound", [talk, music])
@pytest.mark.parametrize("delay_s", [0, 0.13, 0.5])
def test_the_delay_is_found_unaided(sound, delay_s):
    scene = echo_scene(sound(6), delay_s=delay_s)
    subtraction, residual, _ = cancel(scene.microphone, scene.reference)
    assert subtraction.delay_s == pytest.approx(delay_s, abs=0.003)
    assert subtraction.drift == 0
    assert taken_off_db(scene.microphone, residual) > 18


@pytest.mark.parametrize("drift", [-100e-6, 100e-6])
def test_two_clocks_that_drift_are_followed(drift):
    scene = echo_scene(talk(12), delay_s=0.05, drift=drift)
    subtraction, residual, _ = cancel(scene.microphone, scene.reference)
    assert subtraction.drift == pytest.approx(drift, abs=5e-6)
    assert taken_off_db(scene.microphone, residual) > 20


@pytest.mark.parametrize("distortion", [{"clipping": 0.25}, {"saturation": 2.5}])
def test_a_loudspeaker_that_distorts_is_learned(distortion):
    scene = echo_scene(talk(10), delay_s=0.05, **distortion)
    assert taken_off_db(scene.microphone, cancel(scene.microphone, scene.reference)[1]) > 20


@pytest.mark.parametrize(
    "change", [{"decibels": 9}, {"decibels": -12}, {"room": 1}, {"delay_s": 0.085}], ids=str
)
def test_it_recovers_from_a_change(change):
    before, after = (echo_scene(talk(12), **{"delay_s": 0.05} | each) for each in ({}, change))
    microphone = np.concatenate([before.microphone[: 5 * RATE], after.microphone[5 * RATE :]])
    assert taken_off_db(microphone, cancel(microphone, before.reference)[1]) > 18


def test_a_playback_that_fades_in_never_stops_the_filter(capfd):
    scene = echo_scene(
        music(9) * np.geomspace(1e-3, 1, 4 * RATE).take(range(9 * RATE), mode="clip")
    )
    _, residual, _ = cancel(scene.microphone, scene.reference)
    assert 20 < taken_off_db(scene.microphone, residual) < 50
    assert not capfd.readouterr().err


def test_while_nothing_plays_the_sound_only_comes_a_block_late():
    sound = talk(2).astype(np.int16)
    assert (cancel(sound, np.zeros_like(sound))[2][BLOCK:] == sound[:-BLOCK]).all()


@pytest.mark.parametrize("seed", range(4))
def test_any_samples_at_all_give_as_many_back(seed):
    rng = np.random.default_rng(seed)
    levels = rng.choice([0, 1, 300, 32768, 1e6], (2, 12)).repeat(RATE // 2, axis=1)
    heard, played = (rng.normal(0, levels)).clip(-32768, 32767).astype(np.int16)
    assert len(cancel(played if seed % 2 else heard, played)[2]) == len(heard)
