"""The silence that a microphone would have gone on hearing."""

import numpy as np

from edgeturn.audio import RATE, Samples


def room_tone(samples: Samples, seconds: float) -> Samples:
    """Noise shaped like the quietest part of a recording, to make its silences longer."""
    length, window = max(round(seconds * RATE), 2), 1024
    windows = np.resize(samples, (max(len(samples) // window, 1), window))
    quiet = windows[np.argsort(windows.std(axis=1))[:3]]
    shape = np.abs(np.fft.rfft((quiet - quiet.mean()) * np.hanning(window))).mean(axis=0)
    white = np.fft.rfft(np.random.default_rng(0).standard_normal(length))
    gain = np.interp(np.linspace(0, 1, len(white)), np.linspace(0, 1, len(shape)), shape)
    tone = np.fft.irfft(white * gain, length)
    return (quiet.mean() + tone * quiet.std() / (tone.std() + 1e-9)).round().astype(np.int16)
