"""Reads a whole sentence again, template by template, for its own words and its slots."""

from collections.abc import Hashable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hassil.util import remove_punctuation

from edgeturn.events import Match
from edgeturn.sentences.automaton import AT_BREAK, IN_PHRASE, Automaton, Item, Move, State
from edgeturn.sentences.documents import Rank
from edgeturn.sentences.nodes import (
    WILDCARD,
    Mark,
    Meaning,
    Phrase,
    SlotEnd,
    SlotStart,
    Unspoken,
    Value,
)
from edgeturn.sentences.symbols import Joint, Symbol, key, located_symbols

_WILD_VALUE = Value()
# Only Moonshine weighs one sentence against another, and it knows only English.
_LIGHT_WORDS = frozenset({"a", "an", "the", "my", "our", "s"})
_NEGATIVES = frozenset({"off", "no", "not", "dont"})


@dataclass(frozen=True)
class Sentence:
    text: str  # in the template's own words
    match: Match | None  # None if that depends on which kind of device a name is
    gist: Hashable  # the same for sentences between which an assistant need not ask
    wild_length: int  # in symbols


class _Cost(NamedTuple):
    """The order in which hassil prefers parses, with ours for spelling."""

    wildcards: int = 0
    respellings: int = 0
    unmatched: int = 0  # less for each character of the template that was said
    wild_length: int = 0


class _Trace(NamedTuple):
    cost: _Cost = _Cost()
    steps: tuple[Mark | Phrase | int, ...] = ()  # a number is the index of a wildcard's symbol


@dataclass(frozen=True)
class _Parse:
    sentence: Sentence
    intent: str
    order: tuple[int, ...]
    guessed: bool


def parse(text: str, states: Iterable[State]) -> Sentence | None:
    """The sentence that Home Assistant would choose, given the states that the text led to."""
    located = list(located_symbols(text))
    parses = [
        _rendered(text, _best_trace(state.automaton, meaning, located), meaning)
        for state in states
        for meaning in sorted(state.meanings, key=lambda meaning: meaning.number)
        if located
    ]
    if not parses:
        return None
    best = min(parses, key=lambda each: (each.order, each.intent))
    if best.guessed and any(
        other.order == best.order and other.intent != best.intent for other in parses
    ):
        return replace(best.sentence, match=None)
    return best.sentence


def _best_trace(
    automaton: Automaton, meaning: Meaning, located: list[tuple[int, Symbol]]
) -> _Trace:
    traces = {move.item: _Trace(steps=move.marks) for move in automaton.first_moves(meaning)}
    symbols = [symbol for _, symbol in located]
    for at, (index, symbol) in enumerate(located):
        earlier, traces, may_skip = traces, {}, automaton.may_skip(symbols, at)
        for item, trace in earlier.items():
            for move in automaton.moves(item, symbol, may_skip):
                longer = _extended(trace, item, move, index, symbol)
                if move.item not in traces or longer.cost < traces[move.item].cost:
                    traces[move.item] = longer
    ends = (trace for item, trace in traces.items() if item.head is meaning and not item.skipping)
    return min(ends, key=lambda trace: trace.cost)


def _extended(trace: _Trace, item: Item, move: Move, index: int, symbol: Symbol) -> _Trace:
    (wildcards, respellings, unmatched, wild_length), steps = trace
    if move.skipped:
        if move.finished:
            steps = (*steps, Unspoken(f" {move.finished.text} "))
        return _Trace(trace.cost, steps)
    if item.head is WILDCARD:
        wildcards += not item.flags & IN_PHRASE
        wild_length += 1
        steps = (*steps, index)
    else:
        respellings += (symbol.joint >= Joint.NEW_WORD) != bool(item.flags & AT_BREAK)
    if phrase := move.finished:
        respellings += phrase.respelled
        unmatched -= 0 if phrase.value else len(phrase.text)
        steps = (*steps, phrase)
    return _Trace(_Cost(wildcards, respellings, unmatched, wild_length), steps + move.marks)


def _rendered(heard: str, trace: _Trace, meaning: Meaning) -> _Parse:
    text, slots, wild_slots = "", {}, set()
    context: dict[str, Any] = {}
    starts: list[int] = []
    value, guessed, name_length = None, False, 0
    for step in _with_wild_words(heard, trace.steps):
        if isinstance(step, Phrase | Unspoken):
            text += step.text
        if isinstance(step, Phrase | Value):
            value = step if isinstance(step, Value) else step.value or value
        elif isinstance(step, SlotStart):
            starts.append(len(text))
        elif isinstance(step, SlotEnd) and value:
            said = " ".join(text[starts.pop() :].split())
            context |= value.context
            guessed |= value.guessed
            if step.name:
                slots[step.name] = said if value.out is None else value.out
                if value is _WILD_VALUE:
                    wild_slots.add(step.name)
                elif step.name == "name":
                    name_length = len(said)
    slots = {
        **{slot: context[key] for key, slot in meaning.context_slots.items() if key in context},
        **meaning.slots,
        **slots,
    }
    match: Match | None = Match(meaning.intent, deepcopy(slots))  # the caller may change it
    if (
        guessed
        and meaning.rank == Rank.BUILT_IN
        and len(slots) == 1
        and _LIGHT_WORDS.issuperset(_own_words(trace))
    ):
        match = None  # a name alone turns on a lamp, but must not unlock "the front door"
    sure_slots = sorted((str(name), repr(slots[name])) for name in slots.keys() - wild_slots)
    gist = (meaning.intent, tuple(sure_slots), _telling_words(trace, meaning))
    sentence = Sentence(" ".join(text.split()), match, gist, trace.cost.wild_length)
    return _Parse(sentence, meaning.intent, (meaning.rank, -name_length, *trace.cost), guessed)


def _own_words(trace: _Trace) -> list[str]:
    own = (step.text for step in trace.steps if isinstance(step, Phrase) and not step.value)
    return key(" ".join(own)).split()


def _telling_words(trace: _Trace, meaning: Meaning) -> tuple[str, ...]:
    """What the intent and the slots may leave unsaid, as in "turn (on|off) the light"."""
    words = _own_words(trace)
    if meaning.by_words:
        return tuple(word for word in words if word not in _LIGHT_WORDS)
    return tuple(word for word in words if word in _NEGATIVES or word.startswith("un"))


def _with_wild_words(heard: str, steps: tuple[Mark | Phrase | int, ...]) -> Iterator[Mark | Phrase]:
    """Each run of indices becomes the words there, as the recognizer wrote them."""
    run: list[int] = []
    for step in steps:
        if isinstance(step, int):
            run.append(step)
            continue
        if run:
            yield Phrase(remove_punctuation(heard[run[0] : run[-1] + 1]), _WILD_VALUE)
            run = []
        yield step
