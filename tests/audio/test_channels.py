"""Which channel is heard when none is named."""

import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.audio.channels import tracks
from edgeturn.audio.convert import Converter
from examples.rig.speech import recording

SPEECH = recording(2.5, "open the garage door.", 1.0) / np.float32(32768)
PLAYBACK = np.resize(recording("here is the news at nine", 9.0), len(SPEECH)) / np.float32(12000)
RAW = SPEECH + PLAYBACK / 2
NOTHING = 0 * SPEECH


def hiss(seed):
    return np.random.default_rng(seed).normal(0, 0.001, len(SPEECH))


DEVICES = {
    "plain stereo": [SPEECH + hiss(0), SPEECH + hiss(1)],
    "opposite phase": [SPEECH, -SPEECH],
    "right only": [hiss(0), SPEECH + hiss(1)],
    "one of four": [NOTHING, NOTHING, SPEECH, NOTHING],
    "one of four, with crosstalk": [SPEECH / 50 + hiss(0), hiss(1), hiss(2), SPEECH + hiss(3)],
    "an array with its playback": [SPEECH, RAW, RAW, RAW, RAW, PLAYBACK],
    "that behind plug": [SPEECH, RAW, RAW, RAW, RAW, PLAYBACK, NOTHING, NOTHING],
    "one input of eight": [*map(hiss, range(6)), SPEECH + hiss(6), hiss(7)],
}


def converted(columns, step, reference=None):
    frames, converter = np.stack(columns, axis=1).astype(np.float32), Converter(RATE, reference)
    pieces = [converter.convert(frames[at : at + step]) for at in range(0, len(frames), step)]
    return tracks(np.concatenate(pieces))


@pytest.mark.parametrize("step", [320, 1 << 15], ids=["live", "file"])
@pytest.mark.parametrize("device", DEVICES)
def test_the_speech_is_heard_and_nothing_else(device, step):
    assert np.corrcoef(converted(DEVICES[device], step)[0], SPEECH)[0, 1] > 0.99


@pytest.mark.parametrize("reference", range(3))
def test_the_reference_is_never_taken_for_the_microphone(reference):
    columns = [NOTHING, SPEECH]
    columns.insert(reference, PLAYBACK / 3)
    heard, played = converted(columns, 320, reference)
    assert np.corrcoef(heard, SPEECH)[0, 1] > 0.99
    assert np.corrcoef(played, PLAYBACK)[0, 1] > 0.99
