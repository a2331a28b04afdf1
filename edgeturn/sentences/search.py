"""Finds the sentences that Moonshine's decoder finds likeliest for a piece of audio.

A score is a log probability, in nats. It includes the end token's, where a sentence that leaves
audio unexplained pays for it.

The search is best first. It starts from the free text, whose steps already gave the scores of all
other tokens, so a clear sentence with no near rival costs no call of the decoder. Each call takes
several hypotheses.
"""

import heapq
import math
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from edgeturn.recognizers.moonshine_network import END, Floats
from edgeturn.recognizers.moonshine_tree import Tree
from edgeturn.sentences.grammar import Grammar, Position
from edgeturn.sentences.tokens import tokens_of

# The decoder's language model charges for each word, known or not, and so favours stopping early.
_SHORTNESS_CHARGE = 0.6  # for each character less than the free text has
_FREE_CHARS = 2  # or "unlock" would have a start on "lock"
_WILDCARD_CHARGE = 3.0  # a template's own words are likelier than the same words in a wildcard
_TRUST = 0.8  # in the free text, as a guess at what the rest of a hypothesis will cost
_WIDTH = 6  # hypotheses in one call
_SPREAD = 3.0  # between the best and the worst of them
_KEPT = 10  # tokens after each hypothesis
_CALL_COST = 5  # in the tokens that a call decodes
_FEW_BEGINNINGS = 100


class _Effort(NamedTuple):
    early_reach: float  # how far below the free text a sentence is looked for, at its start
    reach_per_char: float  # and how much further with each character
    rivalry: float  # how far below the best sentence its rivals are
    drive: float  # for each character, towards the hypotheses that have got further
    tried: int  # tokens after each hypothesis
    budget: int  # of decoded tokens, for each of the free text's


# Among few sentences each is likelier, and wrong hypotheses die sooner.
_THOROUGH = _Effort(12.0, 0.55, 5.5, 0.9, 96, 14)
_BRISK = _Effort(6.5, 0.2, 3.5, 0.3, 48, 7)


@dataclass(frozen=True)
class Ending:
    """A text that the audio may be."""

    text: str
    tokens: tuple[int, ...]
    steps: tuple[float, ...]  # each token's score, and the end's
    score: float  # with those of its other spellings
    merit: float  # the score, less the charges for a wildcard and for being short
    position: Position | None  # None if no sentence starts so


@dataclass(frozen=True)
class Found:
    free: Ending
    endings: list[Ending]  # whole sentences and starts of them, best first


class _Hypothesis(NamedTuple):
    tokens: tuple[int, ...]
    steps: tuple[float, ...]
    score: float
    chars: str
    tail: str
    position: Position
    parent: int  # the tree's node for all but the last token

    @property
    def identity(self) -> tuple[str, str, Position]:
        return self.chars, self.tail, self.position


def search(tree: Tree, grammar: Grammar) -> Found:
    return _Search(tree, grammar).run()


