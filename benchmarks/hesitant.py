"""Synthesises hesitant requests in a voice that no model was trained on, for `decisions --turns`.

The texts are drawn anew from the sources that training draws from, so some of them were trained on.
"""

import argparse
from pathlib import Path

from models.training.synthesis import synthesise

VOICE = "en_GB-cori-high"
SEEDS = range(100_000, 100_150)

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.hesitant", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds text/")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    synthesise(args.data / "text", args.folder, SEEDS, (VOICE,))
