"""All that may be said in one turn: the known sentences, and any expected answers."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from edgeturn.recognizers.base import Completeness, Transcript
from edgeturn.sentences.automaton import Automaton, State
from edgeturn.sentences.parsing import Sentence, parse
from edgeturn.sentences.symbols import Symbol, composed, key, symbols

MAX_TEXT_CHARS = 1000  # a longer text is no command, and is not looked at


class Position(NamedTuple):
    """Where a text has led in each automaton that it may still fit."""

    states: tuple[State, ...]

    def after(self, more: list[Symbol]) -> "Position | None":
        states = tuple([found for state in self.states if (found := state.after(more))])
        return Position(states) if states else None

    def fits(self, text: str) -> bool:
        """Whether the text leads from here to the end of a sentence."""
        further = self.after(symbols(text))
        return bool(further and further.is_whole)

    @property
    def is_whole(self) -> bool:
        return any(state.meanings for state in self.states)

    @property
    def is_unfinished(self) -> bool:
        return any(state.is_unfinished for state in self.states)

    @property
    def is_spelling(self) -> bool:
        return any(state.is_spelling for state in self.states)

    @property
    def is_in_wildcard(self) -> bool:
        return any(state.is_in_wildcard for state in self.states)

    @property
    def is_wild(self) -> bool:
        return all(state.is_wild for state in self.states if state.meanings)

    def completeness(self, text: str) -> Completeness:
        if self.is_whole:
            fitting = [state for state in self.states if state.meanings or state.is_anchored]
            may_go_on = any(state.may_go_on for state in fitting)
            return Completeness.EXTENSIBLE if may_go_on else Completeness.FINAL
        # One word starts some template by chance too often: "stop", "what", "lights".
        if any(
            state.is_unfinished and (" " in key(text) or not state.automaton.spaced)
            for state in self.states
        ):
            return Completeness.PARTIAL
        return Completeness.UNKNOWN

    def sentence(self, text: str) -> Sentence | None:
        return parse(text, self.states)


@dataclass(frozen=True)
class Grammar:
    automata: tuple[Automaton, ...]

    @property
    def start(self) -> Position:
        return Position(tuple(automaton.start for automaton in self.automata))

    @property
    def anchored_start(self) -> Position:
        return Position(tuple(automaton.anchored_start for automaton in self.automata))

    def position(self, text: str) -> Position | None:
        found = symbols(text) if len(text) <= MAX_TEXT_CHARS else []
        return self.start.after(found) if found else None

    def annotated(self, transcript: Transcript) -> Transcript:
        """By its text alone, which is taken to be right."""
        text = composed(transcript.text)
        if not (position := self.position(text)):
            return replace(transcript, match=None, completeness=Completeness.UNKNOWN)
        sentence = position.sentence(text)
        return replace(
            transcript,
            text=sentence.text if sentence and sentence.match else transcript.text,
            match=sentence.match if sentence else None,
            completeness=position.completeness(text),
        )
