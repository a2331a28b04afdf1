"""Turns templates into nodes. hassil parses them; the names in them are resolved here."""

import logging
import re
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple

from hassil import expression as hassil
from hassil.parse_expression import parse_sentence
from hassil.parser import ParseError
from hassil.util import check_excluded_context, check_required_context, is_template

from edgeturn.errors import EdgeturnError
from edgeturn.sentences.automaton import Template
from edgeturn.sentences.documents import (
    MAX_NESTING,
    Block,
    Definitions,
    Document,
    Entry,
    Rank,
    SlotList,
    Source,
    number_range,
)
from edgeturn.sentences.home_assistant import UNLIKELY_DOMAINS
from edgeturn.sentences.nodes import (
    EMPTY,
    IMPOSSIBLE,
    SLOT_START,
    SPACE,
    WILDCARD,
    Meaning,
    Node,
    Sequence,
    SlotEnd,
    Trie,
    Unspoken,
    Words,
    choice,
    sequence,
)
from edgeturn.sentences.ranges import NumberRange
from edgeturn.sentences.spellings import phrases, units
from edgeturn.sentences.symbols import composed, is_break, is_spoken, key

log = logging.getLogger(__name__)

MAX_TEMPLATE_CHARS = 4000
MAX_PERMUTED = 8
MAX_PARTS = 100_000  # of one template, with its rules written out; a list's plain values are one

_BRACKETS = {")": "(", "]": "[", "}": "{", ">": "<"}


class TemplateError(EdgeturnError):
    def __init__(self, source: Source, cause: str) -> None:
        shown = source.text if len(source.text) <= 80 else source.text[:80] + "…"
        super().__init__(f"{source.where}: {cause} in {shown!r}")


class _Compiled(NamedTuple):
    node: Node
    parts: int = 1
    depth: int = 0


@dataclass(frozen=True)
class _Scope:
    block: Block
    language: str
    key: Hashable  # scopes with the same key give a name the same node
    within: tuple[str, ...] = ()  # the rules and lists that are being compiled


