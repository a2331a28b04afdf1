"""Other ways in which a recorded turn could have reached the microphone. All are seeded."""

import io
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

from edgeturn.audio import RATE, Samples
from edgeturn.audio.files import read_audio
from edgeturn.evaluation.recordings import Recording
from models.training.noises import coloured, unit_level
from models.training.rooms import clipped, speech_of

Condition = Callable[[Recording, Samples], Samples]

NOISE_SNR_DB = 10
_TELEPHONE_RATE = 8000
_REVERBERATION_S = 0.5


def as_recorded(recording: Recording, samples: Samples) -> Samples:
    return samples


def telephone(recording: Recording, samples: Samples) -> Samples:
    """300 to 3400 Hz, through G.711's µ-law at 8 kHz."""
    band = signal.sosfilt(signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos"), samples)
    line, narrow = io.BytesIO(), clipped(soxr.resample(band, RATE, _TELEPHONE_RATE))
    soundfile.write(line, narrow, _TELEPHONE_RATE, "ULAW", format="WAV")
    line.seek(0)
    return soxr.resample(*soundfile.read(line, dtype="int16"), RATE)


def far_field(recording: Recording, samples: Samples) -> Samples:
    """A simulated room: RT60 0.5 s, as much echo as direct sound, 12 dB softer, at 20 dB SNR."""
    rng, t = _rng(recording), np.arange(round(_REVERBERATION_S * RATE)) / RATE
    response = rng.standard_normal(len(t)) * 10 ** (-3 * t / _REVERBERATION_S)
    response /= np.linalg.norm(response)
    response[0] = 1
    sound = signal.fftconvolve(samples, response / np.linalg.norm(response) / 4)[: len(samples)]
    return _mixed(recording, sound, coloured(len(sound), rng), snr_db=20)


def in_noise(noises: Mapping[str, Path], recording: Recording, samples: Samples) -> Samples:
    """With a stretch of the file that `noises` gives for the recording's id."""
    noise = _read_noise(noises[recording.id])
    places = _rng(recording).integers(len(noise)) + np.arange(len(samples))
    return _mixed(recording, samples, noise.take(places, mode="wrap"), NOISE_SNR_DB)


def _mixed(recording: Recording, sound: np.ndarray, noise: np.ndarray, snr_db: float) -> Samples:
    level = speech_of(sound, recording.speech).std() * 10 ** (-snr_db / 20)
    return clipped(sound + level * unit_level(noise))


def _rng(recording: Recording) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(recording.id.encode()))


_read_noise = cache(read_audio)
