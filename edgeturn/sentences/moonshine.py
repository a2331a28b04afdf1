"""Moonshine's stream, with a search of the known sentences at each pause."""

from edgeturn.audio import Samples
from edgeturn.recognizers.base import Completeness, Prefix, Transcript
from edgeturn.recognizers.moonshine import Moonshine
from edgeturn.recognizers.moonshine_tree import Tree
from edgeturn.sentences.grammar import Grammar
from edgeturn.sentences.tokens import tokens_of
from edgeturn.sentences.weighing import LIKELY, Weighed, weigh


class SearchedStream:
    def __init__(self, recognizer: Moonshine, grammar: Grammar) -> None:
        self._network, self._free, self._grammar = recognizer.network, recognizer.stream(), grammar
        self._weighed: Weighed | None = None  # of all the audio so far
        self._searched = False
        self._on_course = True
        # The first time takes a moment, which is better spent before the pause.
        tokens_of(self._network)

    def follow(self, prefix: Prefix) -> None:
        self._free.follow(prefix)

    def feed(self, samples: Samples) -> None:
        self._free.feed(samples)
        if len(samples):
            self._weighed, self._searched = None, False

    def peek(self) -> Transcript:
        """A long turn is read again whole only while it keeps to the sentences."""
        if self._on_course or self._free.peeks_whole:
            self._search()
        transcript = self._guided(self._free.peek())
        self._on_course = transcript.completeness is not Completeness.UNKNOWN
        return transcript

    def finish(self) -> Transcript:
        self._search()
        return self._guided(self._free.finish())

    def _search(self) -> None:
        if not self._searched and (trunk := self._free.read_whole()):
            self._weighed = weigh(Tree(self._network, trunk), self._grammar)
            if self._weighed.known < LIKELY:
                self._free.rescore(trunk)
        self._searched = True

    def _guided(self, free: Transcript) -> Transcript:
        return self._weighed.applied_to(free) if self._weighed else self._grammar.annotated(free)
