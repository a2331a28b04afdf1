"""Turns in noise at 10 dB SNR, each with one kind in rotation; then noise and music alone.

The SNR sets the level of the speech spans against that of the noise over the whole clip. An
unanswered turn counts as a wait of 3.5 s. `--every` also shortens the noise that is played alone.
"""

from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks.conditions import NOISE_SNR_DB, in_noise
from benchmarks.markdown import ms, table
from benchmarks.playing import (
    Setup,
    chosen_turns,
    load_models,
    out_of,
    play_all,
    pooled,
    turn_parser,
)
from edgeturn.audio import RATE
from edgeturn.audio.convert import FULL_SCALE
from edgeturn.audio.files import read_audio
from edgeturn.evaluation.recordings import Recording
from edgeturn.events import Respond
from edgeturn.turns.engine import Engine
from models.training.noises import HELD_OUT, unit_level
from models.training.rooms import clipped
from models.training.workers import in_parallel

LEVELS_DBFS = (-55, -40, -25, -10)  # RMS; the loudest clips


def responds_to_noise(noise: Path, mode: str, every: int = 1) -> tuple[float, list[int]]:
    """The seconds played, and the count of responds at each level."""
    samples = read_audio(noise)
    sound, counts = unit_level(samples)[: len(samples) // every], []
    for level_dbfs in LEVELS_DBFS:
        engine = Engine(models=load_models(mode))
        events = (
            engine.feed(clipped(sound * FULL_SCALE * 10 ** (level_dbfs / 20))) + engine.finish()
        )
        counts.append(sum(isinstance(event, Respond) for event in events))
    return len(sound) / RATE, counts


def mixed_table(recordings: list[Recording], noises: list[Path], mode: str) -> str:
    setup = Setup(mode)
    chosen = {recording.id: noise for recording, noise in zip(recordings, cycle(noises))}
    clean = play_all(recordings, [setup])[setup]
    noisy = play_all(recordings, [setup], partial(in_noise, chosen))[setup]
    rows = []
    for name, kinds in _groups(noises[: len(recordings)]).items():
        before, after = (
            pooled(take for take in takes if chosen[take.recording.id] in kinds)
            for takes in (clean, noisy)
        )
        waits = [ms(before.wait_s), ms(after.wait_s), ms(after.wait_s - before.wait_s)]
        rows.append(
            [
                name,
                *waits,
                out_of(after.unanswered, after.turns),
                out_of(after.cut_offs, after.pauses),
            ]
        )
    header = ["Noise", "Wait without", "With", "Rise", "Unanswered", "Cut-offs"]
    return table(f"Turns at {NOISE_SNR_DB} dB SNR, {mode}", header, rows)


def alone_table(noises: list[Path], mode: str, every: int = 1) -> str:
    found = in_parallel(responds_to_noise, [(noise, mode, every) for noise in noises], "noises")
    rows = []
    for name, kinds in _groups(noises).items():
        seconds, counts = zip(*(found[noises.index(kind)] for kind in kinds), strict=True)
        rows.append(
            [name, f"{sum(seconds):.0f} s", *(str(sum(each)) for each in zip(*counts, strict=True))]
        )
    header = ["Noise", "Length", *(f"At {level_dbfs} dBFS" for level_dbfs in LEVELS_DBFS)]
    return table(f"Responds to noise alone, {mode}", header, rows)


def _groups(noises: list[Path]) -> dict[str, list[Path]]:
    held_out = [noise for noise in noises if noise.stem in HELD_OUT or noise.parent.name == "test"]
    groups = {noise.stem + " (held out)" * (noise in held_out): [noise] for noise in noises}
    groups["All trained on"] = [noise for noise in noises if noise not in held_out]
    groups |= {"All held out": held_out, "All": noises}
    return {name: kinds for name, kinds in groups.items() if kinds}


def main() -> None:
    args = turn_parser("noise", __doc__).parse_args()
    if not (noises := sorted(args.data.glob("noise/*.opus"))):
        raise SystemExit(f"there is no noise in {args.data / 'noise'}")
    recordings = chosen_turns(args)[:: args.every]
    for mode in args.recognizer:
        print(mixed_table(recordings, noises, mode), end="\n\n")
        print(alone_table(noises, mode, args.every), end="\n\n")
        print(alone_table(sorted(args.data.glob(f"music/{args.split}/*")), mode), end="\n\n")


if __name__ == "__main__":
    main()
