"""Rebuilds every shipped network from a data folder."""

import argparse
import time
from pathlib import Path

from edgeturn.errors import EdgeturnError
from models.training.pipeline import train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m models.training", description=__doc__)
    parser.add_argument("more", nargs="*", type=Path, help="folders of further recorded turns")
    parser.add_argument("--data", type=Path, required=True, help="turns, text, dialogues, noise")
    parser.add_argument("--work", type=Path, default=Path("build/training"))
    parser.add_argument("--out", type=Path, default=Path("models/weights"))
    parser.add_argument(
        "--leave-out", nargs="+", metavar="CORPUS", help="ship nothing; score each corpus unseen"
    )
    args = parser.parse_args()
    started = time.monotonic()
    try:
        train(args.data, args.more, args.work, args.out, args.leave_out)
    except (EdgeturnError, OSError) as error:
        raise SystemExit(f"training: {error}") from None
    print(f"Done in {(time.monotonic() - started) / 60:.0f} minutes.")


main()
