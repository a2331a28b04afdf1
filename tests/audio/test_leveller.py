import numpy as np
import pytest
import webrtcvad

from edgeturn.audio import RATE
from edgeturn.audio.leveller import BLOCK_BYTES, Leveller
from edgeturn.errors import EdgeturnError
from examples.rig.speech import mix, say, silence

BLOCKS_PER_S = 50


def room(level_db, seconds):
    """Steady noise, stronger at low frequencies."""
    white = np.random.default_rng(0).normal(size=round(seconds * RATE))
    noise = np.convolve(white, 0.8 ** np.arange(40), "same")
    return mix(noise / noise.std() * 32768 * 10 ** (level_db / 20))


def words(peak_db):
    speech = say("turn on the light in the living room")
    return mix(speech * (32768 * 10 ** (peak_db / 20) / abs(speech).max()))


def level(samples, leveller=None):
    leveller, audio = leveller or Leveller(), samples.tobytes()
    ends = range(BLOCK_BYTES, len(audio) + 1, BLOCK_BYTES)
    return [leveller.process(audio[end - BLOCK_BYTES : end]) for end in ends]


def heard(*parts):
    vad = webrtcvad.Vad(0)
    return np.array([vad.is_speech(block, RATE) for block in level(np.concatenate(parts))])


@pytest.mark.parametrize(
    "before",
    [silence(0), silence(3), room(-90, 3), room(-20, 3)],
    ids=["at once", "digital silence", "a quiet room", "a loud noise"],
)
def test_very_quiet_speech_is_heard_after(before):
    speech = mix(words(-55), room(-90, 1))
    pause = room(-90, 0.2) if before.any() else silence(0)
    assert heard(before, pause, speech)[-len(speech) // 320 :].mean() > 0.85


@pytest.mark.parametrize("level_db", [-90, -75, -60, -45, -30, -15])
@pytest.mark.parametrize("quiet_s", [0, 2])
def test_steady_noise_is_soon_ignored(level_db, quiet_s):
    blocks = heard(silence(quiet_s), room(level_db, 5))
    assert not blocks[round((quiet_s + 1.3) * BLOCKS_PER_S) :].any()


def test_speech_over_loud_noise_is_heard():
    speech = words(-6)
    assert heard(room(-30, 3), mix(speech, room(-30, 3))[: len(speech)])[150:].mean() > 0.7


def test_the_level_is_the_inputs_without_its_offset():
    leveller = Leveller()
    level(mix(9000 + 328 * np.sin(np.arange(320))), leveller)
    assert leveller.level_db == pytest.approx(-43, abs=0.2)


def test_an_offset_alone_is_silence():
    assert level(silence(0.1) + 9000) == [bytes(BLOCK_BYTES)] * 5


def test_a_block_of_another_length_is_refused():
    with pytest.raises(EdgeturnError, match="640 bytes, not 320"):
        Leveller().process(bytes(320))
