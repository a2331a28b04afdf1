"""Sounds that are not speech: recorded ones, bent out of shape, and made-up ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
import soxr
from scipy import fft, signal

from edgeturn.audio import RATE
from edgeturn.audio.convert import Converter
from edgeturn.audio.files import AUDIO_SUFFIXES, read_audio
from edgeturn.errors import EdgeturnError

# Never trained on, so that the benchmarks can show how unknown noise fares.
HELD_OUT = ("clock", "helicopter", "running-tap")
INSTRUMENTS = Path("/usr/share/sonic-pi/samples")  # Debian's sonic-pi-samples, CC0

_Maker = Callable[[int, np.random.Generator], np.ndarray]


def unit_level(sound: np.ndarray) -> np.ndarray:
    return sound / (sound.std() + 1e-9)


def coloured(length: int, rng: np.random.Generator) -> np.ndarray:
    """Steady noise, from hiss to rumble."""
    size = fft.next_fast_len(length, real=True)
    spectrum = fft.rfft(rng.standard_normal(size, np.float32))
    hertz = np.linspace(0, RATE / 2, len(spectrum), dtype=np.float32)
    slope = (hertz + rng.uniform(30, 300)) ** -rng.uniform(0, 1.3)
    return unit_level(fft.irfft(spectrum * slope, size)[:length])


@dataclass(frozen=True)
class NoiseFiles:
    rooms: tuple[Path, ...]
    music: tuple[Path, ...]
    instruments: tuple[Path, ...]

    @classmethod
    def find(cls, data: Path, instruments: Path = INSTRUMENTS) -> Self:
        folders = data / "noise", data / "music/train", instruments
        found = [tuple(sorted(filter(_is_for_training, folder.glob("*")))) for folder in folders]
        for folder, files in zip(folders, found, strict=True):
            if not files:
                raise EdgeturnError(f"there are no sounds in {folder}")
        return cls(*found)


def _is_for_training(file: Path) -> bool:
    return file.suffix in AUDIO_SUFFIXES and file.stem not in HELD_OUT


class Noises:
    def __init__(self, files: NoiseFiles, mix_down: bool = True) -> None:
        self._rooms, self._music = (
            [read_audio(file).astype(np.float32) for file in kind]
            for kind in (files.rooms, files.music)
        )
        self._instruments = [
            _mixed_down(file) if mix_down else read_audio(file).astype(np.float32)
            for file in files.instruments
        ]

    def draw(self, length: int, rng: np.random.Generator) -> np.ndarray:
        rooms, music = partial(_excerpt, self._rooms), partial(_excerpt, self._music)
        kinds: list[_Maker] = [rooms, music, self._instrument, _tune, _machine, _bursts, _whistles]
        shares = [0.42, 0.16, 0.11, 0.1, 0.06, 0.11, 0.04]
        noise = kinds[rng.choice(len(kinds), p=shares)](length, rng)
        return unit_level(noise).astype(np.float32)

    def music(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """A piece, or two at once, and at times more instruments."""
        pieces = [_excerpt(self._music, length, rng) for _ in range(rng.choice([1, 1, 2]))]
        if rng.random() < 0.4:
            pieces.append(self._instrument(length, rng))
        return unit_level(np.sum([unit_level(piece) for piece in pieces], axis=0))

    def _instrument(self, length: int, rng: np.random.Generator) -> np.ndarray:
        track = np.zeros(length, np.float32)
        for _ in range(rng.integers(1, 7)):
            sound = self._instruments[rng.integers(len(self._instruments))][:length]
            sound = soxr.resample(sound, RATE * rng.uniform(0.6, 1.7), RATE, "LQ")
            _add_somewhere(track, unit_level(sound), rng)
        return track


load_noises = cache(Noises)


def _mixed_down(file: Path) -> np.ndarray:
    """As a room would hear it. `read_audio` takes one channel, as of a microphone."""
    frames, rate = soundfile.read(file, dtype="float32", always_2d=True)
    return Converter(rate).convert(frames.mean(axis=1)[:, None], last=True).astype(np.float32)


def _excerpt(sources: list[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
    source = sources[rng.integers(len(sources))]
    speed = 1.0 if rng.random() < 0.4 else rng.uniform(0.65, 1.4)
    places = rng.integers(len(source)) + np.arange(int(length * speed) + 8)
    piece = source.take(places, mode="wrap")[:: -1 if rng.random() < 0.15 else 1]
    return soxr.resample(piece, RATE * speed, RATE, "LQ")[:length]


def _tune(length: int, rng: np.random.Generator) -> np.ndarray:
    """Notes at a voice's pitch, as of a flute, a string or a synthesiser."""
    track, harmonics = np.zeros(length), np.arange(1, rng.integers(3, 20))
    timbre = harmonics ** -rng.uniform(0.4, 2) * np.exp(rng.normal(0, rng.random(), len(harmonics)))
    cycle = timbre @ np.sin(np.outer(harmonics, np.linspace(0, 2 * np.pi, 2048, endpoint=False)))
    lowest_hz, vibrato = rng.uniform(70, 260), rng.choice([0, rng.uniform(0, 0.08)])
    attack_s, decay = np.exp(rng.uniform(-5.5, -2)), rng.uniform(0, 8)
    for _ in range(round(length / RATE * rng.uniform(0.5, 6)) + 1):
        t = np.arange(int(RATE * rng.uniform(0.12, 1.2))) / RATE
        hertz = lowest_hz * 2 ** (rng.integers(25) / 12)
        turns = np.cumsum(hertz * (1 + vibrato * np.sin(rng.uniform(25, 45) * t))) / RATE
        swell = np.minimum(np.minimum(t / attack_s, (t[-1] - t) * 50), np.exp(-decay * t))
        _add_somewhere(track, cycle[(turns % 1 * len(cycle)).astype(int)] * swell, rng)
    return track


