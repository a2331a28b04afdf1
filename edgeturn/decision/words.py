"""Text as the word model reads it: the same for any recognizer's spelling, case and digits."""

import zlib
from collections.abc import Iterable, Mapping, Sequence

from edgeturn.languages import Language

PADDING, START, JOIN = "<padding>", "<start>", "<join>"
MAX_TOKENS = 32
UNKNOWN_KINDS = 16  # unknown words are told apart by their endings, such as -ing and -ed


class WordClasses:
    """Replaces each known phrase with its class, so that "guest room" becomes "<room>"."""

    def __init__(self, language: Language, own: Mapping[str, Iterable[str]] | None = None) -> None:
        self._language = language
        self._classes = {
            tuple(language.words(phrase)): f"<{name}>"
            for source in (language.classes, own or {})
            for name, phrases in source.items()
            for phrase in phrases
        }
        self._lengths = sorted({len(phrase) for phrase in self._classes} - {0}, reverse=True)

    def tokens(self, text: str) -> list[str]:
        words, tokens, at = self._language.words(text), [], 0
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
