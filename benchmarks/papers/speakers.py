"""What Komatani et al. measure of each speaker: tempo, and pairs of fragments close in time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import fmean

import numpy as np
from sklearn.svm import SVC

from benchmarks.papers.dialogues import Dialogue
from edgeturn.users.profile import SWITCHING_PAUSE_RANGE_S

LONGEST_INTERVAL_S = 2.0
SHORTEST_FRAGMENT_S = 0.8
FEWEST_PAIRS = 7


@dataclass(frozen=True)
class Pair:
    interval_s: float
    first_s: float  # the first fragment's length
    restore: bool  # whether both belong to one act
    heard: int  # how many of the speaker's switching pauses came before


@dataclass
class Speaker:
    switching_pauses_s: list[float] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)

    def tempo_s(self, heard: int | None = None) -> float:
        return fmean(self.switching_pauses_s[:heard])

    @cached_property
    def threshold_s(self) -> float:
        return fit_threshold(self.pairs)

    @property
    def own_pauses_s(self) -> list[float]:
        return [pair.interval_s for pair in self.pairs if pair.restore]


def speakers_in(dialogues: Sequence[Dialogue]) -> list[Speaker]:
    speakers: dict[str, Speaker] = defaultdict(Speaker)
    low_s, high_s = SWITCHING_PAUSE_RANGE_S
    for dialogue in dialogues:
        latest = {dialogue[0].speaker: dialogue[0]}
        for before, ipu in pairwise(dialogue):
            speaker, first = speakers[ipu.speaker], latest.get(ipu.speaker)
            latest[ipu.speaker] = ipu
            if (
                first
                and first.complete is not None
                and (interval_s := ipu.start_s - first.end_s) < LONGEST_INTERVAL_S
                and min(first.length_s, ipu.length_s) > SHORTEST_FRAGMENT_S
            ):
                heard = len(speaker.switching_pauses_s)
                speaker.pairs.append(Pair(interval_s, first.length_s, not first.complete, heard))
            # Going on after a listener's "mm-hmm" in mid-speech is no change of speaker.
            switched = before.speaker != ipu.speaker and not (first and first.end_s >= before.end_s)
            if switched and low_s <= ipu.start_s - before.end_s <= high_s:
                speaker.switching_pauses_s.append(ipu.start_s - before.end_s)
    return [
        speaker
        for speaker in speakers.values()
        if len(speaker.pairs) >= FEWEST_PAIRS and speaker.switching_pauses_s
    ]


def fit_threshold(pairs: Sequence[Pair]) -> float:
    """The interval below which a linear SVM restores, or a limit if intervals don't tell."""
    labels = [pair.restore for pair in pairs]
    if len(set(labels)) == 2:
        svm = SVC(kernel="linear").fit([[pair.interval_s] for pair in pairs], labels)
        if (slope := svm.coef_[0, 0]) < 0:
            return float(np.clip(-svm.intercept_[0] / slope, 0, LONGEST_INTERVAL_S))
    return LONGEST_INTERVAL_S if fmean(labels) >= 0.5 else 0.0
