"""Imitations of a household's noises, each at unit level."""

import numpy as np
from scipy import signal

from edgeturn.audio import RATE


def _band(noise, low_hz, high_hz):
    return signal.sosfilt(signal.butter(2, [low_hz, high_hz], "band", fs=RATE, output="sos"), noise)


def _scattered(length, rng, every_s, make):
    track = np.zeros(length + RATE)
    for at in rng.integers(length, size=round(length / RATE / every_s)):
        sound = make()
        track[at : at + len(sound)] += sound
    return track[:length]


def dishes(length, rng):
    t = np.arange(RATE // 4) / RATE

    def clink():
        return np.sin(2 * np.pi * rng.uniform(1500, 6000, (4, 1)) * t).sum(0) * np.exp(-25 * t)

    return _scattered(length, rng, 0.4, clink)


def tap(length, rng):
    gurgle = np.interp(np.arange(length), np.arange(0, length, 400), rng.random(-(-length // 400)))
    return _band(rng.standard_normal(length), 700, 6000) * (1 + gurgle)


def dog(length, rng):
    t = np.linspace(0, 1, RATE // 6)

    def bark():
        pitch_hz = rng.uniform(400, 600) * (0.7 + 0.5 * np.sin(np.pi * t))
        growl = signal.sawtooth(2 * np.pi * np.cumsum(pitch_hz) / RATE) + rng.normal(0, 0.4, len(t))
        return _band(growl, 500, 2000) * np.sin(np.pi * t**0.5)

    return _scattered(length, rng, 0.8, bark)


def engine(length, rng):
    revs_hz = 45 + 15 * np.sin(np.arange(length) / RATE)
    firing = signal.sawtooth(2 * np.pi * np.cumsum(revs_hz) / RATE)
    return _band(firing + rng.normal(0, 0.5, length), 40, 500)


def music(length, rng):
    t = np.arange(RATE * 3 // 4) / RATE

    def note():
        pitch_hz = 110 * 2 ** (rng.choice([0, 2, 4, 7, 9]) / 12 + rng.integers(3))
        phase = 2 * np.pi * pitch_hz * t + 2 * np.sin(2 * np.pi * 5 * t)
        harmonics = np.arange(1, 9)[:, None]
        return (np.sin(harmonics * phase) / harmonics).sum(0) * np.minimum(30 * t, np.exp(-4 * t))

    return _scattered(length, rng, 0.25, note)


HOUSEHOLD = [dishes, tap, dog, engine]


def noise(kind, length):
    sound = kind(length, np.random.default_rng(1))
    return sound / sound.std()


def cough():
    t = np.arange(RATE * 3 // 10) / RATE
    sound = _band(np.random.default_rng(1).standard_normal(len(t)), 300, 2500) * np.exp(-10 * t)
    return sound / sound.std()
