"""What edgeturn costs beside its peers, as Markdown tables. Run it on an idle machine.

Each benchmark is a module here, whose docstring gives its method. All but `wyoming` are measured on
one core. The quality of decisions has benchmarks of its own, such as `benchmarks.decisions`.
"""

import argparse
import sys
import time
from importlib import import_module
from pathlib import Path

from benchmarks.workload import CORES, Workload, pinned

BENCHMARKS = (
    "pitch",
    "neon",
    "engine",
    "live",
    "slow_device",
    "interfaces",
    "wyoming",
    "recognition",
    "soak",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds turns/ and noise/")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--quick", action="store_true", help="tiny samples, to see that it runs")
    args = parser.parse_args()
    if not (args.data / "turns/test.jsonl").is_file():
        parser.error(f"{args.data} has no turns/test.jsonl")
    for name in args.only:
        started_at = time.monotonic()
        with pinned(CORES[:2] if name == "wyoming" else CORES[:1]):
            for text in import_module(f"benchmarks.{name}").tables(Workload(args.data, args.quick)):
                print(text, end="\n\n", flush=True)
        print(f"{name} took {time.monotonic() - started_at:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
