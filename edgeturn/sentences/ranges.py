"""Number ranges. Digits are checked by arithmetic, so a range may be of any size."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from edgeturn.sentences.nodes import Letters, Node, Phrase, Trie, Value, Words, choice
from edgeturn.sentences.spellings import number_words
from edgeturn.sentences.symbols import key

FRACTIONS = {None: "", "halves": "5", "tenths": "123456789"}  # the digit after the point
MOST_IN_WORDS = 1100  # beyond so many, only round numbers are known in words

_WHOLE = re.compile(r"-?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)")
_STARTED = re.compile(r"-?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})*,[0-9]{0,3})")
_FRACTION = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]([0-9]?)")


@dataclass(frozen=True)
class NumberRange:
    wholes: range
    language: str
    fractions: str = ""
    multiplier: float = 1
    in_digits: bool = True  # in the text that we give; a recognizer writes as it pleases

    def node(self) -> Node:
        entries = [
            (key(words), Phrase(words, self.value(number)))
            for number in self._numbers_in_words()
            for words in number_words(number, self.language)
        ]
        return choice([Words(Digits(self)), *([Words(Trie(entries))] if entries else [])])

    def value(self, number: float) -> Value:
        scaled = round(number * self.multiplier, 9)
        return Value(int(scaled) if scaled == int(scaled) else scaled)

    def read(self, digits: str) -> float | None:
        if _WHOLE.fullmatch(digits):
            whole = int(digits.replace(",", ""))
            return whole if whole in self.wholes else None
        if (parts := _FRACTION.fullmatch(digits)) and parts[2]:
            tenths = int(parts[1] + parts[2])
            if tenths // 10 in self.wholes and str(tenths % 10) in self.fractions:
                return tenths / 10
        return None

    def may_start(self, digits: str) -> bool:
        if digits == "-":
            return self.wholes.start < 0
        if any(self.read(digits + rest) is not None for rest in ("", *self._fraction_endings())):
            return True
        if not _STARTED.fullmatch(digits) or not (lead := abs(int(digits.replace(",", "")))):
            return False
        first, last = self.wholes.start, self.wholes[-1]
        for more in range(1, len(str(max(-first, last)))):
            low, high = lead * 10**more, (lead + 1) * 10**more - 1
            low, high = (-high, -low) if digits[0] == "-" else (low, high)
            fits_groups = "," not in digits or (len(digits.rpartition(",")[2]) + more) % 3 == 0
            nearest = max(first, low + (first - low) % self.wholes.step)
            if fits_groups and nearest <= min(high, last):
                return True
        return False

    def _fraction_endings(self) -> list[str]:
        return [
            point + digit for digit in "123456789" * bool(self.fractions) for point in ("", ".")
        ]

    def _numbers_in_words(self) -> Iterable[float]:
        few = self.wholes[: MOST_IN_WORDS // (1 + len(self.fractions))]
        small = range(-100, 101)
        round_ones = (lead * 10**zeros for zeros in range(1, 9) for lead in range(10, 100))
        for whole in dict.fromkeys([*few, *small, *round_ones]):
            if whole in self.wholes:
                yield whole
                yield from ((whole * 10 + int(digit)) / 10 for digit in self.fractions)


class Digits:
    """The digits of a range's numbers, as a tree like any list's."""

    def __init__(self, numbers: NumberRange, digits: str = "") -> None:
        self._numbers, self._digits = numbers, digits
        self.phrases = []
        if (number := numbers.read(digits)) is not None:
            words = () if numbers.in_digits else number_words(number, numbers.language)
            text = words[0] if words else digits if "." in str(number) else str(number)
            self.phrases = [Phrase(text, numbers.value(number))]

    @cached_property
    def children(self) -> dict[str, Letters]:
        longer = (self._digits + char for char in "0123456789.,-")
        return {d[-1]: Digits(self._numbers, d) for d in longer if self._numbers.may_start(d)}