def _machine(length: int, rng: np.random.Generator) -> np.ndarray:
    """An engine, a motor or a rotor: harmonics that drift, in noise that throbs."""
    t = np.arange(length) / RATE
    drift = np.interp(t, np.linspace(0, t[-1], 5), rng.normal(0, rng.uniform(0, 0.2), 5))
    phase = np.cumsum(np.exp(rng.uniform(3, 6) + drift)) / RATE
    hum = signal.lfilter([1], [1, -rng.uniform(0, 0.95)], phase % 1 - 0.5)
    throb = 1 + rng.random() * np.sin(2 * np.pi * rng.uniform(2, 30) * t)
    return unit_level(hum) + rng.uniform(0.1, 3) * coloured(length, rng) * throb


def _bursts(length: int, rng: np.random.Generator) -> np.ndarray:
    """Knocks, clicks, splashes and coughs: noise through resonances, dying away."""
    track = np.zeros(length)
    for _ in range(rng.integers(1, 14)):
        size = int(RATE * np.exp(rng.uniform(-4.5, -0.5)))
        burst = rng.standard_normal(size) * np.exp(-np.linspace(0, rng.uniform(1, 6), size))
        peaks = (signal.iirpeak(hz, rng.uniform(1, 12), RATE) for hz in rng.uniform(100, 3800, 3))
        _add_somewhere(
            track, unit_level(np.sum([signal.lfilter(*peak, burst) for peak in peaks], 0)), rng
        )
    return track


def _whistles(length: int, rng: np.random.Generator) -> np.ndarray:
    """Beeps, sirens, birds and squeaks."""
    track = np.zeros(length)
    for _ in range(rng.integers(1, 9)):
        size = int(RATE * rng.uniform(0.08, 1.2))
        glide = np.interp(np.arange(size), [0, size / 2, size], rng.normal(0, 0.3, 3))
        phase = 2 * np.pi * np.cumsum(np.exp(rng.uniform(5.8, 8) + glide * rng.integers(2))) / RATE
        tone = np.tanh(rng.uniform(0.3, 5) * np.sin(phase) + rng.random())
        _add_somewhere(track, (tone - tone.mean()) * signal.windows.tukey(size, rng.random()), rng)
    return track


def _add_somewhere(track: np.ndarray, sound: np.ndarray, rng: np.random.Generator) -> None:
    place = track[rng.integers(len(track)) :][: len(sound)]
    place += sound[: len(place)] * rng.uniform(0.3, 1)