class Compiler:
    def __init__(
        self, definitions: Definitions, borrow: Callable[[str], Definitions], most_ranges: int
    ) -> None:
        """`borrow` gives a language's built-in names, and is called only if one is missing."""
        self._definitions = definitions
        self._borrow = borrow
        self._most_ranges = most_ranges
        self._shared: dict[Hashable, Any] = {}
        self._numbers = count()
        self._ranges: set[NumberRange] = set()

    def templates(self, document: Document) -> Iterator[Template]:
        """Without those that need a list which is empty."""
        for block in document.blocks:
            local = id(block) if block.local.rules or block.local.lists else None
            scope_key = (document.language, local, repr((block.requires, block.excludes)))
            scope = _Scope(block, document.language, scope_key)
            for source in block.templates:
                if not any(map(is_spoken, source.text)):
                    raise TemplateError(source, "no words")
                body = self._template(source, scope).node
                meaning = Meaning(
                    block.intent,
                    document.rank,
                    next(self._numbers),
                    block.slots,
                    _context_slots(block),
                    block.by_words,
                )
                if body is not IMPOSSIBLE:
                    yield Template(body, meaning)
                elif document.rank != Rank.BUILT_IN:
                    log.warning("%s: left out, as a list in it is empty; see [words]", source.where)

    def _template(self, source: Source, scope: _Scope) -> _Compiled:
        compiled = self._expression(_parsed(source), source, scope)
        if compiled.parts > MAX_PARTS:
            raise TemplateError(source, f"more than {MAX_PARTS} parts, counting those of rules,")
        if compiled.depth > 3 * MAX_NESTING:
            raise TemplateError(source, "too deep a nesting, counting that of rules,")
        return compiled

    def _expression(self, found: hassil.Expression, source: Source, scope: _Scope) -> _Compiled:
        if isinstance(found, hassil.TextChunk):
            return self._text(found.text, scope.language)
        if isinstance(found, hassil.RuleReference):
            return self._rule(found.rule_name, source, scope)
        if isinstance(found, hassil.ListReference):
            return self._slot(found, source, scope)
        assert isinstance(found, hassil.Group)
        items = [self._expression(item, source, scope) for item in _items_of(found)]
        nodes, parts = [item.node for item in items], 1 + sum(item.parts for item in items)
        depth = 1 + max((item.depth for item in items), default=0)
        if isinstance(found, hassil.Permutation):
            if len(items) > MAX_PERMUTED:
                raise TemplateError(source, f"more than {MAX_PERMUTED} items in any order")
            return _Compiled(_in_any_order(nodes), parts * 2 ** (len(items) - 1), depth)
        join = choice if isinstance(found, hassil.Alternative) else _flat_sequence
        return _Compiled(self._once((join, *nodes), lambda: join(nodes)), parts, depth)

    def _text(self, text: str, language: str) -> _Compiled:
        nodes: list[Node] = [SPACE] if text[:1].isspace() else []
        for unit in units(text, language):
            nodes += [*self._once((unit, language), partial(_unit, unit, language)), SPACE]
        if text.strip() and not text[-1].isspace():
            nodes.pop()
        return _Compiled(self._once((sequence, *nodes), lambda: sequence(nodes)), len(nodes))

    def _rule(self, name: str, source: Source, scope: _Scope) -> _Compiled:
        rule = self._named(name, lambda definitions: definitions.rules, scope)
        if rule is None:
            raise TemplateError(source, f"no rule is called <{name}>")
        inner = _entered(f"<{name}>", source, scope)
        return self._once(("rule", name, scope.key), lambda: self._template(rule, inner))

    def _slot(self, reference: hassil.ListReference, source: Source, scope: _Scope) -> _Compiled:
        name = reference.list_name
        values = self._named(name, lambda definitions: definitions.lists, scope)
        if values is None and (bounds := reference.get_inline_range()):
            try:
                numbers = number_range(dict(zip(("from", "to", "step"), bounds)), scope.language)  # noqa: B905
            except EdgeturnError as error:
                raise TemplateError(source, str(error)) from None
            values = SlotList(numbers=numbers)
        if values is None:
            raise TemplateError(source, f"no list is called {{{name}}}")
        self._ranges.update([values.numbers] if values.numbers else [])
        if len(self._ranges) > self._most_ranges:
            raise TemplateError(source, f"more than {self._most_ranges} different ranges, the last")
        inner = _entered(f"{{{name}}}", source, scope)
        body = self._once(("list", name, scope.key), lambda: self._list(values, inner))
        slot = None if reference.is_capture else reference.slot_name
        node = self._once(
            ("slot", slot, body.node),
            lambda: sequence([SLOT_START, body.node, SlotEnd(slot)]),
        )
        return _Compiled(node, body.parts + 2, body.depth + 1)

    def _list(self, values: SlotList, scope: _Scope) -> _Compiled:
        if values.wildcard:
            return _Compiled(WILDCARD)
        if values.numbers:
            return _Compiled(self._once(values.numbers, values.numbers.node))
        plain, templated = [], []
        for entry in values.entries:
            if not _fits(entry.value.context, scope.block):
                continue
            if entry.is_template and is_template(entry.said.text):
                found = self._template(entry.said, scope)
                templated.append(found._replace(node=sequence([found.node, entry.value])))
            else:
                plain.append(entry)
        words = self._once(
            (scope.language, *map(id, plain)), lambda: self._plain(plain, scope.language)
        )
        return _Compiled(
            choice([words, *(each.node for each in templated)]),
            1 + sum(each.parts for each in templated),
            1 + max((each.depth for each in templated), default=0),
        )

    def _plain(self, entries: list[Entry], language: str) -> Node:
        keyed = []
        for entry in entries:
            text = composed(" ".join(entry.said.text.split()))
            keyed += self._once(
                (id(entry), language), partial(phrases, text, language, entry.value)
            )
        spoken = [(spelling, phrase) for spelling, phrase in keyed if spelling]
        return Words(Trie(spoken)) if spoken else IMPOSSIBLE

    def _named(self, name: str, kind: Callable[[Definitions], Any], scope: _Scope) -> Any:
        own = ChainMap(kind(scope.block.local), kind(self._definitions))
        return own[name] if name in own else kind(self._borrow(scope.language)).get(name)

    def _once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]


