"""Trains the restoration network: are two fragments one turn?

A pair is either one turn, split at a pause, or the end of one turn and the opening of another by
the same speaker. There are as many of each, and the interval is left out: the policy adds it.
"""

import random
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edgeturn.decision.judge import Judgement, pair_cues
from models.training.experts import perceptron
from models.training.fitting import fit
from models.training.pauses import Pause
from models.training.word_model import WordModel, read_all

Pair = tuple[int, int, bool]  # two rows, and whether they are one turn


class RestorationNetwork(nn.Module):
    """Gives log odds without the words, and with them."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.scaling = nn.BatchNorm1d(size, affine=False)
        self.wordless = perceptron(size - 1, 12, 1, dropout=0.1)
        self.worded = perceptron(size, 12, 1, dropout=0.1)

    def forward(self, pair: Tensor) -> Tensor:
        scaled = self.scaling(pair)
        return torch.cat([self.wordless(scaled[:, 1:]), self.worded(scaled)], dim=1)


def make_pairs(pauses: list[Pause]) -> list[Pair]:
    """As many of each kind, and of the same speakers."""
    rng, holds, speakers = random.Random(0), defaultdict(list), _Speakers(pauses)
    for row, pause in enumerate(pauses):
        if pause.label == "hold":
            holds[pause.recording.id, pause.take].append(row)
    pairs = []
    for row, later in enumerate(pauses):
        if later.label != "continuation" or not (endings := speakers.endings[_speaker(later)]):
            continue
        held = holds[later.recording.id, later.take]
        first = next((at for at in held if abs(pauses[at].end_s - later.end_s) < 0.2), None)
        if first is not None and (separate := speakers.followed(rng.choice(endings), rng)):
            pairs += [(first, row, True), separate]
    return pairs


def separate_requests(pauses: list[Pause]) -> list[Pair]:
    """Every turn as it was recorded, followed by another of its speaker's."""
    rng, speakers = random.Random(0), _Speakers(pauses)
    endings = (row for rows in speakers.endings.values() for row in rows if not pauses[row].take)
    return [pair for row in endings if (pair := speakers.followed(row, rng))]


class _Speakers:
    """The rows at which each speaker's turns open and end."""

    def __init__(self, pauses: list[Pause]) -> None:
        self._pauses = pauses
        self.endings: dict[tuple[str, int], list[int]] = defaultdict(list)
        self._openings: dict[tuple[str, int], list[int]] = defaultdict(list)
        for row, pause in enumerate(pauses):
            if pause.label == "respond":
                self.endings[_speaker(pause)].append(row)
            if pause.is_opening:
                self._openings[_speaker(pause)].append(row)

    def followed(self, row: int, rng: random.Random) -> Pair | None:
        """That ending, and the opening of another turn."""
        ending = self._pauses[row]
        openings = self._openings[_speaker(ending)]
        others = [at for at in openings if self._pauses[at].recording.id != ending.recording.id]
        return (row, rng.choice(others), False) if others else None


def _speaker(pause: Pause) -> tuple[str, int]:
    return pause.recording.speaker, pause.take


def cues_of_pairs(pairs: list[Pair], judgements: list[Judgement], words: WordModel) -> Tensor:
    judged = [(judgements[first], judgements[second]) for first, second, _ in pairs]
    texts = [words.reader.pair(*(each.cues.transcript.text for each in pair)) for pair in judged]
    word_log_odds = read_all(words.network, texts)[:, 1].tolist()
    cues = [pair_cues(*pair, each) for pair, each in zip(judged, word_log_odds, strict=True)]
    return torch.from_numpy(np.stack(cues))


def train_restoration(wordless: Tensor, worded: Tensor, pairs: list[Pair]) -> RestorationNetwork:
    """Each half of the network learns from cues with the odds that it will meet."""
    torch.manual_seed(0)
    network = RestorationNetwork(worded.shape[1])
    one_turn = torch.tensor([float(pair[2]) for pair in pairs])

    def loss() -> Tensor:
        rows = torch.randint(len(pairs), (256,))
        without, with_words = network(torch.cat([wordless[rows], worded[rows]])).chunk(2)
        log_odds = torch.cat([without[:, 0], with_words[:, 1]])
        return binary_cross_entropy_with_logits(log_odds, one_turn[rows].repeat(2))

    fit(network, loss, 1000, "restoration", rate=1e-2)
    return network
