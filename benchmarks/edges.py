"""Fits the weights in `edgeturn/hearing/edges.py`, on training speakers in simulated rooms."""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from benchmarks.household import household
from benchmarks.other_voices import START_S, Scene
from benchmarks.playing import load_models
from edgeturn.audio import RATE
from edgeturn.evaluation.recordings import Recording, load_manifest
from edgeturn.hearing.background import Background
from edgeturn.hearing.blocks import BlockCutter
from edgeturn.hearing.edges import edge_cues
from edgeturn.hearing.floor import Floor
from edgeturn.hearing.gate import SpeechGate
from edgeturn.hearing.voiceprint import Voiceprints
from models.training.recipe import is_held_out
from models.training.rooms import clipped, gain
from models.training.workers import in_parallel

SCENES = 1200
_TOLERANCE_S, _DECAY = 0.07, 2e-3

Example = tuple[np.ndarray, np.ndarray]  # the cues of each place, and how far off it is


@cache
def _turns(data: Path) -> tuple[list[Recording], list[Recording]]:
    """Those of users, and of the talk."""
    turns = [each for each in load_manifest(data / "turns/train.jsonl") if not is_held_out(each)]
    talk = [each for each in turns if 0.8 < each.end_s - each.speech[0][0] < 4]
    return [each for each in talk if each.corpus != "getgoing"], talk


def examples(data: Path, seed: int) -> tuple[Example, Example] | None:
    """Of a start and of an end."""
    users, talkers = _turns(data)
    scene, networks = Scene(household(data, "dev"), seed, users, 1), load_models("none").networks
    rng, end_s = scene.rng, scene.placed.end_s
    talk, _ = scene.talk(from_s := rng.uniform(1.5, 3.5), end_s + 1, talkers)
    sound = scene.user() + talk * gain(-rng.uniform(8, 20)) + scene.hiss
    blocks = BlockCutter().cut(clipped(sound * scene.level)[round(from_s) * RATE :], None)
    gate = SpeechGate(networks.gate, round(from_s))
    frames = [frame for block, _ in blocks for frame in gate.process(block)]
    speech = Floor(Voiceprints(lambda: networks.load("voiceprints"))).speech_in(frames)
    before, user = speech.until(START_S - 0.1), speech.since(START_S).until(end_s)
    if min(len(before), len(user)) < 20:
        return None
    known = Background(before, user)
    start = speech.since(START_S - 1).until(START_S + 0.5)[::-1]
    end = speech.since(end_s - 0.8).until(end_s + rng.uniform(0.4, 1))
    if not (start and end):
        return None
    times_s = [np.array([frame.end_s for frame in each.frames]) for each in (start, end)]
    return (
        (edge_cues(start, known.talk, known.user), START_S + 0.02 - times_s[0]),
        (edge_cues(end, known.talk, known.user), times_s[1] - end_s),
    )


def fit(found: list[Example]) -> np.ndarray:
    """Makes the places near the true edge the likeliest."""
    cues = np.zeros((len(found), max(len(x) for x, _ in found), found[0][0].shape[1]))
    possible, near = np.full((2, *cues.shape[:2]), -np.inf)
    for at, (rows, off_s) in enumerate(found):
        cues[at, : len(rows)], possible[at, : len(rows)] = rows, 0
        near[at, : len(rows)] = np.log(np.exp(-((off_s / _TOLERANCE_S) ** 2) / 2) + 1e-3)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        every, good = cues @ weights + possible, cues @ weights + near
        slope = np.einsum("ij,ijk->k", softmax(every, 1) - softmax(good, 1), cues) / len(found)
        value = (logsumexp(every, 1) - logsumexp(good, 1)).mean()
        return value + _DECAY * weights @ weights, slope + 2 * _DECAY * weights

    return minimize(loss, np.zeros(cues.shape[2]), jac=True, method="L-BFGS-B").x


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.edges", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    jobs = [(parser.parse_args().data, seed) for seed in range(SCENES)]
    starts, ends = zip(*filter(None, in_parallel(examples, jobs, "scenes")), strict=True)
    for name, found in ("START", starts), ("END", ends):
        print(f"_{name}_WEIGHTS = {tuple(fit(list(found)).round(2).tolist())}")


if __name__ == "__main__":
    main()