def _parsed(source: Source) -> hassil.Expression:
    if len(source.text) > MAX_TEMPLATE_CHARS:
        raise TemplateError(source, f"more than {MAX_TEMPLATE_CHARS} characters")
    opened = []
    for char in re.sub(r"\\.", "", source.text):
        if char in _BRACKETS.values():
            opened.append(char)
        elif char in _BRACKETS and (not opened or opened.pop() != _BRACKETS[char]):
            raise TemplateError(source, f"a {char} that closes nothing")
        if len(opened) > MAX_NESTING:
            raise TemplateError(source, f"brackets more than {MAX_NESTING} deep")
    if opened:
        raise TemplateError(source, f"a {opened[-1]} that is never closed")
    try:
        return parse_sentence(source.text).expression
    except (ParseError, AssertionError):
        raise TemplateError(source, "empty brackets, or a misplaced | or ;") from None


def _items_of(group: hassil.Group) -> list[hassil.Expression]:
    """With neighbouring words in one piece, since they may be spelled as one: "twenty five"."""
    if not isinstance(group, hassil.Sequence):
        return group.items
    items: list[hassil.Expression] = []
    for item in group.items:
        last = items[-1] if items else None
        if isinstance(item, hassil.TextChunk) and isinstance(last, hassil.TextChunk):
            items[-1] = hassil.TextChunk(last.text + item.text)
        else:
            items.append(item)
    return items


def _entered(name: str, source: Source, scope: _Scope) -> _Scope:
    if name in scope.within:
        circle = " → ".join([*scope.within[scope.within.index(name) :], name])
        raise TemplateError(source, f"recursion ({circle})")
    if len(scope.within) >= MAX_NESTING:
        raise TemplateError(source, f"rules more than {MAX_NESTING} deep")
    return _Scope(scope.block, scope.language, scope.key, (*scope.within, name))


def _unit(text: str, language: str) -> list[Node]:
    if not key(text):
        return [Unspoken(text, ends_word=any(map(is_break, text)))]
    before = [Unspoken("")] if is_break(text[0]) else []
    after = [Unspoken("")] if is_break(text[-1]) else []
    return [*before, Words(Trie(phrases(text, language))), *after]


def _flat_sequence(nodes: list[Node]) -> Node:
    return sequence([part for node in nodes for part in _items(node)])


def _items(node: Node) -> tuple[Node, ...]:
    """Short sequences are opened, so that templates which begin alike are seen to."""
    return node.items if isinstance(node, Sequence) and len(node.items) < 32 else (node,)


def _in_any_order(nodes: list[Node]) -> Node:
    @cache
    def of(left: frozenset[int]) -> Node:
        return (
            choice([sequence([nodes[i], of(left - {i})]) for i in sorted(left)]) if left else EMPTY
        )

    return of(frozenset(range(len(nodes))))


def _fits(context: dict[str, Any], block: Block) -> bool:
    """What a value does not say, such as the device's own area, is left to the assistant."""
    domains = block.requires.get("domain")
    if UNLIKELY_DOMAINS in context and isinstance(domains, str | list):
        named = [domains] if isinstance(domains, str) else domains
        return any(str(domain) not in context[UNLIKELY_DOMAINS] for domain in named)
    return check_required_context(
        block.requires, context, allow_missing_keys=True
    ) and check_excluded_context(block.excludes, context)


def _context_slots(block: Block) -> dict[str, str]:
    return {
        name: wanted["slot"] if isinstance(wanted["slot"], str) else name
        for name, wanted in block.requires.items()
        if isinstance(wanted, dict) and wanted.get("slot")
    }
