"""Weighs the best known sentence against the free text, and against its rivals.

Two probabilities make the confidence. That a known sentence was said at all is a logistic model,
fitted by `models/training/known_sentences.py`. Which one it was follows from their scores.
"""

import math
import tomllib
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from edgeturn.inference import shipped
from edgeturn.recognizers.base import Completeness, Transcript
from edgeturn.recognizers.moonshine_tree import Tree
from edgeturn.sentences.grammar import Grammar
from edgeturn.sentences.parsing import Sentence
from edgeturn.sentences.search import Ending, Found, search
from edgeturn.sentences.spellings import numbers_in
from edgeturn.sentences.symbols import key, symbols

COEFFICIENTS = "sentences.toml"

# Probabilities. The first two are that a known sentence was said at all.
LIKELY = 0.5  # for the text to be the best sentence
SURE = 0.8  # for a match
CLEAR = 0.9  # and the least share of that sentence against its rivals

_TEMPERATURE = 1.3
_MOST_RIVALS = 5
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


class _Rival(NamedTuple):
    ending: Ending
    sentence: Sentence
    completeness: Completeness
    language: float = 0.0  # its score by the decoder's language model alone, if that was asked

    @property
    def merit(self) -> float:
        return self.ending.merit - _LANGUAGE_WEIGHT * self.language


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
    """What only the decoder's language model holds against a text is given back to it, where that
    could matter: it finds "mocha" unlikely, but does not know this home."""
    if not (rivals := _rivals(found, grammar)):
        return None
    free_language = None
    is_plain = found.free.score - rivals[0].ending.score <= _PLAIN_GAP
    if not is_plain or len({rival.sentence.gist for rival in rivals}) > 1:
        texts = [found.free.tokens, *(rival.ending.tokens for rival in rivals)]
        free_language, *languages = tree.language_scores(texts)
        # A filler is as unlikely here as anywhere, so each sentence counts as its plainest form.
        by_score = sorted(zip(languages, (each.sentence.text for each in rivals), strict=True))
        plainest = {text: language for language, text in by_score}
        rivals = [each._replace(language=plainest[each.sentence.text]) for each in rivals]
    best = max(rivals, key=lambda rival: rival.merit)
    sentence = best.sentence
    length = len(symbols(best.ending.text)) - sentence.wild_length
    is_vague = not sentence.match or (sentence.wild_length and length < _LEAST_FRAME)
    if is_vague and not _is_whole(found.free):
        return None
    odds = [(math.exp((each.merit - best.merit) / _TEMPERATURE), each.sentence) for each in rivals]
    share = sum(x for x, each in odds if each.gist == sentence.gist) / sum(x for x, _ in odds)
    cues = _cues(found, best, length, free_language)
    return Candidate(sentence, best.completeness, cues, share, length)


def _rivals(found: Found, grammar: Grammar) -> list[_Rival]:
    """The best sentence, and those near it."""
    wholes = [each for each in found.endings if _is_whole(each) and not _contradicts(found, each)]
    return [
        _Rival(ending, sentence, position.completeness(ending.text))
        for ending in wholes[:_MOST_RIVALS]
        if ending.merit > wholes[0].merit - _FAR
        and (position := grammar.position(ending.text))
        and (sentence := position.sentence(ending.text))
    ]


def _cues(
    found: Found, rival: _Rival, length: int, free_language: float | None
) -> dict[str, float]:
    free, best = found.free, rival.ending
    gap, gibberish = free.score - best.score, 0.0
    if free_language is not None and gap > _PLAIN_GAP:
        gap -= _LANGUAGE_WEIGHT * (free_language - rival.language)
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
