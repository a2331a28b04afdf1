"""Counts the trigrams of requests, with interpolated Kneser-Ney smoothing."""

import math
import random
from collections import Counter
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import numpy as np

from edgeturn.languages import ENGLISH
from edgeturn.recognizers.trigrams import ENTRY, START, UNKNOWN_WORD, Ngram, key, trigrams_of
from models.training.sentences import Requests

_DISCOUNT = 0.8
_FEWEST = 2  # rarer trigrams take most of the room, and add nothing
_SAYING_SHARE = 0.001  # of the drawn requests, for each of the language's sayings


def count_trigrams(texts: Path, drawn: int) -> bytes:
    """The model's file, from the public texts and so many requests as people speak them."""
    requests, rng = Requests(texts), random.Random(0)
    sayings = [each for phrase in ENGLISH.sayings.values() for each in phrase]
    spoken = [requests.draw(rng).text for _ in range(drawn)]
    return _packed(_counts([*requests.texts, *spoken, *sayings * round(drawn * _SAYING_SHARE)]))


def _counts(texts: Iterable[str]) -> list[Counter[Ngram]]:
    """By rising order. A shorter n-gram counts the different words that come before it."""
    trigrams = Counter(each for text in texts for each in trigrams_of(ENGLISH.words(text)))
    bigrams: Counter[Ngram] = Counter()
    for trigram, count in trigrams.items():
        bigrams[trigram[1:]] += count if trigram[1] == START else 1
    return [Counter(bigram[1:] for bigram in bigrams), bigrams, trigrams]


def _packed(orders: list[Counter[Ngram]]) -> bytes:
    probabilities: dict[Ngram, float] = {(): UNKNOWN_WORD}
    back_offs: dict[Ngram, float] = {}
    for counts in orders:
        kept = {each: count for each, count in counts.items() if len(each) < 3 or count >= _FEWEST}
        totals: Counter[Ngram] = Counter()
        for ngram, count in counts.items():
            totals[ngram[:-1]] += count
        shares = {each: (count - _DISCOUNT) / totals[each[:-1]] for each, count in kept.items()}
        for ngram, share in shares.items():
            back_offs[ngram[:-1]] = back_offs.get(ngram[:-1], 1.0) - share
        for ngram, share in shares.items():
            probabilities[ngram] = share + back_offs[ngram[:-1]] * probabilities[ngram[1:]]
    entries = [
        (key(each), math.log(probabilities.get(each, 1.0)), math.log(back_offs.get(each, 1.0)))
        for each in probabilities | back_offs
    ]
    np.save(file := BytesIO(), np.array(sorted(entries), ENTRY))
    return file.getvalue()
