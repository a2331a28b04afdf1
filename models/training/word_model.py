"""A small recurrent network that reads words: is this a whole request, and are these two one?"""

import gzip
import json
import random
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.nn.utils.rnn import pad_sequence

from edgeturn.decision.words import JOIN, MAX_TOKENS, START, Vocabulary, WordClasses, WordReader
from edgeturn.languages import ENGLISH
from models.training.fitting import fit
from models.training.sentences import Requests
from models.training.word_errors import garble

VOCABULARY_SIZE = 4000
PREDICTED_TOKENS = 400  # guessing the next word, among the commonest, teaches grammar
PAUSE_SHARE = 0.15  # an end is always followed by a pause, other words seldom
SIZE = 128

Tokens = list[str]


class WordNetwork(nn.Module):
    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, 48)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.dropout = nn.Dropout(0.15)
        self.memory = nn.GRU(48, SIZE, batch_first=True)
        self.log_odds = nn.Linear(SIZE, 2)
        self.next_token = nn.Linear(SIZE, PREDICTED_TOKENS)

    def read(self, ids: Tensor) -> Tensor:
        return self.dropout(self.memory(self.dropout(self.embedding(ids)))[0])

    def forward(self, ids: Tensor) -> Tensor:
        return self.summary(self.read(ids[None])[:, -1])

    def summary(self, state: Tensor) -> Tensor:
        """The log odds that a text is whole and that its parts are one, then the state itself."""
        return torch.cat([self.log_odds(state), state], dim=1)


@dataclass(frozen=True)
class WordModel:
    tokens: list[str]  # of its vocabulary
    network: WordNetwork

    @cached_property
    def reader(self) -> WordReader:
        return WordReader(Vocabulary(self.tokens), WordClasses(ENGLISH))


@torch.no_grad()
def read_all(network: WordNetwork, texts: list[list[int]]) -> Tensor:
    """A summary of each text."""
    summaries = []
    for at in range(0, len(texts), 2048):
        rows = [torch.tensor(ids) for ids in texts[at : at + 2048]]
        states = network.read(pad_sequence(rows, batch_first=True))
        summaries.append(network.summary(states[range(len(rows)), [len(ids) - 1 for ids in rows]]))
    return torch.cat(summaries)


def gather_sentences(texts: Path, dialogues: Path, count: int) -> tuple[list[Tokens], list[Tokens]]:
    """Requests to assistants, and finished sentences from meetings."""
    classes, source, rng = WordClasses(ENGLISH), Requests(texts), random.Random(0)
    requests = [classes.tokens(source.draw(rng).text) for _ in range(count)]
    with gzip.open(dialogues) as file:
        acts = [act for line in file for act in json.loads(line)["acts"] if act["finished"]]
    talk = (" ".join(word for *_, word in act["words"]) for act in acts)
    sentences = [tokens for tokens in map(classes.tokens, talk) if 1 < len(tokens) < 14]
    return [tokens for tokens in requests if 0 < len(tokens) < MAX_TOKENS - 4], sentences


def commonest_tokens(sentences: list[Tokens]) -> list[str]:
    counts = Counter(token for tokens in sorted({*map(tuple, sentences)}) for token in tokens)
    return [token for token, _ in counts.most_common(VOCABULARY_SIZE)]


def train_words(texts: Path, dialogues: Path, count: int, steps: int) -> WordModel:
    requests, talk = gather_sentences(texts, dialogues, count)
    known_tokens = commonest_tokens(requests + talk[:8000])
    vocabulary = Vocabulary(known_tokens)
    torch.manual_seed(0)
    rng, network = random.Random(0), WordNetwork(len(vocabulary))
    common = [token for tokens in requests[:5000] for token in tokens]
    finals = [tokens[-1] for tokens in requests]

    def heard(tokens: Tokens, error_rate: float) -> list[int]:
        # A recognizer seldom drops the last word, or ends with "the" where none was said.
        last = rng.choice(finals) if rng.random() < error_rate / 2 else tokens[-1]
        tokens = [*garble(tokens[:-1], error_rate, common, rng), last]
        if len(tokens) > 1 and rng.random() < 0.08:
            tokens.insert(rng.randrange(len(tokens)), "<filler>")
        rare = (vocabulary.unknown_id(token) if rng.random() < 0.04 else 0 for token in tokens)
        return [unknown or id_ for unknown, id_ in zip(rare, vocabulary.ids(tokens), strict=True)]

    def example() -> tuple[list[int], list[tuple[int, int]]]:
        """Ids, and for each the two targets, which are -1 where they don't apply."""
        source = talk if rng.random() < 0.2 else requests
        tokens, error_rate = rng.choice(source), rng.choice([0, 0, 0.05, 0.1, 0.25])
        start, join = vocabulary.ids([START, JOIN])
        if rng.random() < 0.6 or len(tokens) < 2:
            ids = [start, *heard(tokens, error_rate)]
            return ids, [(-1, -1), *[(0, -1)] * (len(ids) - 2), (1, -1)]
        one = rng.random() < 0.5
        cut = rng.randrange(1, len(tokens))
        first, second = (tokens[:cut], tokens[cut:]) if one else (tokens, rng.choice(source))
        before, after = (
            [start, *heard(first[-12:], error_rate), join],
            heard(second[:8], error_rate),
        )
        return before + after, [(-1, -1)] * len(before) + [(-1, one)] * len(after)

    def loss() -> Tensor:
        ids, targets = zip(*(example() for _ in range(128)), strict=True)
        padded_ids = pad_sequence([torch.tensor(row[:22]) for row in ids], True)
        wanted = pad_sequence(
            [torch.tensor(row[:22], dtype=torch.float) for row in targets], True, -1
        )
        states, following = network.read(padded_ids), padded_ids[:, 1:]
        known = (following > 2) & (following < PREDICTED_TOKENS)
        grammar = cross_entropy(network.next_token(states[:, :-1][known]), following[known])
        counts = (wanted >= 0).float()
        counts[..., 0] *= torch.where(wanted[..., 0] == 0, PAUSE_SHARE, 1)
        error = binary_cross_entropy_with_logits(
            network.log_odds(states), wanted.clamp(0), counts, reduction="sum"
        )
        return error / counts.sum() + 0.1 * grammar

    fit(network, loss, steps, "words", rate=5e-3, decay=0.1)
    return WordModel(known_tokens, network)
