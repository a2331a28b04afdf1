"""The pitch and loudness of a stretch of speech."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import Frames
from edgeturn.audio.frontend import F0, INTENSITY, MEL
from edgeturn.users.profile import Profile, Running

_SPEECH_RANGE_DB = 25  # frames further under the peak are not speech
_HUM_RANGE_DB, _HUM_TILT_DB = 15, 13
_NASAL_BANDS, _OPEN_BANDS = slice(0, 5), slice(9, None)  # under 350 Hz, and over 600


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


def is_hummed(frames: Frames) -> bool:
    """With closed lips, a voice has next to nothing above its lowest resonance."""
    loud = frames[frames[:, INTENSITY] > frames[:, INTENSITY].max() - _HUM_RANGE_DB]
    low_db, high_db = (loud[:, MEL][:, bands].max(axis=1) for bands in (_NASAL_BANDS, _OPEN_BANDS))
    return bool(np.mean((loud[:, F0] > 0) & (low_db - high_db > _HUM_TILT_DB)) > 0.8)


def _spread(values: NDArray[np.float32]) -> Spread:
    return Spread(float(values.mean()), float(values.var()))
