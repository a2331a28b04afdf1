"""Finds where a user's speech begins and ends, over talk that goes on under it.

Each block has some evidence of being the user's: by band, since their "s" is softer than the talk's
vowels but louder than its "s", and by level and pitch. The edge is where the sum of that evidence
peaks, preferably in a dip. `python -m benchmarks.edges` fits the weights.
"""

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio.frontend import F0, INTENSITY, MEL
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.stretch import Stretch

Values = NDArray[np.floating]

# A weight for each column of `edge_cues`.
# fmt: off
_START_WEIGHTS = (
    -1.12, -0.76, 0.39, 0.16, 0.95, 1.03, 1.15, 0.73, 1.03, 0.56, -0.73, 0.31, -0.04, 0.51, 0.8,
)
_END_WEIGHTS = (
    -0.3, -0.54, 0.23, -0.03, 0.48, -0.19, 0.24, 0.72, 0.91, -0.06, -0.56, 0.06, -2.66, -0.62, 2.64,
)
# fmt: on

_UNHEARD_BAND_DB = 3.0
_PITCH_SPREAD, _ANY_PITCH = 0.1, 0.05
_FALL_BLOCKS = 4


def end_of_user(sound: Stretch, talk: Stretch, user: Stretch) -> int:
    """How many blocks of a sound pass before only the talk is left."""
    return 1 + int((edge_cues(sound, talk, user) @ _END_WEIGHTS).argmax())


def start_of_user(sound: Stretch, talk: Stretch, user: Stretch) -> int:
    """How many blocks of a sound pass before the user comes in."""
    return len(sound) - 1 - int((edge_cues(sound[::-1], talk, user) @ _START_WEIGHTS).argmax())


def edge_cues(sound: Stretch, talk: Stretch, user: Stretch) -> Values:
    """A row for each block, as the last of the user's. The sound's first block is surely theirs."""
    features, gap_db = sound.features, user.level_db - talk.level_db
    # The talk may not have reached its peak in every band yet, so the user's peaks stand in.
    likely_db = user.peak_features[MEL] - gap_db - _UNHEARD_BAND_DB
    bands_db = np.sort(features[:, MEL] - np.maximum(talk.peak_features[MEL], likely_db))
    over_db, f0 = features[:, INTENSITY] - talk.level_db, features[:, F0]
    of_each_block = [
        np.ones(len(sound)),
        np.full(len(sound), _ramp(np.array(gap_db), 6, 20)),
        _ramp(bands_db, 0, 6).mean(axis=1),
        _ramp(bands_db, 6, 12).mean(axis=1),
        _ramp(bands_db[:, -4], -8, 0),
        _ramp(bands_db[:, -4], 0, 8),
        _ramp(bands_db[:, -12], -4, 4),
        _ramp(over_db, -12, 0),
        _ramp(over_db, 0, 6),
        _ramp(over_db - gap_db, -16, -6),
        f0 > 0,
        np.log(_pitch_density(f0, user) / _pitch_density(f0, talk)),
    ]
    times_s = [frame.end_s for frame in sound.frames]
    places = np.arange(len(sound))
    of_the_edge = [
        _ramp(np.minimum(over_db, over_db.take(places + 1, mode="clip")), -25, 0),
        _ramp(over_db.take(places - _FALL_BLOCKS, mode="clip") - over_db, 0, 15),
        _ramp(np.abs(np.diff(times_s, append=times_s[-1])) - BLOCK_S, 0, 0.1),
    ]
    return np.concatenate([np.cumsum(of_each_block, axis=1), of_the_edge]).T


def _pitch_density(f0: Values, voice: Stretch) -> Values:
    known = voice.features[voice.features[:, F0] > 0, F0]
    distances = np.log((f0[:, None] + 1) / known) / _PITCH_SPREAD
    return np.exp(-(distances**2) / 2).sum(axis=1) / max(len(known), 1) + _ANY_PITCH


def _ramp(values: Values, low: float, high: float) -> Values:
    return np.minimum(np.maximum((values - low) / (high - low), 0), 1)
