"""A recognizer's stream, guided by the grammar as far as that recognizer allows."""

from edgeturn.audio import Samples
from edgeturn.recognizers.base import Recognizer, Stream, Transcript
from edgeturn.recognizers.moonshine import Moonshine
from edgeturn.recognizers.vosk import Vosk
from edgeturn.sentences.grammar import Grammar
from edgeturn.sentences.moonshine import SearchedStream
from edgeturn.sentences.vosk import GrammarStream, limited_to


def guided_stream(recognizer: Recognizer, grammar: Grammar) -> Stream:
    if isinstance(recognizer, Moonshine):
        return SearchedStream(recognizer, grammar)
    if isinstance(recognizer, Vosk) and (limited := limited_to(recognizer, grammar)):
        return GrammarStream(recognizer, limited, grammar)
    return TextStream(recognizer.stream(), grammar)


class TextStream:
    """Matches the recognizer's own text."""

    def __init__(self, free: Stream, grammar: Grammar) -> None:
        self._free, self._grammar = free, grammar

    def feed(self, samples: Samples) -> None:
        self._free.feed(samples)

    def peek(self) -> Transcript:
        return self._grammar.annotated(self._free.peek())

    def finish(self) -> Transcript:
        return self._grammar.annotated(self._free.finish())
