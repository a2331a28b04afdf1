"""Speech for the checks to try things on."""

import wave
from pathlib import Path

import numpy as np

from edgeturn.audio import Samples


def spoken_sample() -> Samples:
    """One request by espeak-ng, with silence after it. Reading it takes no decoding library."""
    with wave.open(str(Path(__file__).with_name("sample.wav"))) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)
