"""Listens for the wake word: says when it was heard and, a moment later, where it ended.

A model's probability stays up for about half a second, which is an *activation*. The word is
announced as soon as the model is sure. A request in the same breath often leaves it in doubt, and
the recognizer is then asked.

The word ends a little before the middle of the activation, at the quietest moment near there. That
is rough, so the recognizer also tells whether anything has followed it.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymicro_wakeword import MicroWakeWordFeatures

from edgeturn.audio import FRAME_S, HOP
from edgeturn.hearing.history import History
from edgeturn.wake.models import WakeWordModel

_ACTIVE, _LIKELY = 0.04, 0.2
_FALLEN, _FALLEN_FOR_S, _LONGEST_ACTIVATION_S = 0.4, 0.1, 1.1  # a share of its peak, and how long
_REST_S = 0.4  # after one, whose tail must not count again

# In nats. More sounds like a short word, so each letter that it lacks to a long one asks for more.
_LEAST_EVIDENCE, _LONG_WORD, _EVIDENCE_PER_LETTER = 2.5, 9, 1.25

_ENDED = 0.15  # the least probability that nothing has followed the word
# Where more has, an early end costs nothing, as the recognizer hears the wake word too.
_EARLY_S = 0.15
_LEAST_TAIL_S, _TAIL_S = 0.05, 0.25  # how far the word may outlast its end: then, and unasked

_LAG_S = 0.26  # from the word's end to the middle of the activation
_REACH_S, _DB_AT_REACH = 0.2, 40  # how much quieter a moment that far off must be


class Spotted(NamedTuple):
    model: WakeWordModel
    end_s: float  # only a guess until the activation is over
    tail_end_s: float | None = None  # speech that ends by then is only the last of the word
    is_new: bool = True  # or else it was announced before

    @property
    def is_over(self) -> bool:
        return self.tail_end_s is not None


@dataclass
class _Activation:
    times_s: list[float] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    peak: float = 0.0
    high_s: float = 0.0  # when it was last near its peak
    is_announced: bool = False

    def add(self, t: float, probability: float) -> None:
        self.times_s.append(t)
        self.probabilities.append(probability)
        self.peak = max(self.peak, probability)
        if probability > _FALLEN * self.peak:
            self.high_s = t

    @property
    def is_over(self) -> bool:
        start_s, t = self.times_s[0], self.times_s[-1]
        return t - self.high_s > _FALLEN_FOR_S or t - start_s > _LONGEST_ACTIVATION_S

    @property
    def middle_s(self) -> float:
        return float(np.average(self.times_s, weights=self.probabilities))


class _Detector:
    """One model, on one stream."""

    def __init__(self, model: WakeWordModel) -> None:
        self.model, self._network = model, model.open()
        self.activation: _Activation | None = None
        self.rests_until_s = -math.inf
        self._latest: deque[float] = deque(maxlen=model.window)
        self._frames = 0

    def hear(self, features: NDArray[np.float64], t: float) -> None:
        probability = self._network.process_streaming_prob(features)
        self._frames += 1
        if self._frames % self._network.stride:  # it only runs on so many frames at once
            return
        self._latest.append(probability or 0.0)
        mean = sum(self._latest) / self.model.window
        if self.activation or (
            mean > min(_ACTIVE, self.model.threshold) and t > self.rests_until_s
        ):
            self.activation = self.activation or _Activation()
            self.activation.add(t, mean)


class Spotter:
    def __init__(self, models: Sequence[WakeWordModel], history: History) -> None:
        self._models, self._history = models, history
        self.forget_audio()

    @property
    def is_pending(self) -> bool:
        """Whether what was just said may well prove to be a wake word."""
        return any(each.activation and each.activation.peak > _LIKELY for each in self._detectors)

    def forget_audio(self) -> None:
        self._features = MicroWakeWordFeatures()
        self._detectors = [_Detector(model) for model in self._models]

    def hear(self, block: bytes) -> Spotted | None:
        """The block is the history's latest."""
        for features in self._features.process_streaming(block):
            for detector in self._detectors:
                detector.hear(features, self._history.end_s)
        return self._news(is_last=False)

    def conclude(self) -> Spotted | None:
        """Decides now, by what it has heard so far."""
        return self._news(is_last=True)

    def _news(self, is_last: bool) -> Spotted | None:
        active = [(each, each.activation) for each in self._detectors if each.activation]
        announced = [(detector, each) for detector, each in active if each.is_announced]
        for detector, activation in announced or active:
            model, is_new = detector.model, not activation.is_announced
            activation.is_announced |= activation.peak > model.threshold
            if is_last or activation.is_over:
                detector.activation = None
                if spotted := self._weighed(model, activation):
                    self._rest()
                    return spotted._replace(is_new=is_new)
            elif is_new and activation.is_announced:
                return Spotted(model, activation.middle_s)
        return None

    def _weighed(self, model: WakeWordModel, activation: _Activation) -> Spotted | None:
        """None if it was no wake word after all."""
        end_s, now_s = self._end_of_word(activation), self._history.end_s
        if not model.scorer or (model.decides_alone and not activation.is_announced):
            return Spotted(model, end_s, end_s + _TAIL_S) if activation.is_announced else None
        score = model.scorer.score(
            self._history.between(end_s - model.longest_s, now_s), model.word
        )
        needed = _LEAST_EVIDENCE + _EVIDENCE_PER_LETTER * max(_LONG_WORD - len(model.word), 0)
        if not (activation.is_announced or score.evidence > needed):
            return None
        if score.ending > _ENDED:
            return Spotted(model, end_s, now_s)
        return Spotted(model, end_s - _EARLY_S, end_s + _LEAST_TAIL_S)

    def _rest(self) -> None:
        for detector in self._detectors:
            detector.activation, detector.rests_until_s = None, self._history.end_s + _REST_S

    def _end_of_word(self, activation: _Activation) -> float:
        expected_s = activation.middle_s - _LAG_S
        until_s = min(expected_s + _REACH_S, self._history.end_s)
        samples = self._history.between(expected_s - _REACH_S, until_s)
        frames = samples[len(samples) % HOP :].reshape(-1, HOP)
        if not len(frames):
            return self._history.end_s
        levels_db = 10 * np.log10(frames.var(axis=1) + 1)
        levels_db = np.convolve(np.pad(levels_db, 1, "edge"), np.ones(3) / 3, "valid")
        times_s = until_s - (np.arange(len(frames))[::-1] + 0.5) * FRAME_S
        costs_db = levels_db + _DB_AT_REACH * ((times_s - expected_s) / _REACH_S) ** 2
        return float(times_s[costs_db.argmin()])
