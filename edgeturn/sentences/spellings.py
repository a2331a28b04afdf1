"""The ways in which recognizers write the same words: "twelve ounce", "12 oz"."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice, product

from hassil.numbers import get_rbnf_engine
from unicode_rbnf import FormatPurpose

from edgeturn.languages import language_code
from edgeturn.sentences.nodes import Phrase, Value
from edgeturn.sentences.symbols import key

_MOST_SPELLINGS = 32
_LONGEST_NUMBER = 4  # in words
_NUMBER = re.compile(r"-?[0-9]{1,9}(\.[0-9])?")
_ROUND_NUMBERS = (*range(101), *range(200, 1001, 100))
_ALIKE_IN_ENGLISH = (
    ("percent", "%"),
    ("degrees", "degree", "°"),
    ("ounce", "ounces", "oz"),
    ("okay", "ok"),
    ("and", "&"),
    ("plus", "+"),
    ("mister", "mr"),
    ("doctor", "dr"),
    ("colour", "color"),
    ("grey", "gray"),
    ("centre", "center"),
    ("favourite", "favorite"),
    ("theatre", "theater"),
    ("all right", "alright"),
    ("id like", "i would like"),
    ("whats", "what is"),
    ("wheres", "where is"),
    ("hows", "how is"),
    ("dont", "do not"),
)


def units(text: str, language: str) -> Iterator[str]:
    """The text's words, with those of one number kept together."""
    words, alike = text.split(), _alike(language)
    while words:
        lengths = range(min(len(words), _LONGEST_NUMBER), 1, -1)
        length = next((n for n in lengths if key(" ".join(words[:n])) in alike), 1)
        yield " ".join(words[:length])
        del words[:length]


def phrases(text: str, language: str, value: Value | None = None) -> list[tuple[str, Phrase]]:
    """The key of each spelling, the text's own first."""
    own = key(text)
    ways = product(*(_spellings(unit, language) for unit in units(own, language)))
    others = [" ".join(way) for way in islice(ways, 1, _MOST_SPELLINGS)]
    respelled = Phrase(text, value, respelled=True)
    return [(own, Phrase(text, value)), *((other, respelled) for other in others)]


@lru_cache(4096)
def number_words(number: float, language: str) -> tuple[str, ...]:
    """In every gender and case; none in a language whose numbers we don't have."""
    try:
        result = get_rbnf_engine(language).format_number(number)
    except ValueError:
        return ()
    ways = [result.text, *result.text_by_ruleset.values()]
    if is_english(language):
        ways += [re.sub(r"hundred (?!and|thousand|point)", "hundred and ", way) for way in ways]
        ways += [re.sub(r"^one (?=hundred|thousand)", "a ", way) for way in ways]
        ways += [way.replace("minus", "negative") for way in ways]
    return tuple(dict.fromkeys(way.replace("\N{SOFT HYPHEN}", "") for way in ways))


def numbers_in(words: list[str]) -> set[str]:
    """Those above ten among some English keys, in digits. Smaller ones sound like other words."""
    spellings = (_alike("en").get(unit, (unit,))[0] for unit in units(" ".join(words), "en"))
    return {each for each in spellings if each.isdecimal() and len(each) < 10 and int(each) > 10}


def is_english(language: str) -> bool:
    return language_code(language) == "en"


def _spellings(unit: str, language: str) -> list[str]:
    others = _alike(language).get(unit, ())
    if _NUMBER.fullmatch(unit) and not others and not re.match("0[0-9]", unit):
        number = float(unit) if "." in unit else int(unit)
        others = (*map(key, number_words(number, language)), f"{number:,}")
    return list(dict.fromkeys([unit, *others]))


@cache
def _alike(language: str) -> dict[str, tuple[str, ...]]:
    groups = [(str(n), *map(key, number_words(n, language))) for n in _ROUND_NUMBERS]
    if is_english(language):
        groups += [*_ALIKE_IN_ENGLISH, *map(_english_ordinal, range(1, 32))]
    return {spelling: group for group in groups for spelling in group}


def _english_ordinal(number: int) -> tuple[str, str]:
    words = get_rbnf_engine("en").format_number(number, FormatPurpose.ORDINAL).text
    return key(words), f"{number}{words[-2:]}"
