"""Follows a text through the templates, a symbol at a time.

An `Item` is one way to have read the text so far. A `State` is the set of them all: a state of a
deterministic automaton, of which only the visited part is ever built. Threads may share one, since
at worst two of them work out the same step.

Spaces are soft, as they are in speech: they count only between numbers, and around wildcards and
skip words.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from edgeturn.sentences.nodes import (
    SPACE,
    WILDCARD,
    Choice,
    Letters,
    Mark,
    Meaning,
    Node,
    Phrase,
    Sequence,
    Trie,
    Unspoken,
    Wildcard,
    Words,
    choice,
    sequence,
)
from edgeturn.sentences.symbols import Joint, Symbol

_MOST_ITEMS_KEPT = 100_000  # about 10 MB
_SKIP_LOOKAHEAD = 5
MAX_READINGS = 10_000  # of one text at once; past that, it is taken for no sentence

# An item's flags.
AT_BREAK = 1  # a word of the template ends here
NEEDS_BREAK = 2  # so must a word of the text
IN_PHRASE = 4
ANCHORED = 8  # the text began with the template's own words
WILD = 16  # it has been in a wildcard
SPELLING = 32  # the last symbol was the template's own
_HISTORY = ANCHORED | WILD


class Place:
    """A node, and all that follows it in its template."""

    def __init__(self, node: Node, after: "Place | None") -> None:
        self.node, self.after = node, after
        self._before: dict[Node, Place] = {}

    def preceded_by(self, node: Node) -> "Place":
        return self._before.get(node) or self._before.setdefault(node, Place(node, self))

    @cached_property
    def exits(self) -> "list[Exit]":
        """What may be read first from here."""
        exits, seen = [], set()
        todo: list[tuple[Place, int, tuple[Mark, ...]]] = [(self, 0, ())]
        while todo:
            place, flags, marks = todo.pop()
            if (place, flags) in seen:
                continue
            seen.add((place, flags))
            node, after = place.node, place.after or place
            if isinstance(node, Words):
                exits.append(Exit(node.root, after, flags, marks))
            elif isinstance(node, Wildcard | Meaning):
                exits.append(Exit(node, after, flags, marks))
            elif isinstance(node, Sequence):
                for item in reversed(node.items):
                    after = after.preceded_by(item)
                todo.append((after, flags, marks))
            elif isinstance(node, Choice):
                todo += [(after.preceded_by(item), flags, marks) for item in reversed(node.items)]
            else:
                ends_word = isinstance(node, Unspoken) and node.ends_word
                marks = marks if marks[-1:] == (node,) and node is SPACE else (*marks, node)
                todo.append((after, AT_BREAK if ends_word else flags, marks))
        return exits


class Exit(NamedTuple):
    head: Letters | Wildcard | Meaning
    rest: Place
    flags: int
    marks: tuple[Mark, ...]


class Item(NamedTuple):
    head: Letters | Wildcard | Meaning  # what reads the next symbol
    rest: Place
    flags: int
    skipping: Letters | None = None  # in a skip word, after which `head` goes on


class Move(NamedTuple):
    """An item after one more symbol, with what it passed."""

    item: Item
    finished: Phrase | None = None
    marks: tuple[Mark, ...] = ()
    skipped: bool = False


@dataclass(frozen=True)
class Template:
    body: Node
    meaning: Meaning


class Automaton:
    def __init__(self, templates: list[Template], skip_words: Trie, spaced: bool = True) -> None:
        """`spaced` is false for scripts that put no spaces between words."""
        self.templates = {template.meaning: template for template in templates}
        self.spaced = spaced
        self.skip_words = skip_words
        self._first = _place(_factored([[*_parts(t.body), t.meaning] for t in templates]))
        self._forget()

    def first_moves(self, meaning: Meaning) -> list[Move]:
        """Into one template alone."""
        return _moves_to(_place(sequence([self.templates[meaning].body, meaning])), AT_BREAK)

    def may_skip(self, symbols: list[Symbol], at: int) -> bool:
        """Whether a skip word can start there. Looking ahead spares trying it after every item."""
        if self.spaced and symbols[at].joint < Joint.NEW_WORD:
            return False
        letters: Letters | None = self.skip_words
        for char, _ in symbols[at : at + _SKIP_LOOKAHEAD]:
            if not letters or letters.phrases or " " in letters.children:
                break
            letters = letters.children.get(char)
        return letters is not None

    def moves(self, item: Item, symbol: Symbol, may_skip: bool) -> Iterator[Move]:
        head, rest, flags, skipping = item
        char, joint = symbol
        new_word = joint >= Joint.NEW_WORD or not self.spaced
        if skipping:
            yield from _skip(item, skipping, char)
            return
        if flags & NEEDS_BREAK and not new_word:
            return
        if may_skip and (flags & AT_BREAK or (not flags & IN_PHRASE and self._ends(head))):
            yield from _skip(item, self.skip_words, char)
        if isinstance(head, Wildcard):
            if new_word or not flags & AT_BREAK:
                history = flags & _HISTORY | WILD
                yield Move(Item(WILDCARD, rest, history | IN_PHRASE))
                yield from _moves_to(rest, history, after_wildcard=True)
        elif not isinstance(head, Meaning) and (letters := head.children.get(char)):
            if joint == (Joint.SAME_NUMBER if flags & AT_BREAK else Joint.NEW_NUMBER):
                return
            history = (flags & _HISTORY or ANCHORED) | SPELLING
            if letters.children.keys() - " ":
                yield Move(Item(letters, rest, history | IN_PHRASE))
            if next_word := letters.children.get(" "):
                yield Move(Item(next_word, rest, history | IN_PHRASE | AT_BREAK))
            for phrase in letters.phrases:
                yield from _moves_to(rest, history, phrase)

    def state(self, items: frozenset[Item]) -> "State":
        if (state := self._states.get(items)) is None:
            if self._items_kept > _MOST_ITEMS_KEPT:
                self._forget()
            self._items_kept += len(items) + 10
            state = self._states[items] = State(self, items)
        return state

    def _ends(self, head: object) -> bool:
        return isinstance(head, Meaning) or not self.spaced

    def _forget(self) -> None:
        self._states: dict[frozenset[Item], State] = {}
        self._items_kept = 0
        items = frozenset(move.item for move in _moves_to(self._first, AT_BREAK))
        self.start = State(self, items)
        # Without the templates that start with a wildcard, and that any text therefore starts.
        self.anchored_start = State(self, frozenset(i for i in items if i.head is not WILDCARD))


class State:
    def __init__(self, automaton: Automaton, items: frozenset[Item]) -> None:
        self.automaton, self.items = automaton, items
        self._next: dict[tuple[Symbol, bool], State] = {}

    def after(self, symbols: list[Symbol]) -> "State | None":
        """None if no sentence starts so."""
        state, automaton = self, self.automaton
        for at, symbol in enumerate(symbols):
            step = symbol, automaton.may_skip(symbols, at)
            state = state._next.get(step) or state._step(*step)
            if not state.items:
                return None
        return state

    @cached_property
    def meanings(self) -> set[Meaning]:
        """Of the templates that the text fits whole."""
        return {i.head for i in self.items if isinstance(i.head, Meaning) and not i.skipping}

    @cached_property
    def is_wild(self) -> bool:
        """It fits whole only with a wildcard's help."""
        return all(item.flags & WILD for item in self.items if isinstance(item.head, Meaning))

    @cached_property
    def may_go_on(self) -> bool:
        """By more than skip words. Templates that start with a wildcard would let every text go
        on, so they count only where no other fits."""
        anchored = [item for item in self.items if item.flags & ANCHORED and not item.skipping]
        return not anchored or not all(isinstance(item.head, Meaning) for item in anchored)

    @cached_property
    def is_unfinished(self) -> bool:
        """The text is the first words of a sentence, with no wildcard's help."""
        return not self.meanings and any(
            not item.skipping
            and not item.flags & WILD
            and (item.flags & AT_BREAK or not self.automaton.spaced)
            for item in self.items
        )

    @cached_property
    def is_spelling(self) -> bool:
        """Whether the last symbol may be a template's own, and not only a wildcard's."""
        return any(item.flags & SPELLING for item in self.items)

    @cached_property
    def next_chars(self) -> frozenset[str]:
        """Those that a template or a skip word could spell next."""
        return frozenset(filter(None, [*self._readers, *self.automaton.skip_words.children]))

    @cached_property
    def is_in_wildcard(self) -> bool:
        """Or just before one."""
        return "" in self._readers

    @cached_property
    def _readers(self) -> dict[str, list[Item]]:
        """The items that could read each character. Wildcards are under the empty one."""
        readers: dict[str, list[Item]] = {}
        for item in self.items:
            tree = item.skipping or item.head
            if not isinstance(tree, Meaning):
                for char in [""] if isinstance(tree, Wildcard) else tree.children:
                    readers.setdefault(char, []).append(item)
        return readers

    @cached_property
    def is_anchored(self) -> bool:
        return any(item.flags & ANCHORED for item in self.items)

    def _step(self, symbol: Symbol, may_skip: bool) -> "State":
        automaton = self.automaton
        readers = self._readers.get(symbol.char, []) + self._readers.get("", [])
        moves = (
            move.item
            for item in (self.items if may_skip else readers)
            for move in automaton.moves(item, symbol, may_skip)
        )
        found = list(islice(moves, MAX_READINGS + 1))
        items = frozenset(found if len(found) <= MAX_READINGS else ())
        self._next[symbol, may_skip] = state = automaton.state(items)
        return state


