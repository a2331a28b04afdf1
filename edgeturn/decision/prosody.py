"""Pitch and loudness, relative to what is normal for the speaker."""

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import FRAME_S, Frames
from edgeturn.audio.frontend import F0, INTENSITY, MEL, VOICING
from edgeturn.hearing.voice import Voice
from edgeturn.users.profile import Profile

_PITCH_FRAMES = 20
_INTENSITY_FRAMES = 50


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
