import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.decision.bundle import Bundle
from edgeturn.hearing.blocks import BLOCK, BLOCK_S
from edgeturn.hearing.gate import SpeechGate
from examples.rig.speech import mix, recording, say

TEXT = "open the garage door"


def frames_of(audio, start_s=0.0):
    gate = SpeechGate(Bundle.load().network("gate"), start_s)
    blocks = audio[: len(audio) // BLOCK * BLOCK].reshape(-1, BLOCK)
    return [frame for block in blocks for frame in gate.process(block.tobytes())]


@pytest.mark.parametrize("gain", [0.03, 1, 10])
@pytest.mark.parametrize("voice", ["en-us", "en-gb+f3"])
def test_it_places_the_edges_of_speech_at_any_level(voice, gain):
    frames = frames_of(mix(recording(2.0, TEXT, 1.0, voice=voice) * float(gain)), start_s=10)
    speech_s = [each.hindsight_s for each in frames if each.is_speech and each.hindsight_s >= 10]
    edges_s = 12, 12 + len(say(TEXT, voice)) / RATE
    assert (speech_s[0], speech_s[-1]) == pytest.approx(edges_s, abs=0.1)


def test_the_network_sleeps_in_a_quiet_room():
    frames = frames_of(recording(20.0))
    assert not any(frame.is_speech for frame in frames)
    assert frames[-1].end_s < 3


def test_on_waking_it_catches_up_and_hears_no_block_twice():
    ends_s = [frame.end_s for frame in frames_of(recording(5.0, TEXT, 1.0)) if frame.end_s > 4]
    assert ends_s[0] < 4.9
    assert np.diff(ends_s) == pytest.approx(BLOCK_S)
