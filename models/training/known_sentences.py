"""Fits the probability that a known sentence was said, from what the search finds."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from edgeturn.audio import RATE, Samples
from edgeturn.config import Config
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.texts import as_recognised
from edgeturn.hearing.segmenter import PAUSE_S
from edgeturn.recognizers import store
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.moonshine import Moonshine
from edgeturn.recognizers.moonshine_tree import Tree
from edgeturn.sentences import KnownSentences
from edgeturn.sentences.grammar import Grammar
from edgeturn.sentences.search import search
from edgeturn.sentences.weighing import best_candidate
from edgeturn.turns.utterance import LEAD_S
from models.training.commands import draw, load_grammar, spoken
from models.training.noises import NoiseFiles, Noises, load_noises, unit_level
from models.training.rooms import in_a_room

NOISY_SHARE = 0.8
TAKES = 2  # of each synthetic command
RECORDED = {"words": 0.62, "getgoing": 0.23, "speechocean": 0.08}  # for each synthetic command
SOME_WORDS = ("yes", "no", "stop", "on", "left", "go", "down")  # the other commands are strangers
STRANGER_WEIGHT = 0.6  # near misses are rarer in a home than here


@dataclass(frozen=True)
class Take:
    text: str
    samples: Samples
    grammars: tuple[Grammar, ...]


def fit_sentences(
    recordings: list[Recording],
    templates: tuple[Path, Path, Path],
    voices: tuple[str, ...],
    noise_files: NoiseFiles,
    count: int,
) -> bytes:
    """The content of the coefficients' file, from `count` synthetic commands.

    The `templates` are of a home, of orders, and of near misses to both.
    """
    recognizer, noises = Moonshine(store.find_model(store.MOONSHINE)), load_noises(noise_files)
    takes = chain(
        _synthetic(*templates, voices, noises, count),
        _recorded(recordings, templates[0], noises, count),
    )
    return fit([row for take in takes for row in rows(take, recognizer)])


def fit(labelled: list[tuple[dict[str, float], bool]]) -> bytes:
    cues, known = zip(*labelled, strict=True)
    model = LogisticRegression(fit_intercept=False, C=10, solver="newton-cholesky")
    weights = np.where(known, 1, STRANGER_WEIGHT)
    model.fit([list(each.values()) for each in cues], known, weights)
    lines = [f"{name} = {each:.3f}\n" for name, each in zip(cues[0], model.coef_[0], strict=True)]
    return "".join(["# Written by models/training/known_sentences.py.\n", *lines]).encode()


def rows(take: Take, recognizer: Moonshine) -> Iterator[tuple[dict[str, float], bool]]:
    """One known sentence taken for another is left out: their shares account for that."""
    stream = recognizer.stream()
    stream.feed(take.samples)
    if not (trunk := stream.read_whole()):
        return
    for grammar in take.grammars:
        tree = Tree(recognizer.network, trunk)
        said = grammar.annotated(Transcript(take.text)).match
        best = best_candidate(search(tree, grammar), tree, grammar)
        if best and not best.sentence.wild_length and said in (None, best.sentence.match):
            yield best.cues, said is not None


def _synthetic(
    home: Path, orders: Path, misses: Path, voices: tuple[str, ...], noises: Noises, count: int
) -> Iterator[Take]:
    choices, rng = random.Random(0), np.random.default_rng(0)
    at_home, at_the_bar = (load_grammar(home),), (load_grammar(orders),)

    def some(file: Path, share: float, intent: str | None = None) -> list[str]:
        return draw(file, math.ceil(share * count), choices, intent)

    texts = [
        *((f"{text}.", at_home) for text in some(home, 0.41)),
        *((f"{text}.", at_home) for text in some(misses, 0.27, "Home")),
        *((f"{text},", at_home) for text in some(misses, 0.06, "Unfinished")),
        *((f"{text}.", at_the_bar) for text in some(orders, 0.2)),
        *((f"{text}.", at_the_bar) for text in some(misses, 0.06, "Order")),
    ]
    for text, grammars in texts:
        speech = spoken(text, choices.choice(voices), rng)
        speech = np.pad(speech, (round(LEAD_S * RATE), round(PAUSE_S * RATE)))
        for _ in range(TAKES):
            yield Take(text, in_a_room(speech, noises, NOISY_SHARE, rng), grammars)


def _recorded(
    recordings: list[Recording], home: Path, noises: Noises, count: int
) -> Iterator[Take]:
    rng = np.random.default_rng(1)
    answers = KnownSentences.load(Config(), "en").expecting(SOME_WORDS).grammar()
    assert answers
    grammars = answers, load_grammar(home)
    for corpus, share in RECORDED.items():
        part = [turn for turn in recordings if turn.corpus == corpus]
        for turn in (part[i] for i in rng.permutation(len(part))[: math.ceil(share * count)]):
            samples = as_recognised(turn.samples(tail_s=PAUSE_S), turn.speech)
            if rng.random() < 0.5:
                samples = in_a_room(unit_level(samples), noises, 0.5, rng)
            yield Take(turn.text, samples, grammars)
