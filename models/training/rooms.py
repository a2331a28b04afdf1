"""Makes a recording sound as if it came from another person, room and microphone."""

import numpy as np
import soxr
from scipy import fft, signal

from edgeturn.audio import RATE, Samples
from edgeturn.audio.room_tone import room_tone
from edgeturn.hearing.segmenter import Span
from models.training.noises import Noises, coloured, unit_level

_WHISPERED_SHARE = 0.05
_FADING_SHARE = 0.15


def restage(
    samples: Samples, spans: tuple[Span, ...], rng: np.random.Generator
) -> tuple[np.ndarray, tuple[Span, ...]]:
    """The turn at another speed and with another lead-in, its speech at unit level.

    Some are whispered, and some trail off.
    """
    speed = rng.uniform(0.88, 1.14)
    sound = soxr.resample(samples.astype(np.float32), RATE * speed, RATE, "LQ")
    shift_s = max(rng.uniform(-0.6, 0.8), -spans[0][0] / speed)
    shift = round(shift_s * RATE)
    sound = np.concatenate([room_tone(samples, shift_s), sound]) if shift > 0 else sound[-shift:]
    spans = tuple((start / speed + shift_s, end / speed + shift_s) for start, end in spans)
    if rng.random() < _WHISPERED_SHARE:
        sound = whispered(sound, rng)
    if rng.random() < _FADING_SHARE:
        fade_s, t = (
            (spans[-1][1] - rng.uniform(0.3, 0.9), spans[-1][1]),
            np.arange(len(sound)) / RATE,
        )
        sound = sound * gain(np.interp(t, fade_s, (0, -rng.uniform(4, 14))))
    return (sound - sound.mean()) / (speech_of(sound, spans).std() + 1e-9), spans


def whispered(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noise with the speech's formants, and without the low end that vocal folds give."""
    hertz, _, spectra = signal.stft(sound, RATE, nperseg=384, noverlap=288)
    cepstra = fft.irfft(np.log(np.abs(spectra) + 1e-3 * sound.std() + 1e-9), axis=0)
    kept = rng.integers(20, 34)  # shorter than any pitch period
    cepstra[kept : 1 - kept] = 0
    tilt = 1 / (1 + (rng.uniform(250, 800) / (hertz[:, None] + 1)) ** rng.uniform(1.5, 3))
    breath = signal.stft(rng.standard_normal(len(sound)), RATE, nperseg=384, noverlap=288)[2]
    shaped = breath * np.exp(fft.rfft(cepstra, axis=0).real) * tilt
    return signal.istft(shaped, RATE, nperseg=384, noverlap=288)[1][: len(sound)]


def speech_of(sound: np.ndarray, spans: tuple[Span, ...]) -> np.ndarray:
    return np.concatenate([sound[round(start * RATE) : round(end * RATE)] for start, end in spans])


def in_a_room(
    speech: np.ndarray, noises: Noises, noisy_share: float, rng: np.random.Generator
) -> Samples:
    """Speech at unit level, or silence, as some microphone in some room would take it."""
    sound = speech
    if rng.random() < noisy_share:
        sound = sound + noises.draw(len(sound), rng) * gain(-rng.uniform(3, 25))
    if rng.random() < 0.85:
        sound = sound + coloured(len(sound), rng) * gain(-rng.uniform(15, 60))
    sound = _through_room_and_microphone(sound.astype(np.float32), rng)
    level_db = rng.uniform(-36, -16) if rng.random() < 0.7 else rng.uniform(-66, -2)
    return clipped(unit_level(sound) * gain(level_db) * 32768)


def clipped(sound: np.ndarray) -> Samples:
    return sound.round().clip(-32768, 32767).astype(np.int16)


def _through_room_and_microphone(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = fft.next_fast_len(len(sound) + RATE // 2, real=True)
    hertz = np.linspace(0, RATE / 2, size // 2 + 1)
    response = gain(np.interp(hertz, [0, 200, 500, 1200, 2500, 5000, 8000], rng.normal(0, 3.5, 7)))
    if rng.random() < 0.3:  # a telephone line
        response = response / (1 + (rng.uniform(150, 350) / (hertz + 1)) ** 4)
        response = response / (1 + (hertz / rng.uniform(3300, 3800)) ** rng.uniform(20, 100))
    if rng.random() < 0.45:
        response = response * fft.rfft(_impulse_response(rng), size)
    return fft.irfft(fft.rfft(sound, size) * response.astype(np.complex64), size)[: len(sound)]


def _impulse_response(rng: np.random.Generator) -> np.ndarray:
    t = np.arange(RATE // 2) / RATE
    reverberation = rng.standard_normal(len(t)) * gain(-60 * t / rng.uniform(0.15, 0.7))
    reverberation *= gain(-rng.uniform(-6, 14)) / np.linalg.norm(reverberation)
    reverberation[0] = 1
    return reverberation


def gain(decibels: float | np.ndarray) -> np.ndarray:
    return 10 ** (np.asarray(decibels) / 20)
