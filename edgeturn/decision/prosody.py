"""Pitch and loudness, relative to what is normal for the speaker."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import FRAME_S, Frames
from edgeturn.audio.frontend import F0, INTENSITY, MEL, VOICING
from edgeturn.users.profile import Profile, Running

_SPEECH_RANGE_DB = 25  # frames further under the peak are not speech
_PITCH_FRAMES = 20
_INTENSITY_FRAMES = 50


@dataclass(frozen=True)
class Spread:
    mean: float
    variance: float

    def blended(self, known: Running, typical_variance: float) -> "Spread":
        """With the user's norm, which counts less the further this turn is from it."""
        trust = known.count / (known.count + 3)
        share = trust / 2 / (1 + (self.mean - known.mean) ** 2 / (4 * typical_variance))
        variance = (self.variance + typical_variance + trust * known.variance) / (2 + trust)
        return Spread(self.mean + share * (known.mean - self.mean), variance)

    def z_scores(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.clip((values - self.mean) / self.variance**0.5, -6, 6)


@dataclass(frozen=True)
class Voice:
    """The pitch and loudness of some speech. Whispers have no `log_f0`."""

    log_f0: Spread | None
    intensity_db: Spread
    peak_db: float

    def added_to(self, profile: Profile) -> Profile:
        pitch, loudness = self.log_f0, self.intensity_db
        return replace(
            profile,
            log_f0=profile.log_f0.plus(pitch.mean, pitch.variance) if pitch else profile.log_f0,
            intensity_db=profile.intensity_db.plus(loudness.mean, loudness.variance),
        )


def measure_voice(frames: Frames) -> Voice:
    intensity_db = frames[:, INTENSITY]
    peak_db = float(intensity_db.max())
    speech = frames[intensity_db > peak_db - _SPEECH_RANGE_DB]
    log_f0 = np.log(speech[speech[:, F0] > 0, F0])
    return Voice(_spread(log_f0) if len(log_f0) else None, _spread(speech[:, INTENSITY]), peak_db)


def normalised(frames: Frames, voice: Voice, profile: Profile) -> Frames:
    """The frames with pitch and intensity as z-scores, and the spectrum relative to the speech."""
    result, voiced = np.zeros_like(frames), frames[:, F0] > 0
    if voice.log_f0:
        norm = voice.log_f0.blended(profile.log_f0, typical_variance=0.15**2)
        result[voiced, F0] = norm.z_scores(np.log(frames[voiced, F0]))
    norm = voice.intensity_db.blended(profile.intensity_db, typical_variance=7.0**2)
    result[:, INTENSITY] = norm.z_scores(frames[:, INTENSITY])
    result[:, VOICING] = frames[:, VOICING] + voiced
    result[:, MEL] = np.maximum(frames[:, MEL] - voice.peak_db, -72) / 16 + 2.5
    return result


def contour_cues(frames: Frames) -> list[float]:
    """Meena et al.'s cues, from normalised frames that stop at the end of speech."""
    voiced = np.flatnonzero(frames[:, VOICING] >= 1)[-_PITCH_FRAMES:]
    last = np.arange(len(frames))[-_INTENSITY_FRAMES:]
    return [
        *_trend(voiced, frames[voiced, F0]),
        len(voiced) / _PITCH_FRAMES,
        *_trend(last, frames[last, INTENSITY]),
    ]


def _trend(places: NDArray[np.intp], values: NDArray[np.float32]) -> list[float]:
    """Mean, slope per 100 ms and correlation with time; then their absolute values."""
    if len(values) < 3:
        return [0.0] * 6
    mean = values.sum() / len(values)
    x, y = (places - places.sum() / len(places)) * FRAME_S * 10, values - mean
    trend = [mean, np.clip(x @ y / (x @ x), -4, 4), x @ y / np.sqrt((x @ x) * (y @ y) + 1e-9)]
    return [float(value) for value in (*trend, *map(abs, trend))]


def _spread(values: NDArray[np.float32]) -> Spread:
    return Spread(float(values.mean()), float(values.var()))
