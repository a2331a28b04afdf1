"""The respond-or-hold decision at the end of an IPU, and the cues that it may read."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from benchmarks.papers.dialogues import Dialogue
from edgeturn.decision.words import START, WordClasses
from edgeturn.languages import ENGLISH

T = TypeVar("T")

_LONGEST_PAUSE_S = 6.0
_FUNCTION_WORDS = {
    "determiner": "the a an my your our their his its this these those some any each every",
    "preposition": "of to in on at for from with by about into towards between under above as",
    "conjunction": "and or but so because cuz if when then until while than which",
    "pronoun": "i you he she we they",
    "auxiliary": "am is are was were be have has had do does did can could will would should "
    "i'm you're we're they're it's that's there's i've you've don't gonna",
    "answer": "yes yeah yep no okay right sure uh-huh mm-hmm mmhmm thanks",
    "direction": "left up down north south east west top bottom",
    "filler": "ehm",
}
_CLASSES = WordClasses(ENGLISH, {name: words.split() for name, words in _FUNCTION_WORDS.items()})


@dataclass(frozen=True)
class Decision:
    respond: bool
    words: Sequence[str]
    ipu_s: float
    turn_s: float
    pause_before_s: float
    last_act: str  # the other side's
    # These need audio.
    prosody: Sequence[float] = ()
    confidence: float = 0.0
    f0_range: float = 0.0
    peak_db: float = 0.0

    def cues(self, group: str) -> Sequence[float | str]:
        if group == "words":
            tokens = _CLASSES.tokens(" ".join(self.words[-4:]))
            classes = [token if token.startswith("<") else "<other>" for token in tokens]
            return [*[START, START, *self.words][-2:], *[START, START, *classes][-2:]]
        groups: dict[str, Sequence[float | str]] = {
            "prosody": self.prosody,
            "context": [self.ipu_s, self.turn_s, self.pause_before_s, self.last_act],
            "confidence": [self.confidence],
            "fragment": [self.confidence, self.f0_range, self.peak_db],
        }
        return groups[group]


def dialogue_decisions(dialogue: Dialogue) -> Iterator[Decision]:
    """Respond where an act ends, and hold inside one. Where an act breaks off, neither is right."""
    turn_start_s, last_act = dialogue[0].start_s, ""
    for before, ipu in pairwise(dialogue):
        if before.speaker != ipu.speaker:
            turn_start_s, last_act = ipu.start_s, before.act
        if ipu.complete is not None:
            # In an overlap, the other's end may still lie in the future.
            pause_s = min(ipu.start_s - min(before.end_s, ipu.end_s), _LONGEST_PAUSE_S)
            turn_s = ipu.end_s - turn_start_s
            yield Decision(ipu.complete, ipu.words, ipu.length_s, turn_s, pause_s, last_act)


def balanced(items: Sequence[T], responds: Callable[[T], bool], most: int) -> list[T]:
    """A seeded sample with as many responds as holds, so that guessing scores 50%."""
    sides = [[item for item in items if responds(item) == side] for side in (True, False)]
    size, rng = min(most // 2, *map(len, sides)), random.Random(0)
    return [item for side in sides for item in rng.sample(side, size)]