def _skip(item: Item, letters: Letters, char: str) -> Iterator[Move]:
    if further := letters.children.get(char):
        flags = item.flags if item.flags & WILD else item.flags | SPELLING
        for inside in (further, further.children.get(" ")):
            if inside and inside.children:
                yield Move(Item(item.head, item.rest, flags, inside), skipped=True)
        for phrase in further.phrases:
            yield Move(Item(item.head, item.rest, flags | NEEDS_BREAK), phrase, skipped=True)


def _moves_to(
    place: Place, flags: int, finished: Phrase | None = None, after_wildcard: bool = False
) -> list[Move]:
    extra = NEEDS_BREAK if after_wildcard else 0
    return [
        Move(Item(head, rest, flags | at_break | (at_break and extra)), finished, marks)
        for head, rest, at_break, marks in place.exits
    ]


def _place(node: Node) -> Place:
    """Every way through the node ends in a meaning, so nothing follows it."""
    return Place(node, Place(node, None))


def _parts(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, Sequence) else (node,)


def _factored(rows: list[list[Node]], depth: int = 0) -> Node:
    """Templates that begin alike share that beginning, which keeps states small."""
    if len(rows) == 1 or depth == 12:
        return choice([sequence(row[depth:]) for row in rows])
    groups: dict[Node, list[list[Node]]] = {}
    for row in rows:
        groups.setdefault(row[depth], []).append(row)
    return choice(
        [
            first if isinstance(first, Meaning) else sequence([first, _factored(group, depth + 1)])
            for first, group in groups.items()
        ]
    )
