"""The delay that a transcriber adds to `respond`, with a server that is already running.

Each turn is played twice, in real time, to a live engine: without the server, then with it. A wait
lasts from the turn's end to the arrival of the last `respond`, on the wall clock. The round trip is
that of the request whose text was used: it is what would be added if it were asked only then.
"""

import argparse
import time
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.markdown import ms, table
from benchmarks.workload import Workload, blocks
from edgeturn.audio import Samples
from edgeturn.cli.options import RECOGNITION, add_options, config_from
from edgeturn.config import Config
from edgeturn.evaluation.recordings import Recording
from edgeturn.events import Respond
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models, Transcriber

TAIL_S = 8.0


@dataclass
class Timed:
    """Keeps the latest round trip of a transcriber."""

    transcriber: Transcriber
    requests: int = 0
    round_trip_s: float = np.nan

    def ask(self, samples: Samples) -> Future[str]:
        asked_at, future = time.monotonic(), self.transcriber.ask(samples)

        def note(done: Future[str]) -> None:
            if not done.cancelled():
                self.round_trip_s = time.monotonic() - asked_at

        self.requests += 1
        future.add_done_callback(note)
        return future


def wait_s(recording: Recording, engine: Engine) -> float:
    """NaN for a turn that gets no `respond` after its end."""
    pieces, started_at = blocks(recording.samples(TAIL_S)), time.monotonic()
    for count, block in enumerate(pieces, 1):
        time.sleep(max(started_at + count * BLOCK_S - time.monotonic(), 0))
        events = engine.feed(block)
        if engine.t > recording.end_s and any(isinstance(event, Respond) for event in events):
            return time.monotonic() - started_at - recording.end_s
    return np.nan


def measure(config: Config, recordings: list[Recording]) -> str:
    models = Models.load(config)
    if not models.transcriber:
        raise SystemExit("name the server with --transcriber")
    timed, rows, failures = Timed(models.transcriber), [], 0
    for recording in recordings:
        alone_s = wait_s(recording, Engine(config, replace(models, transcriber=None), live=True))
        engine = Engine(config, replace(models, transcriber=timed), live=True)
        served_s = wait_s(recording, engine)
        rows.append([alone_s, served_s, served_s - alone_s, timed.round_trip_s])
        failures += engine.status.transcriber_failures
    answered = np.array([row for row in rows if not np.isnan(row).any()])
    title = (
        f"A transcriber beside {models.recognizer.name}: {len(answered)} of {len(rows)} turns "
        f"answered both ways, {timed.requests} requests, {failures} failures"
    )
    header = ["", "Wait without it", "Wait with it", "Added", "Round trip"]
    shares = {"Median": 50, "p90": 90}
    cells = [[name, *map(ms, np.percentile(answered, at, axis=0))] for name, at in shares.items()]
    return table(title, header, cells)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.transcriber", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds turns/")
    parser.add_argument("--turns", type=int, default=30, help="default: 30")
    add_options(parser, *RECOGNITION)
    args = parser.parse_args()
    print(measure(config_from(args), Workload(args.data).sample(args.turns)))


if __name__ == "__main__":
    main()
