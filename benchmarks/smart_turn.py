"""Scores every pause of the turns with Pipecat's Smart Turn v3.2, 0.2 s into the pause."""

import json
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from benchmarks.conditions import Condition, as_recorded
from benchmarks.markdown import ms, table
from benchmarks.peers import Policy, SmartTurn
from benchmarks.playing import CACHE, chosen_turns, keep, sound_key, turn_parser
from edgeturn.audio import RATE
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import TAIL_S, Frontier, pause_lengths_s, silence_timer
from models.training.workers import in_parallel

LOOK_S = 0.2
_BARS = np.arange(0, 1, 0.02)
_DELAYS_AND_TIMEOUTS_S = [
    (delay_s, timeout_s)
    for delay_s in np.arange(LOOK_S, 1.55, 0.05).tolist()
    for timeout_s in np.arange(delay_s, TAIL_S + 0.05, 0.1).tolist()
]

Probabilities = Mapping[str, Sequence[float]]  # for each turn's id, one after each of its spans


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
    delay_s, timeout_s = np.transpose(_DELAYS_AND_TIMEOUTS_S)
    shares, waits_s = [], []
    for bar in _BARS:
        cut_off = pauses_s > np.where(held > bar, delay_s[:, None], timeout_s[:, None])
        shares.append(cut_off.sum(axis=1) / max(len(pauses_s), 1))
        waits_s.append(timeout_s + (last > bar).mean() * (delay_s - timeout_s))
    return Frontier(np.concatenate(shares), np.concatenate(waits_s))


def tuned(recordings: Sequence[Recording], found: Probabilities, cut_off_share: float) -> Policy:
    """The quickest policy that keeps to a share of cut-offs."""
    reach = frontier(recordings, found)
    best = np.where(reach.cut_off_shares <= cut_off_share, reach.waits_s, np.inf).argmin()
    bar, waits = divmod(int(best), len(_DELAYS_AND_TIMEOUTS_S))
    return Policy(float(_BARS[bar]), *_DELAYS_AND_TIMEOUTS_S[waits])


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