class _Search:
    def __init__(self, tree: Tree, grammar: Grammar) -> None:
        self._tree, self._grammar, self._tokens = tree, grammar, tokens_of(tree.network)
        self._queue: list[tuple[float, int, _Hypothesis]] = []
        self._order = count()
        self._best: dict[tuple[str, str, Position], float] = {}
        self._endings: dict[tuple[str, Position], Ending] = {}
        self._floor = -math.inf  # of a rival's merit
        pairs = zip(tree.trunk.rows, [*tree.trunk.tokens, END], strict=True)
        self._free_steps = [self._tokens.score(row, token) for row, token in pairs]
        self._free_score = sum(self._free_steps)
        lengths = self._tokens.lengths[tree.trunk.tokens].tolist()
        self._length = sum(lengths)
        # What the free text still had to pay, after each number of its characters.
        due = self._free_score - np.cumsum([0, *self._free_steps[:-1]])
        self._due = (_TRUST * np.repeat(due, [1, *lengths])).tolist()
        self._start = _Hypothesis((), (), 0.0, "", "", grammar.anchored_start, 0)
        beginnings = sum(len(state.items) for state in self._start.position.states)
        self._effort = _THOROUGH if beginnings <= _FEW_BEGINNINGS else _BRISK

    def run(self) -> Found:
        self._follow_trunk()
        budget = self._effort.budget * (len(self._tree.trunk.tokens) + 2)
        while budget > 0 and (batch := self._best_few()):
            budget -= _CALL_COST + len(batch)
            nodes, rows = self._tree.grow([(each.parent, each.tokens[-1]) for each in batch])
            self._visit(list(zip(batch, nodes, rows, strict=True)))
        free, endings = self._free_ending(), list(self._endings.values())
        if free.position and free.position.is_whole and not self._start.position.fits(free.text):
            endings.append(free)  # it starts with a wildcard
        return Found(free, sorted(endings, key=lambda ending: -ending.merit))

    def _free_ending(self) -> Ending:
        tokens, score = self._tree.trunk.tokens, self._free_score
        text = self._tree.network.text(tokens).strip()
        steps, position = tuple(self._free_steps), self._grammar.position(text)
        return Ending(text, tuple(tokens), steps, score, score - _WILDCARD_CHARGE, position)

    def _follow_trunk(self) -> None:
        path, rows = [self._start], self._tree.trunk.rows
        for node, token in enumerate(self._tree.trunk.tokens):
            if not (longer := self._extended(path[-1], node, token, rows[node])):
                break
            self._best[longer.identity] = longer.score
            path.append(longer)
        self._visit(list(zip(path, count(), rows)))

    def _best_few(self) -> list[_Hypothesis]:
        batch: list[_Hypothesis] = []
        least = -math.inf
        while self._queue and len(batch) < _WIDTH and -self._queue[0][0] >= least:
            hope, _, each = heapq.heappop(self._queue)
            if each.score >= max(self._best[each.identity], self._least(len(each.chars))):
                least = max(least, -hope - _SPREAD)
                batch.append(each)
        return batch

    def _visit(self, decoded: list[tuple[_Hypothesis, int, Floats]]) -> None:
        """Endings come first, since they narrow the search."""
        for hypothesis, _, row in decoded:
            self._end(hypothesis, row)
        for hypothesis, node, row in decoded:
            self._branch(hypothesis, node, row)

    def _end(self, hypothesis: _Hypothesis, row: Floats) -> None:
        tokens, steps, score, chars, _, position, _ = hypothesis
        score += row.item(END)
        if not chars or not (position.is_whole or position.is_unfinished):
            return
        charge = _SHORTNESS_CHARGE * max(0, self._length - len(chars) - _FREE_CHARS)
        if score - charge < self._least(self._length) - 1:
            return
        charge += _WILDCARD_CHARGE if position.is_whole and position.is_wild else 0
        text = self._tree.network.text(list(tokens)).strip()
        ending = Ending(text, tokens, (*steps, row.item(END)), score, score - charge, position)
        if twin := self._endings.get((chars, position)):
            score = float(np.logaddexp(twin.score, score))
            better = max(twin, ending, key=lambda each: sum(each.steps))
            ending = replace(better, score=score, merit=score - charge)
        self._endings[chars, position] = ending
        if position.is_whole:
            self._floor = max(self._floor, ending.merit - self._effort.rivalry)

    def _branch(self, hypothesis: _Hypothesis, node: int, row: Floats) -> None:
        least = self._least(len(hypothesis.chars) + 4) - hypothesis.score
        position, kept = hypothesis.position, 0
        tokens = self._tokens.likeliest(row, least, position, self._effort.tried)
        favourite = int(row.argmax())
        for token in [favourite, *tokens] if position.is_in_wildcard else tokens:
            if token <= END or not (longer := self._extended(hypothesis, node, token, row)):
                continue
            if token != favourite and not _adds_something(hypothesis, longer):
                continue
            if self._is_promising(longer):
                length = min(len(longer.chars), self._length)
                hope = longer.score + self._due[length] + self._effort.drive * length
                heapq.heappush(self._queue, (-hope, next(self._order), longer))
                if (kept := kept + 1) == _KEPT:
                    break

    def _extended(
        self, hypothesis: _Hypothesis, node: int, token: int, row: Floats
    ) -> _Hypothesis | None:
        tokens, steps, score, chars, tail, position, _ = hypothesis
        added, more, tail = self._tokens.spelling(tail, token)
        if not (further := position.after(added)):
            return None
        step = self._tokens.score(row, token)
        return _Hypothesis(
            (*tokens, token), (*steps, step), score + step, chars + more, tail, further, node
        )

    def _is_promising(self, hypothesis: _Hypothesis) -> bool:
        """Within reach, and the best way yet to write its letters; which is then remembered."""
        identity, score = hypothesis.identity, hypothesis.score
        best = self._best.get(identity, -math.inf)
        if score <= best or score < self._least(len(hypothesis.chars)):
            return False
        self._best[identity] = score
        return True

    def _least(self, length: int) -> float:
        length = min(length, self._length)
        reach = self._effort.early_reach + self._effort.reach_per_char * length
        return max(self._floor, self._free_score - reach) - self._due[length]


def _adds_something(before: _Hypothesis, after: _Hypothesis) -> bool:
    """Whether a token is worth a place in the search though the decoder prefers another."""
    if after.chars != before.chars:
        return after.position.is_spelling  # in a wildcard, its own choice is as good as any
    # Digits need their space, and a sentence its stop.
    return len(before.tail) <= 1 and (after.tail[-1:] in " -" or before.position.is_whole)
