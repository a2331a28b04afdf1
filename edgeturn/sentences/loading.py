"""From the settings, or an assistant's expected answers, to an automaton."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.languages import language_code
from edgeturn.sentences import home_assistant
from edgeturn.sentences.automaton import Automaton
from edgeturn.sentences.compiler import Compiler
from edgeturn.sentences.documents import (
    Block,
    Definitions,
    Document,
    Rank,
    Source,
    files_in,
    read_document,
)
from edgeturn.sentences.nodes import Phrase, Trie
from edgeturn.sentences.symbols import composed, key

ANSWER = "Answer"
MAX_EXPECTED_CHARS = 20_000
# Each range has up to a thousand numbers to spell, and answers are compiled while we listen.
MAX_RANGES, MAX_EXPECTED_RANGES = 200, 8

_ENGLISH_FILLERS = ("um", "uh")


class Library:
    """The user's documents, with the names that they define."""

    def __init__(
        self, config: Config, language: str, names: home_assistant.Names | None = None
    ) -> None:
        regional = config.recognizer.language or language
        self._language = (
            regional if language_code(regional) == language_code(language) else language
        )
        self._paths = config.sentences
        self._built_in = cache(home_assistant.built_in)
        found = [each for path in dict.fromkeys(self._paths) for each in self._read(path)]
        if names:
            found.append(names.as_document(self._language))
        self._documents = sorted(found, key=lambda document: -document.rank)
        self._definitions = home_assistant.home_lists(config.words)
        self._lenders: list[Document] = []  # built-in sets on which those documents lean
        for document in self._documents:
            self._definitions.add(document.definitions)

    def sentences(self) -> Automaton:
        automaton = self._compiled(self._documents, self._lenders, MAX_RANGES)
        if not automaton.templates:
            names = ", ".join(map(str, self._paths))
            raise EdgeturnError(f"{names}: no sentence that can be said")
        return automaton

    def answers(self, templates: tuple[str, ...]) -> Automaton:
        if sum(map(len, templates)) > MAX_EXPECTED_CHARS:
            raise EdgeturnError(f"expect: more than {MAX_EXPECTED_CHARS} characters")
        block = Block(ANSWER, [Source(text, "expect") for text in templates], by_words=True)
        return self._compiled(
            [Document(self._language, Rank.EXPECTED, [block])],
            [*self._lenders],
            MAX_EXPECTED_RANGES,
        )

    def _read(self, path: Path) -> Iterator[Document]:
        if path.name == home_assistant.NAME and not path.is_file():
            if not (found := self._built_in(self._language)):
                raise EdgeturnError(f"Home Assistant has no sentences in {self._language!r}")
            yield found
        elif path.is_dir():  # custom_sentences has a folder for each language
            for file in files_in(path):
                found = read_document(file, self._language)
                if language_code(found.language) == language_code(self._language):
                    yield found
        else:
            yield read_document(path, self._language)

    def _compiled(
        self, documents: list[Document], lenders: list[Document], most_ranges: int
    ) -> Automaton:
        """Who leans on a built-in set's names gets its skip words too, as in Home Assistant."""

        def borrow(language: str) -> Definitions:
            if not (lender := self._built_in(language)):
                return Definitions()
            if not any(each is lender for each in lenders):
                lenders.append(lender)
            return lender.definitions

        compiler = Compiler(self._definitions, borrow, most_ranges)
        templates = [template for each in documents for template in compiler.templates(each)]
        used = [*self._documents, *lenders]
        skip_words = dict.fromkeys(composed(words) for each in used for words in each.skip_words)
        fillers = _ENGLISH_FILLERS if language_code(self._language) == "en" else ()
        skipped = [(key(words), Phrase(words)) for words in skip_words if key(words)]
        skipped += [(filler, Phrase("")) for filler in fillers]
        return Automaton(templates, Trie(skipped), spaced=all(each.spaced for each in used))
