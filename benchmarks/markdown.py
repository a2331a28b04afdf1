"""The tables that every benchmark prints."""

from collections.abc import Iterable, Sequence


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"### {title}", "", *lines])


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"
