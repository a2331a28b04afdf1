"""The silence that a microphone would have gone on hearing."""

import numpy as np

from edgeturn.audio import RATE, Samples

_WINDOW = 1024
_ROOM_WINDOWS = 6  # a recording with this many steady quiet ones has some silence
_QUIET_ROOM = 0.01  # its level beside the speech


def room_tone(samples: Samples, seconds: float) -> Samples:
    """Noise shaped like the quietest part of a recording, to make its silences longer."""
    length, windows = max(round(seconds * RATE), 2), _windows(samples)
    quiet = windows[np.argsort(windows.std(axis=1))[:3]]
    shape = np.abs(np.fft.rfft((quiet - quiet.mean()) * np.hanning(_WINDOW))).mean(axis=0)
    white = np.fft.rfft(np.random.default_rng(0).standard_normal(length))
    gain = np.interp(np.linspace(0, 1, len(white)), np.linspace(0, 1, len(shape)), shape)
    tone = np.fft.irfft(white * gain, length)
    return (quiet.mean() + tone * quiet.std() / (tone.std() + 1e-9)).round().astype(np.int16)


def silence_after(samples: Samples, seconds: float) -> Samples:
    """Room tone, even for a recording that was cut so tightly that its quietest part is speech."""
    tone, levels = room_tone(samples, seconds), np.sort(_windows(samples).std(axis=1))
    if len(levels) > 2 * _ROOM_WINDOWS and levels[_ROOM_WINDOWS - 1] <= 1.5 * levels[0]:
        return tone
    gain = min(_QUIET_ROOM * levels[-1] / (tone.std() + 1e-9), 1)
    return (tone.mean() + gain * (tone - tone.mean())).round().astype(np.int16)


def lengthened(samples: Samples, tone: Samples) -> Samples:
    """The tone follows the microphone, and silence the reference if there is one."""
    return np.concatenate([samples, tone if samples.ndim == 1 else np.c_[tone, 0 * tone]])


def _windows(samples: Samples) -> Samples:
    return np.resize(samples, (max(len(samples) // _WINDOW, 1), _WINDOW))
