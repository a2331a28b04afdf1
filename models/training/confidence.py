"""Fits the probability that a text of Moonshine's is right, for each Moonshine model."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from edgeturn.audio import RATE, Samples
from edgeturn.evaluation.recordings import Recording, load_manifest
from edgeturn.evaluation.scores import calibration_error
from edgeturn.evaluation.wording import is_right
from edgeturn.hearing.segmenter import PAUSE_S, Span
from edgeturn.recognizers import store
from edgeturn.recognizers.confidence import COEFFICIENTS, cues
from edgeturn.recognizers.moonshine_network import Network
from edgeturn.turns.utterance import LEAD_S
from models.training.noises import Noises
from models.training.rooms import in_a_room, restage
from models.training.synthesis import synthesise

SEED = 0
SYNTHETIC_SEEDS = range(900_000, 900_300)
TURNS = {"speechocean": 300, "an4": 123, "words": 400}  # getgoing's texts are not what was said
NOISY_SHARE = 0.5


def fit_confidence(data: Path, out: Path) -> None:
    """Writes `COEFFICIENTS` into the folder `out`. Every Moonshine model must be installed."""
    networks = [Network(store.find_model(model), model) for model in store.MOONSHINE_MODELS]
    with tempfile.TemporaryDirectory() as scratch:
        takes = list(_takes(data, Path(scratch)))
    tables = [_fit(network, takes) for network in networks]
    header = "# Written by models/training/confidence.py.\n"
    (out / COEFFICIENTS).write_text("\n".join([header, *tables]))


def as_recognised(samples: Samples, spans: tuple[Span, ...]) -> Samples:
    """The speech with its long pauses shortened, as the engine feeds it to a recognizer."""
    pieces, end = [], 0
    for start_s, end_s in spans:
        start, end = max(end, round((start_s - LEAD_S) * RATE)), round((end_s + PAUSE_S) * RATE)
        pieces.append(samples[start:end])
    return np.concatenate(pieces)


def _takes(data: Path, scratch: Path) -> Iterator[tuple[Recording, Samples]]:
    """Each turn as it was recorded, and in a made-up room."""
    rng, noises = np.random.default_rng(SEED), Noises(data)
    recorded = load_manifest(data / "turns/train.jsonl")
    recorded += load_manifest(data / "commands/words-train.jsonl")
    synthesise(data, scratch / "turns.jsonl", SYNTHETIC_SEEDS)
    turns = [turn for turn in load_manifest(scratch / "turns.jsonl") if not _has_filler(turn)]
    for corpus, count in TURNS.items():
        part = [turn for turn in recorded if turn.corpus == corpus]
        turns += [part[i] for i in rng.permutation(len(part))[:count]]
    for turn in turns:
        samples = turn.samples(tail_s=PAUSE_S)
        yield turn, as_recognised(samples, turn.speech)
        speech, spans = restage(samples, turn.speech, rng)
        yield turn, as_recognised(in_a_room(speech, noises, NOISY_SHARE, rng), spans)


def _has_filler(turn: Recording) -> bool:
    """A text is right with it or without."""
    return bool({"um,", "uh,"} & {*turn.text.split()})


def _fit(network: Network, takes: list[tuple[Recording, Samples]]) -> str:
    readings = ((turn, network.read(samples)) for turn, samples in takes)
    rows = [
        (cues(reading), is_right(turn.text, reading.text), turn.speaker)
        for turn, reading in readings
        if reading.text
    ]
    named, right, speakers = zip(*rows, strict=True)
    inputs = np.array([list(each.values()) for each in named])
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    held_out = cross_val_predict(
        model, inputs, right, groups=speakers, cv=GroupKFold(5), method="predict_proba"
    )[:, 1]
    print(
        f"{network.model}: {np.mean(right):.0%} of {len(right)} texts right; on held-out speakers,"
        f" AUC {roc_auc_score(right, held_out):.3f},"
        f" calibration error {calibration_error(held_out, right):.3f}"
    )
    coefficients = zip(named[0], model.fit(inputs, right).coef_[0], strict=True)
    return f"[{network.model}]\n" + "".join(f"{name} = {each:.3f}\n" for name, each in coefficients)
