"""Subtracts as much of the echo as a linear filter can, from a reference that it keeps aligned.

Left to itself, the filter takes many seconds to learn an echo path, and longer to unlearn one. So
when the path is new it rehearses on the last second, and a fresh filter may take its place.
"""

import math

import numpy as np

from edgeturn.audio import RATE
from edgeturn.audio.masker import LATENCY
from edgeturn.audio.reference import REACH, SILENT_RANGE, delayed, sample_range
from edgeturn.echo.alignment import (
    HEARD,
    LONGEST_DELAY,
    PLAYED,
    DelayFinder,
    DriftMeter,
    cross_spectrum,
)
from edgeturn.echo.distortion import Distortion
from edgeturn.echo.speexdsp import TAIL, AdaptiveFilter, AlignedBlock
from edgeturn.hearing.blocks import BLOCK
from edgeturn.hearing.history import History

# All times and delays are in samples.
LAG = BLOCK - LATENCY  # of the microphone, so that the filter can reach to before the echo's peak

_LEAD = 96  # of the filter's taps, before that peak
_KEPT = 3 * RATE
_BETWEEN_PLAYBACKS = RATE
_ECHO_LASTS = LONGEST_DELAY + 2 * TAIL
_EARLY, _EARLY_LOOKS_EVERY = 2 * HEARD, HEARD // 4  # at the start of a playback
_SETTLED_LOOKS_EVERY = 4 * HEARD
_REHEARSED = 4 * HEARD
_YOUNG = 6 * HEARD  # so long, a new filter rehearses at each look
_MOVED, _JUMPED = 1.5, 5.0  # less than that, the filter follows by itself: early, and later
_DRIFT_CHANGE = 20e-6
_SETBACK = 6.0  # times the least share of the sound that the filter has lately left
_LEAST_SHARE_GROWTH = 1.3  # at each review
_CLEARLY_LESS = 0.4
_SOMEWHAT_LESS = 0.7
_AS_GOOD_AS_LINEAR = 0.002


