"""Rebuilds every shipped network from a data folder."""

import argparse
import time
from pathlib import Path

from edgeturn.errors import EdgeturnError
from models.training.noises import NoiseFiles
from models.training.pipeline import Pipeline
from models.training.recipe import Recipe


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m models.training", description=__doc__)
    parser.add_argument("more", nargs="*", type=Path, help="folders of further recorded turns")
    parser.add_argument("--data", type=Path, required=True, help="see models/README.md")
    parser.add_argument("--work", type=Path, default=Path("build/training"))
    parser.add_argument("--out", type=Path, default=Path("models/weights"))
    parser.add_argument(
        "--leave-out", nargs="+", metavar="CORPUS", help="ship nothing; score each corpus unseen"
    )
    args = parser.parse_args()
    started = time.monotonic()
    try:
        pipeline = Pipeline(args.data, NoiseFiles.find(args.data), args.more, args.work, Recipe())
        if args.leave_out:
            pipeline.score_left_out(args.leave_out)
        else:
            pipeline.write_bundle(args.out)
    except (EdgeturnError, OSError) as error:
        raise SystemExit(f"training: {error}") from None
    print(f"Done in {(time.monotonic() - started) / 60:.0f} minutes.")


main()
