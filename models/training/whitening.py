"""Fits the matrix that turns down what many people's voiceprints have in common."""

import numpy as np
import torch
from torch import nn

from edgeturn.audio.frontend import Frontend
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing.voiceprint import SIZE, Voiceprints
from edgeturn.inference import open_session
from models.training.fitting import export
from models.training.noises import coloured, unit_level
from models.training.playback import simulated_room, through
from models.training.rooms import clipped, gain, speech_of


def fit_whitening(recordings: list[Recording], network: bytes) -> bytes:
    session, rng, directions = open_session(network), np.random.default_rng(0), []
    voiceprints = Voiceprints(lambda: session)
    for recording in recordings:
        heard = through(simulated_room(rng), recording.samples())
        sound = unit_level(speech_of(heard, recording.speech))
        sound = sound + coloured(len(sound), rng) * gain(-rng.uniform(20, 40))
        if voiceprint := voiceprints.of_features(Frontend().process(clipped(sound * 1500))):
            directions.append(voiceprint.direction)
    # Not centred, so that voiceprints may be pooled before it or after.
    powers, axes = np.linalg.eigh(np.transpose(directions) @ directions / len(directions))
    matrix = axes / np.sqrt(1 + powers / powers.mean()) @ axes.T  # rare directions are mostly noise
    whitening = nn.Linear(SIZE, SIZE, bias=False)
    whitening.load_state_dict({"weight": torch.from_numpy(matrix)})
    return export(whitening, {"voiceprint": torch.zeros(SIZE)}, ["whitened"], [])
