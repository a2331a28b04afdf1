"""What edgeturn knows of each language. It is all data: a TOML file, named for its ISO code."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Literal

from edgeturn.controls import Act

Phrase = Literal[
    "hold_on",
    "correction",
    "afterthought",
    "wake_word",
    "brief_request",
    "backchannel",
    "imperative",
    "question",
]

_WORD = re.compile(r"[\d%°&]|[^\W\d_]+(?:'[^\W\d_]+)?")
_SENTENCE_BREAK = re.compile(r"(?<=[.?!।؟])\s+|(?<=[。\uff1f\uff01])(?=.)")
_CLAUSE_BREAK = re.compile("[,.;:?!…]")
_QUESTION_MARK = re.compile("[?؟\uff1f]")
_LONGEST_SENTENCE = 300
_LONGEST_SAYING = 30
_NEARLY = 0.8  # the share of letters that two texts have in common


@dataclass(frozen=True)
class Language:
    """`en.toml` explains the fields. A language without a file has none of them."""

    code: str | None = None
    digits: Sequence[str] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)
    acts: Mapping[Act, str] = field(default_factory=dict)
    phrases: Mapping[Phrase, str] = field(default_factory=dict)
    sayings: Mapping[Phrase, Sequence[str]] = field(default_factory=dict)
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def words(self, text: str) -> list[str]:
        """As `split_words`, but digits and symbols are spelled as they are spoken."""
        return [
            self.digits[int(word)]
            if self.digits and word.isdecimal()
            else self.spellings.get(word, word)
            for word in split_words(text)
        ]

    def says(self, phrase: Phrase, text: str) -> bool:
        """Whether the phrase's pattern is found in the user's text, or that is nearly a saying."""
        if len(text) <= _LONGEST_SAYING and get_close_matches(
            "".join(split_words(text)),
            [each.replace(" ", "") for each in self.sayings.get(phrase, ())],
            cutoff=_NEARLY,
        ):
            return True
        if not (pattern := self.phrases.get(phrase)):
            return False
        clauses = (" ".join(split_words(clause)) for clause in _CLAUSE_BREAK.split(text))
        return bool(re.search(pattern, ", ".join(filter(None, clauses)), re.VERBOSE))

    def opens_as_request(self, text: str) -> bool:
        return self.says("imperative", text) or self.says("question", text)

    def guess_act(self, text: str | None) -> Act | None:
        """For assistants that report their reply's text but no act."""
        if not text or not text.strip():
            return None
        sentence = _SENTENCE_BREAK.split(text.strip().lower()[-_LONGEST_SENTENCE:])[-1]
        for act, pattern in self.acts.items():
            if re.search(pattern, sentence):
                return act
        return None if _QUESTION_MARK.search(sentence) else "statement"


def language_code(tag: str | None) -> str | None:
    """Such as "en" for "EN-us"."""
    return re.split("[-_]", tag.lower())[0] if tag else None


@cache
def load_language(code: str | None) -> Language:
    files = {file.stem: file for file in Path(__file__).parent.glob("*.toml")}
    return Language(code, **tomllib.loads(files[code].read_text("utf-8")) if code in files else {})


def split_words(text: str) -> list[str]:
    """Lower-case words, with a word for each digit and for each letter of a spelled run."""
    if not text.isupper():
        text = re.sub(r"\b[A-Z]{4,}\b", lambda run: " ".join(run[0]), text)
    text = unicodedata.normalize("NFC", text.lower().replace("\u2019", "'"))
    # To `re` a combining mark, such as a Devanagari vowel sign, is no letter.
    letters = "".join("a" if unicodedata.category(each)[0] == "M" else each for each in text)
    return [text[slice(*word.span())] for word in _WORD.finditer(letters)]


ENGLISH = load_language("en")
