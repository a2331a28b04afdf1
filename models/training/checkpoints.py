"""Stages of training whose results are kept for as long as their code and inputs are the same."""

import ast
import hashlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

ROOT = Path(__file__).parents[2]
OWN_FOLDER = "<own folder>"  # as an input, it stands for a folder that the stage may fill

Result = TypeVar("Result")


class Stage(Generic[Result]):
    """A call of `make` on `inputs`, where a stage stands for its result.

    Its checkpoint is named for all the project's code that `make`'s module imports, for the content
    of every file among the inputs, and for whatever else it `also_reads`.
    """

    def __init__(
        self, work: Path, make: Callable[..., Result], *inputs: object, also_reads: object = ()
    ) -> None:
        self._make, self._inputs = make, inputs
        described = [_code_of(make.__module__), _describe((inputs, also_reads))]
        self.checkpoint = work / f"{make.__name__}-{_digest(repr(described).encode())}.pickle"

    def result(self) -> Result:
        self.build()
        with self.checkpoint.open("rb") as file:
            return pickle.load(file)

    def build(self) -> None:
        if self.checkpoint.exists():
            return
        self.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        result, draft = (
            self._make(*self._resolved(self._inputs)),
            self.checkpoint.with_suffix(".part"),
        )
        with draft.open("wb") as file:
            pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
        draft.rename(self.checkpoint)

    def _resolved(self, value: object) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(self._resolved, value))
        if isinstance(value, Stage):
            return value.result()
        is_folder = isinstance(value, str) and value == OWN_FOLDER
        return self.checkpoint.with_suffix("") if is_folder else value


def _describe(value: object) -> object:
    if isinstance(value, Stage):
        return value.checkpoint.name
    if isinstance(value, Path):
        files = sorted(value.rglob("*")) if value.is_dir() else [value]
        return [(str(file), _digest(file.read_bytes())) for file in files if file.is_file()]
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    return _describe([*vars(value).values()]) if is_dataclass(value) else value


def _code_of(module: str) -> list[str]:
    """Comments and layout don't count. The C core and the TOML beside a module do."""
    found: set[Path] = set()
    unread = [*_files_of(module)]
    while unread:
        if (file := unread.pop()) not in found:
            found.add(file)
            unread += _imported_by(file)
    data = {toml for file in found for toml in file.parent.glob("*.toml")}
    return [
        *(_digest(ast.dump(_syntax(file)).encode()) for file in sorted(found)),
        *(_digest(file.read_bytes()) for file in sorted({*data, *ROOT.glob("csrc/*.[ch]")})),
    ]


def _imported_by(file: Path) -> Iterator[Path]:
    for node in ast.walk(_syntax(file)):
        if isinstance(node, ast.ImportFrom | ast.Import):
            package = getattr(node, "module", None) or ""
            for module in (package, *(f"{package}.{alias.name}" for alias in node.names)):
                yield from _files_of(module)


def _files_of(module: str) -> Iterator[Path]:
    """Nothing for a module that is not the project's."""
    path = ROOT.joinpath(*module.split("."))
    return filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"])


@cache
def _syntax(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
