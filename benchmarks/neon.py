"""Instructions that the C core runs on an emulated Cortex-A53, with NEON and without.

Both builds have the same source. The counts are exact, but they are not cycles, nor a Pi's timing.
"""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.markdown import table
from benchmarks.workload import Workload

ROOT = Path(__file__).resolve().parent.parent
QEMU = ["qemu-aarch64-static", "-cpu", "cortex-a53", "-singlestep", "-d", "exec,nochain"]
EXECUTED = re.compile(r"^Trace .*?\[\w+/0*(\w+)/.*\] (\w*)", re.MULTILINE)
VECTOR_ARITHMETIC = re.compile(r"^ *(\w+):\t\w+ \tf\w+\tv\d+\.[24]s", re.MULTILINE)
WARM_UP_BLOCKS = 5
BLOCKS = 5
FRAMES = 2 * BLOCKS


@dataclass(frozen=True)
class Counts:
    """For each 10 ms of audio."""

    instructions: dict[str, float]  # by function
    vector_arithmetic: float


def _run(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _trace(program: Path, blocks: int) -> Counter[tuple[str, str]]:
    """How often each (address, function) ran."""
    return Counter(EXECUTED.findall(_run(*QEMU, "-D", "/dev/stdout", program, str(blocks))))


def count(build: str) -> Counts:
    """Count the `neon` or the `scalar` build. A shorter run is subtracted, to leave out set-up."""
    program = ROOT / "build" / "csrc" / f"workload-{build}"
    _run("make", "-C", ROOT / "csrc", f"BUILD={program.parent}", program)
    vector = set(VECTOR_ARITHMETIC.findall(_run("aarch64-linux-gnu-objdump", "-d", program)))
    executed = _trace(program, WARM_UP_BLOCKS + BLOCKS) - _trace(program, WARM_UP_BLOCKS)
    by_function: Counter[str] = Counter()
    for (_, function), times in executed.items():
        by_function[function] += times
    return Counts(
        {function: times / FRAMES for function, times in by_function.most_common()},
        sum(times for (address, _), times in executed.items() if address in vector) / FRAMES,
    )


def tables(_workload: Workload) -> Iterator[str]:
    scalar, neon = count("scalar"), count("neon")
    total = sum(scalar.instructions.values())
    rows = [
        (function, times, neon.instructions.get(function, 0))
        for function, times in scalar.instructions.items()
        if times > total / 100
    ]
    rows.append(("all", total, sum(neon.instructions.values())))
    rows.append(("vector arithmetic", scalar.vector_arithmetic, neon.vector_arithmetic))
    cells = [
        [
            name,
            f"{without:.0f}",
            f"{simd:.0f}",
            f"{simd / without:.2f}" if without else "",
        ]
        for name, without, simd in rows
    ]
    header = ["Function", "Scalar", "NEON", "Ratio"]
    yield table("Instructions for 10 ms of audio, on an emulated Cortex-A53", header, cells)
