"""Meena et al. (2014): which cues tell respond from hold, and how they bear word errors."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from benchmarks.markdown import percent, table
from benchmarks.papers.decisions import Decision, balanced, dialogue_decisions
from benchmarks.papers.dialogues import Dialogue
from benchmarks.papers.learners import LEARNERS, Row, fit
from models.training.word_errors import garble

PAPER_IPUS = 2272
ERROR_RATES = (0.0, 0.17, 0.24, 0.29, 0.38, 0.49)  # the paper's Table 7
GARBLINGS = 3

# The paper's accuracies, in the order of LEARNERS. With words they are those on transcripts,
# and with confidence those on recognised text (Tables 6 and 9).
PAPER = {
    "prosody": "65.8 / 66.4 / 67.0 / 62.8",
    "context": "62.6 / 59.7 / 63.7 / 62.9",
    "words": "83.8 / 84.2 / 82.5 / 84.4",
    "prosody + context": "68.1 / 69.2 / 69.9 / 67.0",
    "prosody + words": "84.1 / 84.6 / 80.5 / 80.9",
    "context + words": "",
    "prosody + context + words": "84.3 / 84.2 / 80.7 / 79.0",
    "words + confidence": "81.9 / 81.1 / 79.1 / 82.0",
    "prosody + context + words + confidence": "82.4 / 82.0 / 78.2 / 78.2",
}
PAPER_CURVE = {0.0: "83.8 / 84.3", 0.17: "81.9 / 82.4", 0.49: "71.5 / 74.8"}


@dataclass(frozen=True)
class Corpus:
    train: Sequence[Decision]
    test: Sequence[Decision]

    @classmethod
    def of_dialogues(cls, train: Sequence[Dialogue], test: Sequence[Dialogue]) -> Self:
        def sample(dialogues: Sequence[Dialogue]) -> list[Decision]:
            decisions = [each for dialogue in dialogues for each in dialogue_decisions(dialogue)]
            return balanced(decisions, lambda decision: decision.respond, PAPER_IPUS)

        return cls(sample(train), sample(test))

    @property
    def has_audio(self) -> bool:
        return bool(self.train[0].prosody)

    def accuracy(self, cues: str, learner: str) -> float:
        model = fit(learner, _rows(self.train, cues), [each.respond for each in self.train])
        rows = np.array(_rows(self.test, cues), object)
        return float(model.score(rows, [each.respond for each in self.test]))

    def garbled(self, rate: float, seed: int) -> Self:
        """As in the paper, the model also learns from text with errors."""
        counts = Counter(word for decision in self.train for word in decision.words)
        common, rng = [word for word, _ in counts.most_common(250)], random.Random(seed)
        train, test = (
            [replace(each, words=garble(list(each.words), rate, common, rng)) for each in split]
            for split in (self.train, self.test)
        )
        return type(self)(train, test)


def tables(corpora: Mapping[str, Corpus]) -> Iterator[str]:
    sizes = [f"{len(corpus.train)} / {len(corpus.test)}" for corpus in corpora.values()]
    yield table(
        f"Accuracy in %: {' / '.join(LEARNERS)}",
        ["Cues", "Paper", *corpora],
        [
            ["IPUs, train / test", f"{PAPER_IPUS}, 10 folds", *sizes],
            *(
                [cues.capitalize(), theirs, *(_by_learner(each, cues) for each in corpora.values())]
                for cues, theirs in PAPER.items()
            ),
        ],
    )
    yield table(
        "The tree's accuracy in % against word errors: words alone / with the other cues",
        ["Word errors", "Paper", *corpora],
        (
            [
                f"{rate:.0%}",
                PAPER_CURVE.get(rate, ""),
                *(_with_errors(corpus, rate) for corpus in corpora.values()),
            ]
            for rate in ERROR_RATES
        ),
    )


def _by_learner(corpus: Corpus, cues: str) -> str:
    if not corpus.has_audio and ("prosody" in cues or "confidence" in cues):
        return ""
    return " / ".join(percent(corpus.accuracy(cues, learner)) for learner in LEARNERS)


def _with_errors(corpus: Corpus, rate: float) -> str:
    versions = [corpus.garbled(rate, seed) for seed in range(GARBLINGS)] if rate else [corpus]
    everything = "prosody + context + words" if corpus.has_audio else "context + words"
    return " / ".join(
        percent(fmean(version.accuracy(cues, "Tree") for version in versions))
        for cues in ("words", everything)
    )


def _rows(decisions: Sequence[Decision], cues: str) -> list[Row]:
    groups = cues.split(" + ")
    return [[cue for group in groups for cue in decision.cues(group)] for decision in decisions]
