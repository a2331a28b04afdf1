"""Spoken test input, synthesised by espeak-ng, so that a test can read as what was said."""

import io
import subprocess
import wave
from functools import cache
from typing import Any

import numpy as np
import soxr

from edgeturn.audio import RATE, Samples


@cache
def say(text: str, voice: str = "en-us", words_per_minute: int = 160) -> Samples:
    """The words alone, with no silence around them."""
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(words_per_minute), "-a", "60"]
    wav = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    with wave.open(io.BytesIO(wav)) as file:
        spoken = np.frombuffer(file.readframes(len(wav)), np.int16)
        samples = soxr.resample(spoken, file.getframerate(), RATE)
    audible = np.flatnonzero(np.abs(samples) > 100)
    return samples[audible[0] : audible[-1]]


def silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE), np.int16)


def recording(*parts: str | float | np.ndarray, **voice: Any) -> Samples:
    """Texts, pauses in seconds and ready samples in a row, over the hiss of a quiet room."""
    said = (say(part, **voice) if isinstance(part, str) else part for part in parts)
    speech = np.concatenate([p if isinstance(p, np.ndarray) else silence(p) for p in said])
    return mix(speech, np.random.default_rng(0).normal(0, 8, len(speech)))


def mix(*tracks: np.ndarray) -> Samples:
    """The sum of tracks that start together, clipped as a microphone would."""
    total = np.zeros(max(map(len, tracks)))
    for track in tracks:
        total[: len(track)] += track
    return total.round().clip(-32768, 32767).astype(np.int16)
