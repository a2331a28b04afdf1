"""Text as the word model reads it: the same for any recognizer's spelling, case and digits."""

import re
import tomllib
import zlib
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase

from edgeturn.inference import shipped

PADDING, START, JOIN = "<padding>", "<start>", "<join>"
MAX_TOKENS = 32
UNKNOWN_KINDS = 16  # unknown words are told apart by their endings, such as -ing and -ed

_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_FILLERS = ["um", "uh", "er", "erm", "umm", "uhh", "hmm", "mm", "ah", "eh", "em"]
_SPELLINGS = {"ok": "okay", "%": "percent", "°": "degrees", "&": "and", "oclock": "o'clock"}
_BUILT_IN_CLASSES = {
    "digit": _DIGITS,
    "letter": [letter for letter in ascii_lowercase if letter not in "aio"],
    "filler": _FILLERS,
    "agreement": ["yes", "yeah", "yep", "yup"],
    "halt": ["stop", "cancel", "pause", "quit", "halt"],
}


def split_words(text: str) -> list[str]:
    """Lower-case words, with a word for each digit and for each letter of a spelled run."""
    if not text.isupper():
        text = re.sub(r"\b[A-Z]{4,}\b", lambda run: " ".join(run[0]), text)
    found = re.findall(r"[0-9%°&]|[^\W\d_]+(?:'[^\W\d_]+)?", text.lower().replace("\u2019", "'"))
    return [
        _DIGITS[int(word)] if word in "0123456789" else _SPELLINGS.get(word, word) for word in found
    ]


class WordClasses:
    """Replaces each known phrase with its class, so that "guest room" becomes "<room>"."""

    def __init__(self, own: Mapping[str, Iterable[str]] | None = None) -> None:
        known = _BUILT_IN_CLASSES | tomllib.loads(shipped("word-classes.toml").read_text("utf-8"))
        self._classes = {
            tuple(split_words(phrase)): f"<{name}>"
            for source in (known, own or {})
            for name, phrases in source.items()
            for phrase in phrases
        }
        self._lengths = sorted({len(phrase) for phrase in self._classes} - {0}, reverse=True)

    def tokens(self, text: str) -> list[str]:
        words, tokens, at = split_words(text), [], 0
        while at < len(words):
            phrases = (tuple(words[at : at + length]) for length in self._lengths)
            phrase = next((phrase for phrase in phrases if phrase in self._classes), None)
            tokens.append(self._classes[phrase] if phrase else words[at])
            at += len(phrase) if phrase else 1
        return tokens


class Vocabulary:
    def __init__(self, tokens: Sequence[str]) -> None:
        self._ids = {token: number for number, token in enumerate([PADDING, START, JOIN, *tokens])}

    def __len__(self) -> int:
        return len(self._ids) + UNKNOWN_KINDS

    def ids(self, tokens: Iterable[str]) -> list[int]:
        return [self._ids.get(token, 0) or self.unknown_id(token) for token in tokens]

    def unknown_id(self, token: str) -> int:
        return len(self._ids) + zlib.crc32(token[-2:].encode()) % UNKNOWN_KINDS


class WordReader:
    """From transcripts to the word model's input."""

    def __init__(self, vocabulary: Vocabulary, classes: WordClasses) -> None:
        self._vocabulary, self._classes = vocabulary, classes

    def one(self, text: str) -> list[int]:
        return self._vocabulary.ids([START, *self._last_tokens(text)])

    def pair(self, first: str, second: str) -> list[int]:
        before, after = self._last_tokens(first)[-12:], self._classes.tokens(second)[:8]
        return self._vocabulary.ids([START, *before, JOIN, *after])

    def _last_tokens(self, text: str) -> list[str]:
        return self._classes.tokens(text[-20 * MAX_TOKENS :])[-MAX_TOKENS:]
