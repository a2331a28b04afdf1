"""Manifests: a line of JSON or a row of CSV for each recorded turn."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from edgeturn.controls import Act
from edgeturn.errors import EdgeturnError
from edgeturn.schema import Rule, between, build

MAX_MANIFEST_BYTES = 64 << 20
MAX_RECORDING_S = 120
MAX_LINES_ABOVE_HEADER = 20

_Span = Annotated[
    tuple[Annotated[float, between(0, MAX_RECORDING_S)], ...],
    Rule(lambda span: len(span) == 2 and span[0] < span[1], "[start, end] in seconds"),
]
_Spans = Annotated[
    tuple[_Span, ...],
    Rule(lambda spans: (edges := sum(spans, ())) == tuple(sorted(edges)), "in order of time"),
]


@dataclass(frozen=True)
class Entry:
    audio: Path
    id: str | None = None
    speaker: str | None = None
    speech: _Spans = ()
    text: str = ""
    prompt: str | None = None
    act: Act | None = None


_KEYS = {field.name for field in fields(Entry)}


def read_entries(manifest: Path) -> list[Entry]:
    """Keys that `Entry` lacks are ignored, and so are empty values."""
    with manifest.open("rb") as file:
        content = file.read(MAX_MANIFEST_BYTES + 1)
    if len(content) > MAX_MANIFEST_BYTES:
        raise EdgeturnError(f"{manifest}: larger than {MAX_MANIFEST_BYTES >> 20} MiB")
    entries, seen, number = [], set(), 0
    try:
        lines = [line.decode("utf-8-sig") for line in content.splitlines(keepends=True)]
        is_csv = manifest.suffix.lower() == ".csv"
        for number, row in _csv_rows(lines) if is_csv else enumerate(lines, 1):  # noqa: B007
            if row := _filled(row):
                entry = build(Entry, _known(row))
                if (name := entry.id or str(entry.audio)) in seen:
                    raise EdgeturnError(f"{name!r} is listed twice")
                seen.add(name)
                entries.append(entry)
    except UnicodeDecodeError:
        raise EdgeturnError(f"{manifest}: not UTF-8 text") from None
    except csv.Error as error:
        raise EdgeturnError(f"{manifest}, after line {number}: {error}") from None
    except EdgeturnError as error:
        where = f", line {number}" if number else ""
        raise EdgeturnError(f"{manifest}{where}: {error}") from None
    if not entries:
        raise EdgeturnError(f"{manifest} lists no turns; a Map Task folder needs labels first")
    return entries


def _csv_rows(lines: list[str]) -> Iterator[tuple[int, Any]]:
    above, delimiter = _find_header(lines)
    rows = csv.DictReader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    return ((above + rows.line_num, row) for row in rows)


def _find_header(lines: list[str]) -> tuple[int, str]:
    """How many lines, such as a title or Excel's `sep=`, are above it, and what parts its cells."""
    for above, line in enumerate(lines[: MAX_LINES_ABOVE_HEADER + 1]):
        delimiter = max(",;\t|", key=line.count)
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        if "audio" in (cell.strip().lower() for cell in cells):
            return above, delimiter
    raise EdgeturnError("no header row with a column called audio")


def _filled(row: Any) -> dict[str, Any]:
    if isinstance(row, str):
        row = _parsed(row) if row.strip() else {}
    if not isinstance(row, dict):
        raise EdgeturnError('expected an object, such as {"audio": "lights.wav"}')
    if any(row.pop(None, ())):
        raise EdgeturnError("more cells than the header has; quote those that hold a comma")
    row = {key: value.strip() if isinstance(value, str) else value for key, value in row.items()}
    return {key.strip().lower(): value for key, value in row.items() if value not in (None, "")}


def _known(row: dict[str, Any]) -> dict[str, Any]:
    # People number their speakers, and a CSV cell holds the spans as JSON.
    known = {key: str(row[key]) if type(row[key]) is int else row[key] for key in _KEYS & {*row}}
    if isinstance(known.get("speech"), str):
        known["speech"] = _parsed(known["speech"])
    return known


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.strip())
    except (ValueError, RecursionError) as error:
        raise EdgeturnError(f"not JSON: {getattr(error, 'msg', 'too large')}") from None