class Subtraction:
    def __init__(self) -> None:
        self.has_found_echo = False
        self._past = History(_KEPT / RATE)
        self._finder, self._meter = DelayFinder(), DriftMeter()
        self._distortion = Distortion()
        self._filter = AdaptiveFilter(reference_gain=0)
        self._delay = 0.0
        self._followed = 0.0  # a further delay, which the filter has taken up by itself
        self._now = self._young_until = 0
        self._playback_start = self._last_sound = -_KEPT
        self._lately: list[tuple[bytes, bytes, bytes]] = []  # heard, played and left
        self._least_share = 1.0
        self.forget_audio()

    @property
    def delay_s(self) -> float:
        return self._delay / RATE

    @property
    def drift(self) -> float:
        return self._meter.drift

    @property
    def playback_s(self) -> float:
        return (self._now - self._playback_start) / RATE

    def forget_audio(self) -> None:
        self._past.append(bytes(2 * _KEPT), bytes(2 * _KEPT))
        self._lately.clear()
        self._now += _KEPT

    def take(self, microphone: bytes, reference: bytes) -> bool:
        """Returns whether there may be an echo, and so whether to `subtract`."""
        self._past.append(microphone, reference)
        self._now += BLOCK
        if drift := self._meter.drift:
            self._delay = min(max(self._delay + BLOCK * drift, 0.0), LONGEST_DELAY)
        if sample_range(reference) > SILENT_RANGE:
            if self._now - self._last_sound > _BETWEEN_PLAYBACKS:  # each may have its own delay
                self._playback_start, self._finder = self._now - BLOCK, DelayFinder()
                self._meter.start_again()
                self._lately.clear()
            self._last_sound = self._now
        return self._now - self._last_sound <= _ECHO_LASTS

    def subtract(self, blocks_ago: int = 0) -> tuple[bytes, bytes, bytes]:
        """The microphone, the residual and the aligned reference, all LAG samples late."""
        played_for = self._now - self._playback_start
        if not blocks_ago and played_for % _EARLY_LOOKS_EVERY == 0:
            if played_for % HEARD == 0:
                self._review(played_for)
            elif played_for < _EARLY:
                self._look(is_early=True)
        heard, played = self._aligned(self._now - blocks_ago * BLOCK)
        residual = self._filter.cancel(heard, self._distortion.applied_to(played))
        self._lately.append((heard, played, residual))
        return heard, residual, played

    def _review(self, played_for: int) -> None:
        """Sees how the filter has done since the last time, and helps it if need be."""
        heard, played, residual = (b"".join(each[at] for each in self._lately) for at in range(3))
        self._lately.clear()
        share = energy(residual) / (energy(heard) + 1)
        is_set_back = share > max(_SETBACK * self._least_share, 0.1)  # or a user talks
        self._least_share = min(self._least_share * _LEAST_SHARE_GROWTH, max(share, 1e-3))
        is_young, drift = self._now < self._young_until, self._meter.drift
        is_settled = played_for > _YOUNG and not (is_young or is_set_back)
        if is_settled and played_for % _SETTLED_LOOKS_EVERY and not self._filter.is_overdriven:
            return
        if self._look(
            played_for <= _EARLY, is_doing_well=share < _CLEARLY_LESS and not is_set_back
        ):
            return
        if self._filter.is_overdriven:
            self._try_a_fresh_filter(self._recent_blocks(_REHEARSED), math.inf)
        elif is_set_back and self.has_found_echo:
            self._try_a_fresh_filter(self._recent_blocks(HEARD), _CLEARLY_LESS * energy(residual))
        elif is_young or abs(self._meter.drift - drift) > _DRIFT_CHANGE:
            blocks = self._recent_blocks(_REHEARSED)
            residual = _rehearse(self._filter, self._distorted(blocks))
            self._learn_distortion(b"".join(each for _, each in blocks), residual)
        elif _AS_GOOD_AS_LINEAR < share < _CLEARLY_LESS:
            self._learn_distortion(played, residual)

    def _learn_distortion(self, played: bytes, residual: bytes) -> None:
        self._distortion.learn(played, residual, self._filter.impulse_response())

    def _look(self, is_early: bool, is_doing_well: bool = False) -> bool:
        """Returns whether the delay has changed."""
        now, expected, is_known = self._now, self._delay + self._followed, self.has_found_echo
        cross = cross_spectrum(
            self._past.between((now - HEARD) / RATE, now / RATE),
            self._past.reference_between((now - PLAYED) / RATE, now / RATE),
        )
        if (peak := self._finder.look(cross, expected if is_known else None)) is not None:
            if is_doing_well and abs(peak - self._delay) < _LEAD / 2:
                self._followed = peak - self._delay
            elif not is_known or abs(peak - expected) > (_MOVED if is_early else _JUMPED):
                self._move_by(peak - expected)
                return True
        if is_known and (now - self._playback_start) % HEARD == 0:
            self._meter.look(cross, now)
        return False

    def _move_by(self, shift: float) -> None:
        """The old filter is still right if only the delay has changed."""
        if abs(shift) > _JUMPED:
            self._meter.start_again()
        self._delay = min(max(self._delay + shift, 0.0), LONGEST_DELAY)
        blocks, left = self._recent_blocks(2 * HEARD), math.inf
        if self.has_found_echo:
            left = energy(_rehearse(self._filter, self._distorted(blocks)))
        self._try_a_fresh_filter(blocks, _SOMEWHAT_LESS * left)
        self.has_found_echo = True
        self._lately.clear()

    def _try_a_fresh_filter(self, blocks: list[AlignedBlock], left_to_beat: float) -> None:
        blocks = self._distorted(blocks)
        fresh = AdaptiveFilter.suited_to(blocks)
        if energy(_rehearse(fresh, blocks)) < left_to_beat:
            self._filter, self._young_until = fresh, self._now + _YOUNG
            self._least_share = 1.0

    def _distorted(self, blocks: list[AlignedBlock]) -> list[AlignedBlock]:
        return [(heard, self._distortion.applied_to(played)) for heard, played in blocks]

    def _recent_blocks(self, span: int) -> list[AlignedBlock]:
        first = max(self._now - span, self._playback_start)
        return [self._aligned(end) for end in range(first, self._now, BLOCK)]

    def _aligned(self, end: int) -> AlignedBlock:
        delay = self._delay - self._meter.drift * (self._now - end) + LAG - _LEAD
        ago = self._now - end
        played = self._past.latest(BLOCK + 2 * REACH, ago + math.floor(delay) - REACH, True)
        return self._past.latest(BLOCK, ago + LAG), delayed(played, delay % 1)


def _rehearse(candidate: AdaptiveFilter, blocks: list[AlignedBlock]) -> bytes:
    """Returns what it leaves the second time."""
    for block in blocks:
        candidate.cancel(*block)
    return b"".join([candidate.cancel(*block) for block in blocks])


def energy(audio: bytes) -> float:
    samples = np.frombuffer(audio, np.int16).astype(np.float32)
    return float(samples @ samples - samples.sum() ** 2 / max(len(samples), 1))
