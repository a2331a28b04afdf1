"""Reads sentence files, and checks their shape. Nothing here looks inside a template."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

import yaml
from hassil.util import is_template

from edgeturn.errors import EdgeturnError
from edgeturn.sentences.nodes import Value
from edgeturn.sentences.ranges import FRACTIONS, NumberRange

MAX_FILE_BYTES = 1 << 20
MAX_YAML_VALUES = 200_000  # with aliases written out
MAX_NESTING = 32
MAX_NUMBER = 10**12

_YAML_SUFFIXES = (".yaml", ".yml")
_T = TypeVar("_T")


class Rank(IntEnum):
    """Which wins where the same words fit several."""

    EXPECTED = 0
    CUSTOM = 1
    BUILT_IN = 2


@dataclass(frozen=True)
class Source:
    """A template, and where an error in it should point."""

    text: str
    where: str


@dataclass(frozen=True)
class Entry:
    said: Source
    value: Value
    is_template: bool = True


@dataclass(frozen=True, eq=False)
class SlotList:
    entries: tuple[Entry, ...] = ()
    numbers: NumberRange | None = None
    wildcard: bool = False


@dataclass
class Definitions:
    rules: dict[str, Source] = field(default_factory=dict)
    lists: dict[str, SlotList] = field(default_factory=dict)

    def add(self, later: "Definitions") -> None:
        """As in Home Assistant, a list's values add up, and anything else is replaced."""
        self.rules |= later.rules
        for name, new in later.lists.items():
            old = self.lists.get(name)
            self.lists[name] = SlotList(old.entries + new.entries) if old and new.entries else new


@dataclass(frozen=True)
class Block:
    """Templates that mean the same."""

    intent: str
    templates: list[Source]
    slots: dict[str, Any] = field(default_factory=dict)
    requires: dict[str, Any] = field(default_factory=dict)
    excludes: dict[str, Any] = field(default_factory=dict)
    local: Definitions = field(default_factory=Definitions)
    by_words: bool = False


@dataclass(frozen=True)
class Document:
    language: str
    rank: Rank
    blocks: list[Block]
    definitions: Definitions = field(default_factory=Definitions)
    skip_words: list[str] = field(default_factory=list)
    spaced: bool = True


@contextmanager
def blaming(where: object) -> Iterator[None]:
    try:
        yield
    except EdgeturnError as error:
        raise EdgeturnError(f"{where}: {error}") from None


def files_in(folder: Path) -> list[Path]:
    found = sorted(file for file in folder.rglob("*") if file.suffix.lower() in _YAML_SUFFIXES)
    if not found:
        raise EdgeturnError(f"{folder}: no .yaml file in this folder")
    return found


def read_document(path: Path, language: str) -> Document:
    with blaming(path):
        if path.suffix.lower() not in (".txt", *_YAML_SUFFIXES):
            raise EdgeturnError('sentences are a .yaml or .txt file, a folder, or "home-assistant"')
        text = _read_text(path)
        if path.suffix.lower() == ".txt":
            return Document(language, Rank.CUSTOM, list(_lines(text, path)))
        return document(_read_yaml(text), str(path), language, Rank.CUSTOM)


def document(content: Any, name: str, language: str, rank: Rank) -> Document:
    """From hassil's format."""
    content = _shaped(content, dict, "the file")
    if not content.keys() & {"intents", "lists", "expansion_rules", "skip_words", "responses"}:
        raise EdgeturnError("it has no `intents`")
    language = _text(content.get("language") or language, "language")
    blocks = []
    for intent, body in _shaped(content.get("intents"), dict, "intents").items():
        with blaming(f"intent {intent}"):
            data = _shaped(_required(_shaped(body, dict, "it"), "data"), list, "data")
            blocks += [_block(block, str(intent), name, language) for block in data]
    skip_words = _shaped(content.get("skip_words"), list, "skip_words")
    return Document(
        language,
        rank,
        blocks,
        _definitions(content, name, language),
        [_text(words, "a skip word") for words in skip_words],
        spaced=not _shaped(content.get("settings"), dict, "settings").get("ignore_whitespace"),
    )


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise EdgeturnError(f"larger than {MAX_FILE_BYTES} bytes")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise EdgeturnError(error.strerror) from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise EdgeturnError("not UTF-8 text; save it as that")
    return text


def _lines(text: str, path: Path) -> Iterator[Block]:
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            intent = " ".join(line.split())
            yield Block(intent, [Source(line, f"{path}: line {number}")], by_words=True)


