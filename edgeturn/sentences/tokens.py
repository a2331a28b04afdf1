"""Moonshine's tokens, as the automaton reads them."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeturn.recognizers.moonshine_network import Floats, Network
from edgeturn.sentences.grammar import Position
from edgeturn.sentences.symbols import Symbol, is_spoken, symbols

_ASCII = 128
_ONE_STOP = str.maketrans("?!", "..")


class Spelling(NamedTuple):
    symbols: list[Symbol]
    chars: str
    tail: str  # the kind of the last character, and any punctuation after it


class Tokens:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.lengths = np.zeros(len(network.spellings), np.uint8)  # in letters and digits
        self._initials = np.zeros(len(network.spellings), np.uint8)
        groups: dict[str, list[int]] = {}
        for token in range(len(network.spellings)):
            text = network.spellings[token].decode(errors="ignore").lower().translate(_ONE_STOP)
            letters = text.strip() if text.strip().isalpha() else [*filter(is_spoken, text)]
            self.lengths[token] = len(letters)
            self._initials[token] = min(ord(letters[0]), _ASCII) if letters else 0
            groups.setdefault(text, []).append(token)
        self._twins = {
            t: group for text, group in groups.items() if text and group[1:] for t in group
        }
        self.spelling = lru_cache(16_384)(self._spelling)

    def score(self, row: Floats, token: int) -> float:
        """With those of the tokens that differ only in case, or in how they end a sentence."""
        if twins := self._twins.get(token):
            return math.log(sum([math.exp(row.item(twin)) for twin in twins]))
        return row.item(token)

    def likeliest(self, row: Floats, least: float, position: Position, most: int) -> list[int]:
        """Of those whose first letter could come next."""
        tokens = np.flatnonzero(row > least)
        if len(tokens) > 8:
            allowed = _allowed(tuple(state.next_chars for state in position.states))
            tokens = tokens[allowed[self._initials[tokens]]]
        return tokens[np.argsort(-row[tokens])[:most]].tolist()

    def _spelling(self, tail: str, token: int) -> Spelling:
        text = tail + self._network.text([token]).translate(_ONE_STOP)
        added = symbols(text)[len(symbols(tail)) :]
        if spoken := [at for at, char in enumerate(text) if is_spoken(char)]:
            text = ("0" if text[spoken[-1]].isdigit() else "a") + text[spoken[-1] + 1 :]
        return Spelling(added, "".join(symbol.char for symbol in added), text)


tokens_of = lru_cache(2)(Tokens)


@lru_cache(1024)
def _allowed(next_chars: tuple[frozenset[str], ...]) -> NDArray[np.bool_]:
    allowed = np.zeros(_ASCII + 1, bool)
    allowed[[0, *(min(ord(char), _ASCII) for chars in next_chars for char in chars)]] = True
    return allowed
