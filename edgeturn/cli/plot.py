"""The `--plot` option of `replay` and `evaluate`."""

import argparse
import logging
from pathlib import Path

from edgeturn.errors import EdgeturnError
from edgeturn.extras import require


def add_plot_option(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help=summary)


def check_plot(path: Path | None) -> None:
    """Refuses before any work is done. The suffix also keeps a recording from being overwritten."""
    if path is None:
        return
    require("matplotlib", "plot")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise EdgeturnError(f"--plot must name a .png, .svg or .pdf file, not {path}")
    if not path.parent.is_dir():
        raise EdgeturnError(f"--plot: there is no folder {path.parent}")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it reports on its font cache
