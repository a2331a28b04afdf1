"""The pitch tracker's agreement with Praat, and its speed beside aubio's and Praat's.

edgeturn gets 20 ms a call, aubio its hop of 10 ms, and Praat, which can't stream, all at once.
aubio's window is a power of two: 1024 samples reach down to 60 Hz, and 512 stop just short.
The best of five passes counts. Agreement is on up to 100 test turns of each corpus.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import aubio
import numpy as np
import parselmouth

from benchmarks.markdown import table
from benchmarks.workload import Workload, cpu_s
from edgeturn.audio import FRAME_S, HOP, RATE, Samples
from edgeturn.audio.files import read_audio
from edgeturn.audio.frontend import F0, Frontend
from edgeturn.evaluation.recordings import load_manifest

CENTRE_S = 0.019  # before a frame's end: half the 30 ms window and half a typical period
GROSS_ERROR = 0.2
REPEATS = 5


@dataclass(frozen=True)
class Accuracy:
    gross_errors: float  # share of the frames that both call voiced
    voiced: float  # share of Praat's voiced frames
    falsely_voiced: float  # share of Praat's unvoiced frames


def load_corpora(data: Path, turns_each: int = 100) -> dict[str, list[Samples]]:
    """A seeded sample of each corpus's test turns."""
    paths = defaultdict(list)
    for recording in load_manifest(data / "turns" / "test.jsonl"):
        paths[recording.corpus].append(recording.audio)
    return {
        corpus: [
            read_audio(path) for path in random.Random(0).sample(files, min(turns_each, len(files)))
        ]
        for corpus, files in paths.items()
    }


def _praat_pitch(sound: parselmouth.Sound) -> parselmouth.Pitch:
    return sound.to_pitch_ac(time_step=FRAME_S, pitch_floor=60, pitch_ceiling=600)


def _both_tracks(turn: Samples) -> np.ndarray:
    praat = _praat_pitch(parselmouth.Sound(turn / 32768, RATE))
    ours = Frontend(spectrum=False).process(turn)[:, F0]
    nearest = np.rint((praat.xs() + CENTRE_S) / FRAME_S).astype(int) - 1
    return np.stack([ours[nearest], praat.selected_array["frequency"]])


def accuracy(turns: Sequence[Samples]) -> Accuracy:
    ours, praat = np.hstack([_both_tracks(turn) for turn in turns])
    both = (ours > 0) & (praat > 0)
    return Accuracy(
        gross_errors=float(np.mean(abs(ours[both] / praat[both] - 1) > GROSS_ERROR)),
        voiced=float(np.mean(ours[praat > 0] > 0)),
        falsely_voiced=float(np.mean(ours[praat == 0] > 0)),
    )


def speed(turns: Sequence[Samples]) -> dict[str, float]:
    """Milliseconds of CPU for a second of audio, with each tracker's input made ready."""
    audio = np.concatenate(turns)
    blocks = audio[: len(audio) - len(audio) % (2 * HOP)].reshape(-1, 2 * HOP)
    pcm = [block.tobytes() for block in blocks]
    hops = list((blocks / 32768).astype(np.float32).reshape(-1, HOP))
    trackers: dict[str, tuple[Callable[[Any], object], Sequence[Any]]] = {
        "edgeturn": (Frontend(spectrum=False).process, pcm),
        "edgeturn, with mel": (Frontend().process, pcm),
        "aubio yinfast": (aubio.pitch("yinfast", 1024, HOP, RATE), hops),
        "aubio yinfast, 512": (aubio.pitch("yinfast", 512, HOP, RATE), hops),
        "Praat": (_praat_pitch, [parselmouth.Sound(blocks.ravel() / 32768, RATE)]),
    }
    return {
        name: 1000 * min(cpu_s(*tracker) for _ in range(REPEATS)) / (blocks.size / RATE)
        for name, tracker in trackers.items()
    }


def tables(workload: Workload) -> Iterator[str]:
    corpora = load_corpora(workload.data, workload.size(100, 4))
    everything = [turn for turns in corpora.values() for turn in turns]
    costs = speed(everything[::20])
    ours, peers = costs["edgeturn"], [name for name in costs if not name.startswith("edgeturn")]
    rows = [[name, f"{cost:.3f} ms", ""] for name, cost in costs.items() if name not in peers]
    rows += [[name, f"{costs[name]:.3f} ms", f"{ours / costs[name]:.2f}"] for name in peers]
    header = ["Tracker", "CPU a second", "edgeturn's share of it"]
    yield table("Pitch and intensity", header, rows)

    rows = [
        [corpus, str(len(turns)), *(f"{share:.1%}" for share in astuple(accuracy(turns)))]
        for corpus, turns in (corpora | {"all": everything}).items()
    ]
    header = ["Corpus", "Turns", "Gross errors", "Voiced", "Falsely voiced"]
    yield table("Pitch against Praat's", header, rows)
