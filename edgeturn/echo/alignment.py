"""Finds how late the echo is, and how fast that changes when two sound cards' clocks differ.

Both come from looks at the whitened cross-spectrum of microphone and reference (GCC-PHAT). The
delay is the peak of its correlation. The drift is how fast the whole spectrum turns against its
own past, which is far more exact, since the room's response cancels out.
"""

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import Samples

HEARD = 7680  # samples of the microphone in one look
PLAYED = 16384  # and of the reference, which reach that much further back
LONGEST_DELAY = PLAYED - HEARD - 256  # 528 ms

Spectrum = NDArray[np.complex64]

_EDGE = 320
_CLEAR_PEAK = 7.0  # times the correlation's RMS around it
_AROUND = 400
_BETTER_PEAK = 1.5  # times that at the delay in use
_WANDER = 3  # samples that the peak may move between looks
_CORRELATION_MEMORY, _SPECTRUM_MEMORY, _DRIFT_MEMORY = 0.6, 0.7, 0.98
_BANDS = 64
_LEAST_FIT = 0.04
_LONGEST_GAP = 8 * HEARD
_LEAST_DRIFT, _LARGEST_DRIFT = 4e-6, 300e-6  # less is likelier to be an error
_SHIFTS = np.linspace(-2.5, 2.5, 251)
_RADIANS = np.linspace(0, np.pi, PLAYED // 2 + 1, dtype=np.float32)[1:]
_BAND_RADIANS = _RADIANS.reshape(_BANDS, -1).mean(axis=1)
_SHIFT_TURNS = np.exp(1j * np.outer(_SHIFTS, _BAND_RADIANS)).astype(np.complex64)


def _tapered(length: int) -> NDArray[np.float32]:
    ramp = np.minimum(np.arange(length) + 0.5, np.arange(length)[::-1] + 0.5) / _EDGE
    return np.sin(np.pi / 2 * ramp.clip(max=1), dtype=np.float32) ** 2


_HEARD_WINDOW, _PLAYED_WINDOW = _tapered(HEARD), _tapered(PLAYED)


def cross_spectrum(heard: Samples, played: Samples) -> Spectrum:
    """Both end at the same time."""
    both = np.zeros((2, PLAYED), np.float32)
    both[0, -HEARD:], both[1] = heard * _HEARD_WINDOW, played * _PLAYED_WINDOW
    microphone, loudspeaker = np.fft.rfft(both)
    cross = microphone * loudspeaker.conj()
    return cross * (1 / (np.abs(cross) + 1))


class DelayFinder:
    def __init__(self) -> None:
        self._correlation = np.zeros(LONGEST_DELAY, np.float32)

    def look(self, cross: Spectrum, in_use: float | None) -> float | None:
        """In samples, if it is clear. It stays near the one `in_use` unless another is better."""
        self._correlation *= _CORRELATION_MEMORY
        self._correlation += np.fft.irfft(cross)[:LONGEST_DELAY]
        power = self._correlation**2
        best = int(power.argmax())
        if in_use is not None:
            first = min(max(round(in_use) - _WANDER, 0), LONGEST_DELAY - 1)
            near = first + int(power[first : first + 2 * _WANDER + 1].argmax())
            best = best if power[best] > _BETTER_PEAK**2 * power[near] else near
        if power[best] <= _CLEAR_PEAK**2 * power[max(best - _AROUND, 0) : best + _AROUND].mean():
            return None
        peak = power[(first := max(best - 1, 0)) : best + 2]
        return first + float(peak @ np.arange(len(peak)) / peak.sum())


class DriftMeter:
    """A straight line through the shifts that it sees. A new echo path starts a parallel one."""

    def __init__(self) -> None:
        self.drift = 0.0  # samples that the delay grows by in each sample
        self._past: Spectrum | None = None
        self._seen_at = 0
        self._weight = 0.0  # of the looks on this line
        self._from_centre = np.zeros(2)  # the time and shift of the latest, from their mean
        self._moments = np.zeros(2)  # of time with time, and with shift

    def look(self, cross: Spectrum, now: int) -> None:
        gap, cross = now - self._seen_at, cross[1:]
        if self._past is None or gap > _LONGEST_GAP:
            self._past, self._seen_at, self._weight = cross, now, 0.0
            return
        bands = (cross * self._past.conj()).reshape(_BANDS, -1).mean(axis=1)
        fits = (_SHIFT_TURNS @ (bands * np.exp(1j * _BAND_RADIANS * gap * self.drift))).real
        if (fit := float(fits.max()) / _BANDS) > _LEAST_FIT:
            shift = gap * self.drift + float(_SHIFTS[fits.argmax()])
            turned = self._past * (np.cos(_RADIANS * shift) - 1j * np.sin(_RADIANS * shift))
            self._past = _SPECTRUM_MEMORY * turned + (1 - _SPECTRUM_MEMORY) * cross
            self._seen_at = now
            self._add(np.array([gap, shift]), fit)

    def start_again(self) -> None:
        self._past = None

    def _add(self, step: NDArray[np.float64], weight: float) -> None:
        if not self._weight:
            self._weight, self._from_centre = weight, np.zeros(2)
        away, earlier = self._from_centre + step, _DRIFT_MEMORY * self._weight
        self._weight = earlier + weight
        self._from_centre = away * earlier / self._weight
        self._moments = _DRIFT_MEMORY * self._moments + weight * self._from_centre[0] * away
        drift = float(np.clip(self._moments[1] / self._moments[0], -_LARGEST_DRIFT, _LARGEST_DRIFT))
        self.drift = drift if abs(drift) > _LEAST_DRIFT else 0.0
