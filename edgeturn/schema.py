"""Builds dataclasses from parsed JSON or TOML, and names whatever is unknown or wrong."""

import os
import reprlib
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from edgeturn.errors import EdgeturnError

Built = TypeVar("Built")
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_SHOWN_CHARACTERS = 80  # of a bad value


@dataclass(frozen=True)
class Rule:
    """A condition on a field, given as `Annotated[type, Rule(...)]`."""

    holds: Callable[[Any], object]
    expected: str


_PathText = Annotated[str, Rule(lambda text: text and "\0" not in text, "a path")]


def between(low: float, high: float) -> Rule:
    return Rule(lambda value: low <= value <= high, f"between {low:g} and {high:g}")


def build(kind: type[Built], values: object, path: str = "") -> Built:
    """An instance of the dataclass `kind`. `path` is what error messages call it."""
    if not isinstance(values, dict):
        raise _wrong(path, "a table of settings", values)
    known = {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
    prefix = f"{path}." if path else ""
    for key in sorted(values.keys() - known.keys()):
        hint = "".join(f"; did you mean {name}?" for name in get_close_matches(key, known, n=1))
        raise EdgeturnError(f"unknown key {prefix + key[:60]!r}{hint}")
    for name, field in known.items():
        if name not in values and field.default is field.default_factory is MISSING:
            raise EdgeturnError(f"{prefix}{name} is missing")
    return kind(**{key: convert(known[key].type, values[key], prefix + key) for key in values})


def convert(hint: Any, value: Any, name: str) -> Any:
    """`value` as the annotation `hint` wants it."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return None if value is None else convert(present, value, name)
    if origin is Annotated:
        value = convert(arguments[0], value, name)
        if not arguments[1].holds(value):
            raise _wrong(name, arguments[1].expected, value)
        return value
    if origin is Literal:
        choice = convert(str, value, name).strip().lower().translate(str.maketrans("- /", "___"))
        if choice not in arguments:
            raise _wrong(name, "one of " + ", ".join(arguments), value)
        return choice
    if origin is tuple:
        if not isinstance(value, list | tuple):
            raise _wrong(name, "a list", value)
        return tuple(convert(arguments[0], item, f"each of {name}") for item in value)
    if isinstance(hint, type) and is_dataclass(hint):
        return build(hint, value, name)
    if hint is Path:
        if isinstance(value, Path):
            return value
        return Path(os.path.expanduser(convert(_PathText, value, name)))  # noqa: PTH111 (it raises)
    if type(value) is not hint and (hint, type(value)) != (float, int):
        raise _wrong(name, _TYPE_NAMES[hint], value)
    return value


def _wrong(name: str, expected: str, value: object) -> EdgeturnError:
    return EdgeturnError(
        f"{name} must be {expected}, not {reprlib.repr(value)[:_SHOWN_CHARACTERS]}"
    )
