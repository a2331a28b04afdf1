"""Weighs the best known sentence against the free text, and against its rivals.

Two probabilities make the confidence. That a known sentence was said at all is a logistic model,
fitted by `models/training/known_sentences.py`. Which one it was follows from their scores.
"""

import math
import tomllib
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache

from edgeturn.inference import shipped
from edgeturn.recognizers.base import Completeness, Transcript
from edgeturn.sentences.grammar import Grammar
from edgeturn.sentences.parsing import Sentence
from edgeturn.sentences.search import Ending, Found, search
from edgeturn.sentences.spellings import numbers_in
from edgeturn.sentences.symbols import key, symbols
from edgeturn.sentences.tree import Tree

COEFFICIENTS = "sentences.toml"

# Probabilities. The first two are that a known sentence was said at all.
LIKELY = 0.5  # for the text to be the best sentence
SURE = 0.8  # for a match
CLEAR = 0.9  # and the least share of that sentence against its rivals

_TEMPERATURE = 1.3
_MOST_RIVALS = 4
_LANGUAGE_WEIGHT = 0.4  # how much of its language model's opinion the decoder gives back
_PLAIN_GAP = 1.5  # nats; so near the free text, a sentence needs no second look
_USUAL_SURPRISE = 4.5  # of that language model, at each token of real speech
_FAR = 5.0  # nats
_NEAR = 3.0
_REFUSALS = frozenset({"not", "never", "no", "sorry"})
_LEAST_FRAME = 12  # characters around a wildcard; fewer can be heard in anything

# People say long sentences less clearly than the synthetic voices of the fit do, and other speech
# seldom comes near one. In log odds; chosen on recorded orders.
_SHORT_SENTENCE = 20
_LENIENCE_PER_CHAR = 0.04


@dataclass(frozen=True)
class Candidate:
    sentence: Sentence
    completeness: Completeness
    cues: dict[str, float]
    share: float  # of the probability of all known sentences
    length: int  # in characters, without a wildcard's


@dataclass(frozen=True)
class Weighed:
    """What the search has to say about one piece of audio."""

    best: Candidate | None
    known: float  # the probability that a known sentence was said
    unfinished: bool

    def applied_to(self, free: Transcript) -> Transcript:
        if not self.best or self.known < LIKELY:
            completeness = Completeness.PARTIAL if self.unfinished else Completeness.UNKNOWN
            confidence = free.confidence and free.confidence * (1 - self.known)
            return replace(free, confidence=confidence, completeness=completeness)
        sentence, completeness = self.best.sentence, self.best.completeness
        confidence = self.known * self.best.share
        match = sentence.match if self.known >= SURE and self.best.share >= CLEAR else None
        if sentence.wild_length:  # those words are only as sure as any free text
            confidence = min(confidence, free.confidence or 0.0)
        if self.known < SURE or self.best.cues["only_a_start"] > 0:  # the speaker may well go on
            completeness = Completeness.EXTENSIBLE
        return replace(
            free, text=sentence.text, confidence=confidence, match=match, completeness=completeness
        )


def weigh(tree: Tree, grammar: Grammar) -> Weighed:
    found = search(tree, grammar)
    best = best_candidate(found, tree, grammar)
    if not best:
        return Weighed(None, 0.0, _is_unfinished(found))
    log_odds = sum(_coefficients()[name] * cue for name, cue in best.cues.items())
    log_odds += _LENIENCE_PER_CHAR * max(0, best.length - _SHORT_SENTENCE)
    return Weighed(best, (1 + math.tanh(log_odds / 2)) / 2, _is_unfinished(found))


def best_candidate(found: Found, tree: Tree, grammar: Grammar) -> Candidate | None:
    wholes = [each for each in found.endings if _is_whole(each) and not _contradicts(found, each)]
    if not wholes:
        return None
    best = wholes[0]
    rivals = [each for each in wholes[1 : 1 + _MOST_RIVALS] if each.merit > best.merit - _FAR]
    position = grammar.position(best.text)
    sentence = position and position.sentence(best.text)
    if not position or not sentence:
        return None
    length = len(symbols(best.text)) - sentence.wild_length
    is_vague = not sentence.match or (sentence.wild_length and length < _LEAST_FRAME)
    if is_vague and not _is_whole(found.free):
        return None
    cues, share = _cues(found, best, length, tree), _share(best, sentence, rivals)
    return Candidate(sentence, position.completeness(best.text), cues, share, length)


def _share(best: Ending, sentence: Sentence, rivals: list[Ending]) -> float:
    for_it, against_it = 1.0, 0.0
    for rival in rivals:
        odds = math.exp((rival.merit - best.merit) / _TEMPERATURE)
        other = rival.position and rival.position.sentence(rival.text)
        if other and other.gist == sentence.gist:
            for_it += odds
        else:
            against_it += odds
    return for_it / (for_it + against_it)


def _cues(found: Found, best: Ending, length: int, tree: Tree) -> dict[str, float]:
    """The gap to the free text is what counts, less what only the language model holds against
    the sentence: it finds "mocha" unlikely, but does not know this home."""
    free = found.free
    gap, gibberish = free.score - best.score, 0.0
    if gap > _PLAIN_GAP:
        free_language, language = tree.language_scores([free.tokens, best.tokens])
        gap -= _LANGUAGE_WEIGHT * (free_language - language)
        gibberish = -free_language / (3 + len(free.steps)) - _USUAL_SURPRISE
    heard, own = key(free.text).split(), key(best.text).split()
    edits = {kind for kind, *_ in SequenceMatcher(None, heard, own).get_opcodes()}
    starts = (each.merit - best.merit for each in found.endings if not _is_whole(each))
    return {
        "bias": 1.0,
        "gap": gap / math.sqrt(5 + length),
        "gibberish": gibberish,
        "worst_token": min(best.steps),
        "only_a_start": max([-_FAR, *starts]),
        "adds_words": "insert" in edits,
        "drops_words": "delete" in edits,
    }


def _contradicts(found: Found, ending: Ending) -> bool:
    """A clear 16 never becomes a 60, nor "don't unlock the door" an order to unlock it."""
    heard, own = key(found.free.text).split(), key(ending.text).split()
    if "dont" in heard and "dont" not in own:
        return True
    is_clear = found.free.score - ending.score > _NEAR and not _is_whole(found.free)
    for kind, start, stop, own_start, own_stop in SequenceMatcher(None, heard, own).get_opcodes():
        if kind == "delete" and not _REFUSALS.isdisjoint(heard[start:stop]):
            return True
        if kind == "replace" and is_clear:
            lost, put = numbers_in(heard[start:stop]), numbers_in(own[own_start:own_stop])
            if lost and put and lost.isdisjoint(put):
                return True
    return False


def _is_unfinished(found: Found) -> bool:
    near = [each for each in found.endings if each.merit > found.free.score - _NEAR]
    return any(
        each.position and each.position.completeness(each.text) is Completeness.PARTIAL
        for each in [found.free, *near[:1]]
    )


def _is_whole(ending: Ending) -> bool:
    return bool(ending.position and ending.position.is_whole)


@cache
def _coefficients() -> dict[str, float]:
    return tomllib.loads(shipped(COEFFICIENTS).read_text("utf-8"))
