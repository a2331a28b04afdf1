"""Text as the automaton reads it: letters and digits, each with how it joins the one before.

Case, apostrophes and punctuation are gone, so that "12-ounce" and "12 Ounce," read alike.
"""

import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

_APOSTROPHES = "'’ʼ"  # noqa: RUF001
_SPOKEN_SIGNS = "%&#@"
_TURKISH_I = str.maketrans("İı", "ii")


class Joint(IntEnum):
    SAME_WORD = 0
    SAME_NUMBER = 1
    NEW_WORD = 2
    NEW_NUMBER = 3  # "2 5" is never 25, though "never mind" is "nevermind"


class Symbol(NamedTuple):
    char: str
    joint: Joint


def is_spoken(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMNS" or char in _SPOKEN_SIGNS


def is_break(char: str) -> bool:
    return not is_spoken(char) and char not in _APOSTROPHES


def located_symbols(text: str) -> Iterator[tuple[int, Symbol]]:
    """Each with its index in the text. More text never changes the symbols before it."""
    last, between = "", " "
    for index, char in enumerate(text):
        if char in _APOSTROPHES:
            continue
        if not is_spoken(char):
            between += char
            continue
        joint = Joint.NEW_WORD if between else Joint.SAME_WORD
        if char.isdigit():
            if last.isdigit() and between in (".", ","):
                yield index - 1, Symbol(between, Joint.SAME_NUMBER)
                joint = Joint.SAME_NUMBER
            elif between.endswith(" -"):
                yield index - 1, Symbol("-", Joint.NEW_WORD)
                joint = Joint.SAME_NUMBER
            elif last.isdigit():
                joint = Joint.NEW_NUMBER if between else Joint.SAME_NUMBER
        for folded in char.translate(_TURKISH_I).casefold():
            yield index, Symbol(folded, joint)
            joint = Joint.SAME_WORD
        last, between = char, ""


def symbols(text: str) -> list[Symbol]:
    return [symbol for _, symbol in located_symbols(text)]


def key(text: str) -> str:
    """The symbols as a string, with a space between words."""
    return "".join(
        f" {char}" if joint >= Joint.NEW_WORD else char for char, joint in symbols(text)
    ).lstrip()


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
