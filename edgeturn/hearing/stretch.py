"""A stretch of speech without its pauses, and what tells whose it is: level and voice."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from edgeturn.audio import Frames
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import VadFrame
from edgeturn.hearing.voiceprint import Voiceprint, Voiceprints

_PEAK_SHARE = 0.05  # of the blocks lie over the level, so that no click sets it


class Stretch:
    def __init__(self, frames: Sequence[VadFrame], voiceprints: Voiceprints) -> None:
        self.frames, self._voiceprints = frames, voiceprints

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, part: slice) -> "Stretch":
        return Stretch(self.frames[part], self._voiceprints)

    def __add__(self, later: "Stretch") -> "Stretch":
        return Stretch([*self.frames, *later.frames], self._voiceprints)

    @property
    def start_s(self) -> float:
        return self.frames[0].end_s - BLOCK_S

    @property
    def end_s(self) -> float:
        return self.frames[-1].end_s

    @property
    def speech_s(self) -> float:
        return len(self) * BLOCK_S

    @cached_property
    def levels_db(self) -> list[float]:
        return [frame.level_db for frame in self.frames]

    @cached_property
    def level_db(self) -> float:
        """Of its loudest syllables."""
        return sorted(self.levels_db)[self._peak_rank]

    @cached_property
    def features(self) -> Frames:
        """A row for each block."""
        return np.array([frame.features[-1] for frame in self.frames if frame.features is not None])

    @cached_property
    def peak_features(self) -> Frames:
        return np.sort(self.features, axis=0)[self._peak_rank]

    @cached_property
    def voiceprint(self) -> Voiceprint | None:
        return self._voiceprints.of(self.frames)

    def index_at(self, t: float) -> int:
        return bisect_right(self.frames, t + BLOCK_S / 2, key=attrgetter("end_s"))

    def since(self, t: float) -> "Stretch":
        return self[self.index_at(t) :]

    def until(self, t: float) -> "Stretch":
        return self[: self.index_at(t)]

    def soft_tail(self, loud_db: float) -> "Stretch":
        """What follows the last block that is louder."""
        levels_db, count = self.levels_db, len(self)
        while count and levels_db[count - 1] <= loud_db:
            count -= 1
        return self[count:]

    def over(self, level_db: float) -> "Stretch":
        louder = [frame for frame in self.frames if frame.level_db > level_db]
        return Stretch(louder, self._voiceprints)

    def log_odds_of_one_voice(self, other: "Stretch") -> float:
        """0 if either is too short to tell."""
        ours, theirs = self.voiceprint, other.voiceprint
        return ours.log_odds_of_one_voice(theirs) if ours and theirs else 0.0

    @property
    def _peak_rank(self) -> int:
        return -1 - int(len(self) * _PEAK_SHARE)
