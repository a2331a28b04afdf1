"""The collected pauses as tensors, a row each."""

import random
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor

from edgeturn.decision.policy import SHORTEST_WAIT_S, probability
from edgeturn.languages import ENGLISH
from models.training.pauses import Pause
from models.training.recipe import hashed
from models.training.word_errors import garble
from models.training.word_model import WordModel, read_all

VOSK_LIKE_ERROR_RATE = 0.25

# How much a corpus's holds and responds count. Nearly every pause in getgoing ends a turn, from
# which a network would learn that telephone callers are always done.
_WEIGHTS = {
    "synthetic": (0.4, 0.7),
    "getgoing": (1.8, 0.75),
    "speechocean": (1.0, 1.0),
    "an4": (2.0, 2.0),
    "words": (1.0, 1.0),
}
_OTHER_WEIGHTS = (0.7, 0.7)


@dataclass(frozen=True)
class Table:
    frames: Tensor
    contours: Tensor
    context: Tensor
    states: Tensor
    ending: Tensor
    score: Tensor  # the recognizer's
    words: Tensor  # what the word network makes of Moonshine's text
    rough_words: Tensor  # and of that text with errors added
    done: Tensor
    speech: Tensor
    opening: Tensor  # 1 for a turn's first IPU, 0 for a later one heard alone, else -1
    weight: Tensor  # of `done`
    speaker: Tensor  # a hash
    corpus: Tensor  # a hash

    def __len__(self) -> int:
        return len(self.done)

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def tabulate(takes: list[list[Pause]], model: WordModel) -> Table:
    pauses = [pause for take in takes for pause in take]
    texts = [pause.cues.transcript.text for pause in pauses]
    words = read_all(model.network, [model.reader.one(text) for text in texts])
    return Table(
        frames=_stack([pause.cues.frames for pause in pauses]),
        contours=_stack([pause.cues.contours for pause in pauses]),
        context=_stack([pause.cues.context for pause in pauses]),
        states=_stack([pause.states["states"] for pause in pauses]),
        ending=_stack([pause.states["ending"] for pause in pauses]).float(),
        score=torch.tensor([[pause.cues.transcript.score] for pause in pauses]),
        words=words,
        rough_words=read_all(model.network, [model.reader.one(text) for text in roughened(texts)]),
        done=torch.tensor([float(pause.label == "respond") for pause in pauses]),
        speech=torch.tensor([float(pause.label != "noise") for pause in pauses]),
        opening=torch.tensor([_opening(pause) for pause in pauses]),
        weight=torch.tensor(list(map(_weight, pauses, words[:, 0].tolist()))),
        speaker=torch.tensor([hashed(pause.recording.speaker) for pause in pauses]),
        corpus=torch.tensor([hashed(pause.recording.corpus) for pause in pauses]),
    )


def roughened(texts: list[str]) -> list[str]:
    rng, sentences = random.Random(0), [ENGLISH.words(text) for text in texts]
    common = [word for words in sentences for word in words]
    rates = (rng.uniform(0, VOSK_LIKE_ERROR_RATE) for _ in texts)
    return [
        " ".join(garble(words, rate, common, rng))
        for words, rate in zip(sentences, rates, strict=True)
    ]


def _opening(pause: Pause) -> float:
    return 0.0 if pause.label == "continuation" else 1.0 if pause.is_opening else -1.0


def _weight(pause: Pause, text_log_odds: float) -> float:
    if pause.label not in ("hold", "respond"):
        return 0.0
    hold, respond = _WEIGHTS.get(pause.recording.corpus, _OTHER_WEIGHTS)
    if pause.label == "respond":
        return respond
    if pause.is_synthetic:
        # It is cut at random, but people seldom hesitate where the request is already whole.
        hold *= 1 - 0.8 * probability(text_log_odds + 1)
    return hold if pause.gap_s >= SHORTEST_WAIT_S else hold / 3


def _stack(rows: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(rows))
