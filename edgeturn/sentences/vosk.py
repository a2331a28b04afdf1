"""Vosk's stream, beside a second one that Vosk's own grammar support keeps to the sentences.

Vosk makes a bigram model of the phrases that it is given, so a sample of the sentences with every
list entry stands for them all. It gives no score by which to weigh its two readings: the second
counts only where it sounds like the first.
"""

import random
import re
import unicodedata
from collections.abc import Hashable
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache

from edgeturn.audio import Samples
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.vosk import Vosk
from edgeturn.sentences.grammar import Grammar
from edgeturn.sentences.sampling import all_phrases, sample
from edgeturn.sentences.symbols import is_break, key

_SAMPLES = 2000
_MOST_SAMPLES_EACH = 200
_LEAST_LIKENESS = 0.8
_MOST_DOUBT = 0.15  # summed over the words, of a reading that Vosk is sure of
_EITHER = 0.5  # the confidence in one of two sentences


class GrammarStream:
    def __init__(self, free: Vosk, limited: Vosk, grammar: Grammar) -> None:
        self._free, self._limited, self._grammar = free.stream(), limited.stream(), grammar

    def feed(self, samples: Samples) -> None:
        self._free.feed(samples)
        self._limited.feed(samples)

    def peek(self) -> Transcript:
        return reconciled(self._free.peek(), self._limited.peek(), self._grammar)

    def finish(self) -> Transcript:
        return reconciled(self._free.finish(), self._limited.finish(), self._grammar)


@lru_cache(4)
def limited_to(recognizer: Vosk, grammar: Grammar) -> Vosk | None:
    bodies = [each.body for automaton in grammar.automata for each in automaton.templates.values()]
    rng, count = random.Random(0), min(_SAMPLES // len(bodies) + 1, _MOST_SAMPLES_EACH)
    texts = {sample(body, rng, wildcard="") for body in bodies for _ in range(count)}
    texts |= all_phrases(bodies)
    texts |= {way.text for each in grammar.automata for _, way in each.skip_words.entries}
    return recognizer.limited_to(sorted({_as_vosk_writes(text) for text in texts}))


def reconciled(free: Transcript, limited: Transcript, grammar: Grammar) -> Transcript:
    heard, known = grammar.annotated(free), grammar.annotated(limited)
    if not known.match or re.search(r"[\[<]unk[]>]", limited.text, re.IGNORECASE):
        return heard
    if heard.match and _gist(heard, grammar) != _gist(known, grammar):
        return replace(heard, match=None, confidence=_EITHER)
    if heard.match or _is_sure(free) or not _sounds_like(free.text, limited.text):
        return heard
    guided = replace(heard, text=known.text, completeness=known.completeness)
    if _is_sure(limited):
        return replace(guided, match=known.match)
    return replace(guided, confidence=_EITHER)


def _gist(transcript: Transcript, grammar: Grammar) -> Hashable:
    position = grammar.position(transcript.text)
    sentence = position and position.sentence(transcript.text)
    return sentence and sentence.gist


def _is_sure(transcript: Transcript) -> bool:
    """A peek may have no score, and is then not."""
    return (1 - transcript.score) * len(transcript.text.split()) <= _MOST_DOUBT


def _sounds_like(free: str, limited: str) -> bool:
    """Words may be misheard, but none of the free text's may be dropped: it may be "don't"."""
    edits = SequenceMatcher(None, key(free).split(), key(limited).split()).get_opcodes()
    letters = (unicodedata.normalize("NFD", key(text).replace(" ", "")) for text in (free, limited))
    likeness = SequenceMatcher(None, next(letters), next(letters), autojunk=False).ratio()
    return likeness >= _LEAST_LIKENESS and all(kind != "delete" for kind, *_ in edits)


def _as_vosk_writes(text: str) -> str:
    return " ".join("".join(" " if is_break(char) else char for char in text.lower()).split())
