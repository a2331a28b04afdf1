"""How likely a run of words is as a request: a back-off trigram model, looked up by hashes.

`models/training/trigrams.py` makes it.
"""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

TRIGRAMS = "trigrams.npy"
START, END = "<", ">"
UNKNOWN_WORD = 2e-5  # its probability, of what the unigrams leave over
ENTRY = np.dtype([("key", "<u4"), ("log_probability", "<f2"), ("log_back_off", "<f2")])

Ngram = tuple[str, ...]


def key(ngram: Ngram) -> int:
    return zlib.crc32(" ".join(ngram).encode())


def trigrams_of(words: Sequence[str]) -> list[Ngram]:
    padded = START, START, *words, END
    return [padded[at : at + 3] for at in range(len(words) + 1)]


class Trigrams:
    def __init__(self, file: Path) -> None:
        self._entries = np.load(file)
        self._keys = np.ascontiguousarray(self._entries["key"])

    def log_probabilities(self, words: Sequence[str]) -> list[float]:
        """Of each word, and of the end."""
        return [self._log_probability(trigram) for trigram in trigrams_of(words)]

    def _log_probability(self, ngram: Ngram) -> float:
        if not ngram:
            return math.log(UNKNOWN_WORD)
        if entry := self._find(ngram):
            return entry[0]
        context = self._find(ngram[:-1])
        return (context[1] if context else 0.0) + self._log_probability(ngram[1:])

    def _find(self, ngram: Ngram) -> tuple[float, float] | None:
        wanted = np.uint32(key(ngram))
        at = min(int(self._keys.searchsorted(wanted)), len(self._keys) - 1)
        return self._entries[at].item()[1:] if self._keys[at] == wanted else None
