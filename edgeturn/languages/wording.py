"""Compares what was heard with what was said, whatever the case, punctuation and numerals."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

from edgeturn.languages import ENGLISH, Language

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_NUMERAL = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+\.\d+|\d+)(?:st|nd|rd|th)?", re.ASCII)
_LONGEST_NUMBER = 12  # digits; longer ones are read one by one
_MOST_NUMERALS = 20  # in a text; further ones get their first reading
_ENGLISH_REWRITES = {
    r"\$(\d[\d,]*)": r"\1 dollars",
    r"(?<=\d):00\b| o'?clock\b": "",
    r"\b(oh|o)\b": "zero",
    r"\ba (?=hundred|thousand|million)": "one ",
    r"\b(hundred|thousand) and\b": r"\1",
    r"(?<=\d)[ -]?oz\b": " ounce",
}

_Words = tuple[str, ...]


def word_errors(said: str, heard: str, language: Language = ENGLISH) -> tuple[int, int]:
    """The words substituted, missed or added, and the words said.

    Each numeral is read in the way that gives the fewest errors: "106" may have been "one oh six".
    Texts that differ only in their spaces, as spelled letters do, have none.
    """
    texts = [_parts(text, language) for text in (said, heard)]
    chosen = [[readings[0] for readings in parts] for parts in texts]

    def errors() -> int:
        first, second = (tuple(chain(*parts)) for parts in chosen)
        return 0 if "".join(first) == "".join(second) else _edit_distances(first, second)[-1]

    fewest = errors()
    for parts, choice in zip(texts, chosen, strict=True):
        for place, readings in enumerate(parts[: 2 * _MOST_NUMERALS]):
            for reading in readings[1:] if fewest else ():
                before, choice[place] = choice[place], reading
                if (count := errors()) < fewest:
                    fewest = count
                else:
                    choice[place] = before
    return fewest, sum(map(len, chosen[0]))


def is_right(said: str, heard: str, language: Language = ENGLISH) -> bool:
    return word_errors(said, heard, language)[0] == 0


def letters(text: str, language: Language) -> str:
    """The text as it is spoken, without spaces."""
    return "".join(chain(*(readings[0] for readings in _parts(text, language))))


def find_near(part: str, whole: str) -> tuple[float, int]:
    """How well `part` is found in `whole`, from 0 to 1, and where it ends there."""
    errors = _edit_distances(part, whole, free_start=True)
    return 1 - min(errors) / max(len(part), 1), len(whole) - errors[::-1].index(min(errors))


def _parts(text: str, language: Language) -> list[list[_Words]]:
    """The numerals and what lies between them, each with the ways to read it."""
    return [
        [_words(each, language) for each in (_readings(part, language.code) if odd % 2 else [part])]
        for odd, part in enumerate(_NUMERAL.split(_rewritten(text, language)))
    ]


def _rewritten(text: str, language: Language) -> str:
    text = text.lower().replace("\N{SOFT HYPHEN}", "")
    for pattern, replacement in _ENGLISH_REWRITES.items() if language == ENGLISH else ():
        text = re.sub(pattern, replacement, text)
    return text


def _words(text: str, language: Language) -> _Words:
    return tuple(language.words(_rewritten(text, language)))


def _readings(numeral: str, code: str | None) -> list[str]:
    """As a number, ordinal or year, digit by digit, and in pairs."""
    from unicode_rbnf import FormatPurpose  # here, as most texts have no numeral

    if not (engine := _engine(code)):
        return [numeral]
    digits = numeral.replace(",", "")
    readings = []
    if len(digits) <= _LONGEST_NUMBER and not re.match(r"0\d", digits):
        for purpose in FormatPurpose.CARDINAL, FormatPurpose.ORDINAL, FormatPurpose.YEAR:
            try:
                spoken = engine.format_number(digits, purpose)
            except Exception:  # the language has no rule for it, which shows in many ways
                continue
            readings += [spoken.text, *sorted(spoken.text_by_ruleset.values())]
    readings = [each for each in readings if not any(map(str.isdigit, each))]
    if "." in digits and readings:
        return readings  # digit by digit, the point would be lost
    for groups in re.findall(r"\d", digits), re.findall(r"[1-9]\d(?=(?:\d\d)*$)|\d", digits):
        readings.append(" ".join(engine.format_number(group).text for group in groups))
    return list(dict.fromkeys(readings))


@cache
def _engine(code: str | None) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None


def _edit_distances(
    first: Sequence[str], second: Sequence[str], free_start: bool = False
) -> list[int]:
    """To each beginning of `second`."""
    row = [0 if free_start else length for length in range(len(second) + 1)]
    for i, word in enumerate(first, 1):
        above, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (word != other)))
    return row
