"""Scores every pause of the turns with Pipecat's Smart Turn v3.2, 0.2 s into the pause."""

import importlib.util
import json
import runpy
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.conditions import Condition, as_recorded
from benchmarks.papers.markdown import table
from benchmarks.playing import CACHE, chosen_turns, keep, ms, sound_key, turn_parser
from edgeturn.audio import RATE, Samples
from edgeturn.audio.convert import FULL_SCALE
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import TAIL_S, Frontier, pause_lengths_s, silence_timer
from edgeturn.inference import open_session
from models.training.workers import in_parallel

LOOK_S = 0.2
_WINDOW = 8 * RATE

Probabilities = Mapping[str, Sequence[float]]  # for each turn's id, one after each of its spans


class SmartTurn:
    """The model and feature code of the installed pipecat-ai wheel, on one thread."""

    def __init__(self) -> None:
        spec = importlib.util.find_spec("pipecat")
        if spec is None or spec.origin is None:
            raise SystemExit("run: pip install --no-deps --requirement benchmarks/peers.txt")
        folder = Path(spec.origin).parent / "audio/turn/smart_turn"
        features = runpy.run_path(str(folder / "_whisper_features.py"))
        self._log_mel = features["compute_whisper_log_mel_features"]
        self._session = open_session(str(folder / "data/smart-turn-v3.2-cpu.onnx"))

    def finished(self, samples: Samples) -> float:
        """The probability that the turn is over."""
        audio = samples[-_WINDOW:].astype(np.float32) / FULL_SCALE
        features = self._log_mel(np.pad(audio, (_WINDOW - len(audio), 0)), do_normalize=True)
        return self._session.run(None, {"input_features": features[None]})[0].item()


def probabilities(
    recordings: Sequence[Recording], condition: Condition = as_recorded
) -> Probabilities:
    file = CACHE / f"{sound_key(recordings, condition)}-smart-turn.json"
    if not file.exists():
        found = in_parallel(_score, [(each, condition) for each in recordings], "Smart Turn")
        ids = [recording.id for recording in recordings]
        keep(file, json.dumps(dict(zip(ids, found, strict=True))).encode())
    return json.loads(file.read_text())


def frontier(recordings: Sequence[Recording], found: Probabilities) -> Frontier:
    """Over every policy that waits `delay` above some probability, and `timeout` below it."""
    pauses_s = pause_lengths_s(recordings)
    held = np.array([each for recording in recordings for each in found[recording.id][:-1]])
    last = np.array([found[recording.id][-1] for recording in recordings])
    delay_s, timeout_s = np.transpose([
        (delay_s, timeout_s)
        for delay_s in np.arange(LOOK_S, 1.55, 0.05)
        for timeout_s in np.arange(delay_s, TAIL_S + 0.05, 0.1)
    ])  # fmt: skip
    shares, waits_s = [], []
    for bar in np.arange(0, 1, 0.02):
        cut_off = pauses_s > np.where(held > bar, delay_s[:, None], timeout_s[:, None])
        shares.append(cut_off.sum(axis=1) / max(len(pauses_s), 1))
        waits_s.append(timeout_s + (last > bar).mean() * (delay_s - timeout_s))
    return Frontier(np.concatenate(shares), np.concatenate(waits_s))


def _score(recording: Recording, condition: Condition) -> list[float]:
    samples = condition(recording, recording.samples(TAIL_S))
    heard = (samples[: int((end_s + LOOK_S) * RATE)] for _, end_s in recording.speech)
    return [round(_model().finished(part), 4) for part in heard]


_model = cache(SmartTurn)


def main() -> None:
    args = turn_parser("smart_turn", __doc__).parse_args()
    recordings = chosen_turns(args)[:: args.every]
    peers = frontier(recordings, probabilities(recordings)), silence_timer(recordings)
    rows = [
        [f"{share:.0%}", *(ms(peer.wait_for(share)) for peer in peers)]
        for share in (0.03, 0.05, 0.07, 0.1, 0.2)
    ]
    print(table("The peers' waits", ["Cut-offs", "Smart Turn", "Silence timer"], rows))


if __name__ == "__main__":
    main()
