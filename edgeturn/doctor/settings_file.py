"""Changes a few settings in a user's file, and keeps all else in it, comments included."""

import os
import shutil
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from edgeturn.config import Config
from edgeturn.durable import move_into_place
from edgeturn.schema import build


def read_settings(path: Path) -> tomlkit.TOMLDocument:
    """Of a file that `load_config` has accepted, or that is not there."""
    return tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")


def is_set(settings: tomlkit.TOMLDocument, name: str) -> bool:
    found: Any = reduce(lambda table, key: table.get(key, {}), name.split("."), settings.unwrap())
    return found != {}


def change_settings(path: Path, changes: dict[str, Any]) -> Path | None:
    """None takes a setting out. Returns where the earlier file was copied to, if it had to be."""
    path = path.resolve()  # a link stays one
    settings = read_settings(path)
    before = settings.unwrap()
    for name, value in changes.items():
        section, _, key = name.rpartition(".")
        if value is not None:
            table: Any = settings.setdefault(section, {}) if section else settings
            table[key] = value
        elif is_set(settings, name):
            table = settings[section] if section else settings
            del table[key]
    if path.exists() and settings.unwrap() == before:
        return None
    text = tomlkit.dumps(settings)
    build(Config, tomlkit.parse(text).unwrap())  # nothing is written that would not load
    draft, copy = path.with_name(f".{path.name}.draft"), keep_copy(path)
    if copy:
        _copy(path, draft)
    draft.write_bytes(text.encode())
    move_into_place(draft, path)
    return copy


def keep_copy(path: Path) -> Path | None:
    """Under the first free one of NAME.1, NAME.2 and so on. None if there is no such file."""
    if not path.exists():
        return None
    copies = (path.with_name(f"{path.name}.{number}") for number in count(1))
    _copy(path, copy := next(each for each in copies if not each.exists()))
    return copy


def _copy(path: Path, copy: Path) -> None:
    """With its owner and mode, so that the same users can read it."""
    copy.touch(0o600)
    shutil.copy2(path, copy)
    if os.geteuid() == 0:
        os.chown(copy, path.stat().st_uid, path.stat().st_gid)
