"""Known sentences: what users are expected to say, used for the text, the timing and safety.

hassil and the rest of this package are imported only once there is a sentence to know.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from edgeturn.config import Config
from edgeturn.recognizers.base import Recognizer, Stream, Transcript

if TYPE_CHECKING:
    from edgeturn.sentences.automaton import Automaton
    from edgeturn.sentences.grammar import Grammar
    from edgeturn.sentences.home_assistant import Names
    from edgeturn.sentences.loading import Library


class _Loaded:
    """What one configuration's sentences share, whatever answers are expected."""

    def __init__(self, config: Config, language: str, names: "Names | None") -> None:
        self._config, self._language, self._names = config, language, names
        self._library: Library | None = None
        self.sentences = (self._opened().sentences(),) if config.sentences else ()
        self.answers = lru_cache(16)(self._answers)  # assistants ask the same things again

    def _answers(self, templates: tuple[str, ...]) -> "Automaton":
        return self._opened().answers(templates)

    def _opened(self) -> "Library":
        from edgeturn.sentences.loading import Library

        self._library = self._library or Library(self._config, self._language, self._names)
        return self._library


@dataclass(frozen=True)
class KnownSentences:
    """Any number of engines on any threads may share one."""

    _loaded: _Loaded
    _answers: "tuple[Automaton, ...]" = ()

    @classmethod
    def load(cls, config: Config, language: str | None, names: "Names | None" = None) -> Self:
        """`names` are those of a real home. They join the lists that `config.words` fills."""
        return cls(_Loaded(config, language or "en", names))

    def expecting(self, templates: tuple[str, ...]) -> Self:
        """With these answers too, in place of any that were expected before."""
        answers = (self._loaded.answers(tuple(templates)),) if templates else ()
        return replace(self, _answers=answers)

    def stream(self, recognizer: Recognizer) -> Stream:
        if not (grammar := self.grammar()) or not recognizer.gives_text:
            return recognizer.stream()
        from edgeturn.sentences.streams import guided_stream

        return guided_stream(recognizer, grammar)

    def annotated(self, transcript: Transcript) -> Transcript:
        """With the match and the completeness that its text alone gives."""
        grammar = self.grammar()
        return grammar.annotated(transcript) if grammar else transcript

    def grammar(self) -> "Grammar | None":
        """None if nothing is known."""
        if not (automata := self._answers + self._loaded.sentences):
            return None
        from edgeturn.sentences.grammar import Grammar

        return Grammar(automata)