class _Loader(yaml.SafeLoader):
    """Leaves `on`, `no`, `007` and `7:30` as the words that they are."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _tag, _pattern in {
    "bool": "true|True|TRUE|false|False|FALSE",
    "null": "~|null|",
    "int": "-?(0|[1-9][0-9]{0,17})",
    "float": r"-?[0-9]{1,18}\.[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _read_yaml(text: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        _check_size(root)
        return root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise EdgeturnError(f"line {line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise EdgeturnError(str(error).splitlines()[0]) from None
    except RecursionError:
        raise EdgeturnError(f"nested more than {MAX_NESTING} deep") from None


def _check_size(root: yaml.Node | None) -> None:
    todo = [(root, 0)]
    for _ in range(MAX_YAML_VALUES):
        if not todo:
            return
        node, depth = todo.pop()
        if depth > MAX_NESTING:
            raise EdgeturnError(f"nested more than {MAX_NESTING} deep")
        if isinstance(node, yaml.MappingNode):
            todo += [(part, depth + 1) for pair in node.value for part in pair]
        elif isinstance(node, yaml.SequenceNode):
            todo += [(part, depth + 1) for part in node.value]
        if node and node.tag.rpartition(":")[2] in ("binary", "set", "timestamp"):
            raise EdgeturnError(f"line {node.start_mark.line + 1}: a slot cannot hold a {node.tag}")
    raise EdgeturnError(f"more than {MAX_YAML_VALUES} values")


def _block(content: Any, intent: str, name: str, language: str) -> Block:
    content = _shaped(content, dict, "each item of data")
    sentences = _shaped(_required(content, "sentences"), list, "sentences")
    return Block(
        intent,
        [Source(_text(text, "a sentence"), f"{name}: intent {intent}") for text in sentences],
        _shaped(content.get("slots"), dict, "slots"),
        _shaped(content.get("requires_context"), dict, "requires_context"),
        _shaped(content.get("excludes_context"), dict, "excludes_context"),
        _definitions(content, name, language),
    )


def _definitions(content: dict[str, Any], name: str, language: str) -> Definitions:
    definitions = Definitions()
    for rule, text in _shaped(content.get("expansion_rules"), dict, "expansion_rules").items():
        definitions.rules[str(rule)] = Source(_text(text, f"rule {rule}"), f"{name}: rule <{rule}>")
    for key, body in _shaped(content.get("lists"), dict, "lists").items():
        with blaming(f"list {{{key}}}"):
            definitions.lists[str(key)] = _slot_list(body, f"{name}: list {{{key}}}", language)
    return definitions


def _slot_list(content: Any, where: str, language: str) -> SlotList:
    content = _shaped(content, dict, "it")
    if "values" in content:
        return SlotList(tuple(_entry(v, where) for v in _shaped(content["values"], list, "values")))
    if "range" in content:
        return SlotList(numbers=number_range(_shaped(content["range"], dict, "range"), language))
    if content.get("wildcard"):
        return SlotList(wildcard=True)
    raise EdgeturnError("it needs `values`, `range` or `wildcard: true`")


def _entry(content: Any, where: str) -> Entry:
    if not isinstance(content, dict):
        text = _text(content, "a value")
        return Entry(Source(text, where), Value(None if is_template(text) else content))
    said = Source(_text(_required(content, "in"), "`in`"), where)
    return Entry(said, Value(content.get("out"), _shaped(content.get("context"), dict, "context")))


def number_range(content: dict[str, Any], language: str) -> NumberRange:
    try:
        first, last = int(_required(content, "from")), int(_required(content, "to"))
        step, multiplier = int(content.get("step", 1)), float(content.get("multiplier", 1))
    except (TypeError, ValueError, OverflowError):
        raise EdgeturnError("from, to, step and multiplier must be numbers") from None
    if first > last or step < 1:
        raise EdgeturnError("a range must go upwards")
    if not all(abs(number) <= MAX_NUMBER for number in (multiplier, first, last)):
        raise EdgeturnError(f"a range must stay within ±{MAX_NUMBER}")
    if content.get("fractions") not in list(FRACTIONS):
        raise EdgeturnError("fractions must be halves or tenths")
    return NumberRange(
        range(first, last + 1, step),
        _text(content.get("words_language") or language, "words_language"),
        FRACTIONS[content.get("fractions")],
        multiplier,
        in_digits=bool(content.get("digits", True)),
    )


def _required(content: dict[str, Any], key: str) -> Any:
    if content.get(key) is None:
        raise EdgeturnError(f"`{key}` is missing")
    return content[key]


def _shaped(value: Any, kind: type[_T], what: str) -> _T:
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise EdgeturnError(f"{what} must be a {'list' if kind is list else 'mapping'}")
    return value


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str | int | float):
        hint = "; put it in quotes" if value else ""
        raise EdgeturnError(f"{what} must be text{hint}")
    return str(value)
