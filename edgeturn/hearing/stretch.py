"""A stretch of speech, and what tells whose it is: level, voice and the talk network."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import VadFrame
from edgeturn.hearing.voiceprint import Voiceprint, Voiceprints

_PEAK_SHARE = 0.05  # of the blocks lie over the level, so that no click sets it


@dataclass(slots=True)
class Block:
    frame: VadFrame
    is_speech: bool  # by the gate's quick answer, which is of this very block
    gap_s: float  # from the end of the block before it to its own
    talk_log_odds: float = 0.0  # that it holds only other talk, as last weighed


class Stretch:
    """Its blocks are in order, but long silences are left out."""

    def __init__(self, blocks: Sequence[Block], voiceprints: Voiceprints) -> None:
        self.blocks, self._voiceprints = blocks, voiceprints

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, part: slice) -> "Stretch":
        return Stretch(self.blocks[part], self._voiceprints)

    @property
    def start_s(self) -> float:
        return self.blocks[0].frame.end_s - BLOCK_S

    @property
    def end_s(self) -> float:
        return self.blocks[-1].frame.end_s

    @cached_property
    def speech(self) -> "Stretch":
        """Without even the short silences."""
        return Stretch([each for each in self.blocks if each.is_speech], self._voiceprints)

    @cached_property
    def level_db(self) -> float:
        """Of its loudest syllables."""
        levels_db = sorted((each.frame.level_db for each in self.blocks), reverse=True)
        return levels_db[int(len(self) * _PEAK_SHARE)]

    @cached_property
    def voiceprint(self) -> Voiceprint | None:
        return self._voiceprints.of(each.frame for each in self.speech.blocks)

    def blocks_over(self, level_db: float) -> int:
        return sum(each.frame.level_db > level_db for each in self.blocks)

    def since(self, t: float) -> "Stretch":
        return self[self._index_at(t) :]

    def until(self, t: float) -> "Stretch":
        return self[: self._index_at(t)]

    def log_odds_of_one_voice(self, other: "Stretch") -> float:
        """0 if either is too short to tell."""
        ours, theirs = self.voiceprint, other.voiceprint
        return ours.log_odds_of_one_voice(theirs) if ours and theirs else 0.0

    def _index_at(self, t: float) -> int:
        return bisect_right(self.blocks, t + BLOCK_S / 2, key=attrgetter("frame.end_s"))
