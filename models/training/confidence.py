"""Fits the probability that a text of Moonshine's is right, for each Moonshine model."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from edgeturn.audio import Samples
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import calibration_error
from edgeturn.evaluation.texts import as_recognised
from edgeturn.hearing.segmenter import PAUSE_S
from edgeturn.languages.wording import is_right
from edgeturn.recognizers import store
from edgeturn.recognizers.confidence import cues
from edgeturn.recognizers.moonshine_network import Network
from edgeturn.recognizers.rescoring import read_request
from models.training.noises import NoiseFiles, Noises, load_noises
from models.training.rooms import in_a_room, restage

# getgoing's texts are another recognizer's, and not what was said.
TURNS = {"synthetic": 300, "speechocean": 300, "an4": 123, "words": 400}
NOISY_SHARE = 0.5


def fit_confidence(recordings: list[Recording], noises: NoiseFiles) -> bytes:
    """The content of the coefficients' file. Every Moonshine model must be installed."""
    takes = list(_takes(recordings, load_noises(noises)))
    networks = (Network(store.find_model(model), model) for model in store.MOONSHINE_MODELS)
    tables = [_fit(network, takes) for network in networks]
    return "\n".join(["# Written by models/training/confidence.py.\n", *tables]).encode()


def _takes(recordings: list[Recording], noises: Noises) -> Iterator[tuple[Recording, Samples]]:
    """Each turn as it was recorded, and in a made-up room."""
    rng, turns = np.random.default_rng(0), []
    for corpus, count in TURNS.items():
        part = [turn for turn in recordings if turn.corpus == corpus and not _has_filler(turn)]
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
    readings = ((turn, read_request(network, samples)) for turn, samples in takes)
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
