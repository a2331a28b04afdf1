"""What templates are compiled into. A rule or a list is shared by its uses, never copied."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeAlias


@dataclass(frozen=True, eq=False)
class Value:
    """What a list's entry puts into its slot."""

    out: Any = None  # None stands for the words that were said
    context: dict[str, Any] = field(default_factory=dict)
    guessed: bool = False  # nobody said which kind of device it is


@dataclass(frozen=True, eq=False)
class Phrase:
    """One way to write a word or a list's entry."""

    text: str  # as the template has it
    value: Value | None = None
    respelled: bool = False


class Letters(Protocol):
    """A place in a tree of characters, in which a space stands between words."""

    @property
    def children(self) -> "dict[str, Letters]": ...

    @property
    def phrases(self) -> list[Phrase]:
        """Those that end here."""


class Trie:
    """Grows only where it is walked."""

    def __init__(self, entries: list[tuple[str, Phrase]], depth: int = 0) -> None:
        self.entries = entries
        self.phrases = [phrase for key, phrase in entries if len(key) == depth]
        self._depth = depth

    @cached_property
    def children(self) -> dict[str, Letters]:
        groups = defaultdict(list)
        for entry in self.entries:
            if len(entry[0]) > self._depth:
                groups[entry[0][self._depth]].append(entry)
        return {char: Trie(group, self._depth + 1) for char, group in groups.items()}


@dataclass(frozen=True, eq=False)
class Words:
    """Any one of the phrases in the tree."""

    root: Letters


@dataclass(frozen=True, eq=False)
class Wildcard:
    """Any words."""


@dataclass(frozen=True, eq=False)
class Sequence:
    items: "tuple[Node, ...]"


@dataclass(frozen=True, eq=False)
class Choice:
    items: "tuple[Node, ...]"


@dataclass(frozen=True, eq=False)
class Unspoken:
    """A space or punctuation."""

    text: str
    ends_word: bool = True


@dataclass(frozen=True, eq=False)
class SlotStart:
    pass


@dataclass(frozen=True, eq=False)
class SlotEnd:
    name: str | None  # None for Home Assistant's captures, which fill no slot


@dataclass(frozen=True, eq=False)
class Meaning:
    """Ends a template."""

    intent: str
    rank: int  # the lowest wins where several templates fit
    number: int  # and then the one that was written first
    slots: dict[str, Any] = field(default_factory=dict)
    context_slots: dict[str, str] = field(default_factory=dict)  # a slot for each context key
    by_words: bool = False  # the intent does not tell its sentences apart


Mark: TypeAlias = Unspoken | SlotStart | SlotEnd | Value
Node: TypeAlias = Words | Wildcard | Sequence | Choice | Meaning | Mark

EMPTY = Sequence(())
IMPOSSIBLE = Choice(())
SPACE = Unspoken(" ")
SLOT_START = SlotStart()
WILDCARD = Wildcard()


def sequence(items: list[Node]) -> Node:
    """Without dead ends, so that whatever the automaton can start it can also finish."""
    if IMPOSSIBLE in items:
        return IMPOSSIBLE
    return items[0] if len(items) == 1 else Sequence(tuple(items))


def choice(items: list[Node]) -> Node:
    possible = [item for item in items if item is not IMPOSSIBLE]
    if len(possible) == 1:
        return possible[0]
    return Choice(tuple(possible)) if possible else IMPOSSIBLE
