"""What the pictures share. Only they need matplotlib, which the `plot` extra brings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

INK, GREY, FAINT = "#22272e", "#7d8590", "#e6e9ed"
BLUE, GREEN, AMBER, RED, PURPLE = "#1f6fc5", "#178a58", "#c77c02", "#d1382f", "#7d54c9"

_STYLE: Any = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "font.size": 10,
    "grid.color": FAINT,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,  # a $ is a dollar
    "text.usetex": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
}


def printable(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return "".join(character if character.isprintable() else "?" for character in name)


@contextmanager
def picture(path: Path, width_in: float, height_in: float) -> Iterator[Figure]:
    """A figure to draw on, which is then saved."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure = Figure((width_in, height_in), layout="constrained")
        yield figure
        figure.savefig(path, dpi=130)
