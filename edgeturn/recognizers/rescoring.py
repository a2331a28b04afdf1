"""Second-guesses Moonshine's reading of a short turn, by what people ask of an assistant.

Moonshine learned from talk of all kinds and decodes greedily, so it writes "Watch the weather" or
"Ten of the lights" where it nearly wrote the request. Its closest calls are followed to their ends
too, all in one batch, and a model of requests helps to choose.
"""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from edgeturn.audio import Samples
from edgeturn.inference import shipped
from edgeturn.languages import ENGLISH
from edgeturn.recognizers.base import Prefix
from edgeturn.recognizers.moonshine_network import END, Network, Reading, Trunk
from edgeturn.recognizers.moonshine_tree import Tree
from edgeturn.recognizers.trigrams import TRIGRAMS, Trigrams

_LONGEST_S = 4.0  # each rival is decoded to the end, so longer turns would cost too much

# Scores are in nats. All were chosen on training speakers.
_RIVALS, _TRIED_AT_EACH_TOKEN = 8, 8
# How far under the first text a rival may be: if that is a usual request, and however odd it is.
_LEAST_REACH, _MOST_REACH = 1.5, 5.0
_USUAL_SURPRISE = 1.5  # at each word of a usual request
_SPARE_TOKENS = 4
_LANGUAGE_WEIGHT, _WORD_BONUS = 0.35, 0.7
_LEAST_ENDING = -5.0  # the turn may be unfinished, and must not be made to look whole
_DICTATED = 3  # so many digits or letters are a number or a name, of which requests tell nothing


class _Text(NamedTuple):
    tokens: list[int]
    steps: list[float]  # each token's score, and at last the end's


def read_request(network: Network, samples: Samples, prefix: Prefix | None = None) -> Reading:
    trunk = Trunk(network.encode(samples, prefix))
    return rescored(network, network.read(samples, trunk), trunk)


def rescored(network: Network, reading: Reading, trunk: Trunk) -> Reading:
    """`trunk` is what the reading left behind."""
    is_as_decoded = reading.text == network.text(trunk.tokens).strip()
    if not (reading.text and is_as_decoded) or _is_dictated(reading.text):
        return reading
    if reading.duration_s > _LONGEST_S:
        return reading
    first = _Text(trunk.tokens, [*reading.log_probabilities, reading.end_log_probability])
    by_words: dict[tuple[str, ...], _Text] = {}
    for text in sorted([first, *_rivals(network, trunk, first)], key=lambda each: sum(each.steps)):
        by_words[tuple(ENGLISH.words(network.text(text.tokens)))] = text
    merits = {
        words: sum(text.steps)
        + _LANGUAGE_WEIGHT * _language_score(words)
        + _WORD_BONUS * len(words)
        for words, text in by_words.items()
    }
    words = max(merits, key=merits.__getitem__)
    best = first if [*words] == ENGLISH.words(reading.text) else by_words[words]
    return replace(
        reading,
        text=network.text(best.tokens).strip(),
        tokens=[network.text([token]) for token in best.tokens],
        log_probabilities=best.steps[:-1],
        end_log_probability=best.steps[-1],
        share=1 / sum(math.exp(merit - merits[words]) for merit in merits.values()),
        language_score=_language_score(words) / (len(words) + 1),
    )


def _rivals(network: Network, trunk: Trunk, first: _Text) -> list[_Text]:
    """Each leaves the first text at one token, and is decoded greedily from there."""
    words = tuple(ENGLISH.words(network.text(first.tokens)))
    oddness = max(-_language_score(words) - _USUAL_SURPRISE * (len(words) + 1), 0)
    reach = min(_LEAST_REACH + _LANGUAGE_WEIGHT * oddness, _MOST_REACH)
    tree, ended = Tree(network, trunk), []
    growing = [
        (at, _Text([*first.tokens[:at], token], [*first.steps[:at], trunk.rows[at].item(token)]))
        for _, at, token in sorted(_close_calls(network, trunk, reach))[:_RIVALS]
    ]
    least, longest = sum(first.steps) - reach, len(first.tokens) + _SPARE_TOKENS
    while growing:
        nodes, rows = tree.grow([(node, text.tokens[-1]) for node, text in growing])
        texts, growing = [text for _, text in growing], []
        for text, node, row in zip(texts, nodes, rows, strict=True):
            token = END + int(row[END:].argmax())
            steps = [*text.steps, row.item(token)]
            if token == END:
                ended.append(_Text(text.tokens, steps))
            elif len(text.tokens) < longest and sum(steps) > least:
                growing.append((node, _Text([*text.tokens, token], steps)))
    return ended


def _close_calls(network: Network, trunk: Trunk, reach: float) -> list[tuple[float, int, int]]:
    """By how much, where, and which token lost. Another case or punctuation is no other text."""
    calls = []
    for at, (row, chosen) in enumerate(zip(trunk.rows, [*trunk.tokens, END], strict=True)):
        near = np.flatnonzero(row > row[chosen] - reach)
        seen = {"", _letters(network, chosen)}
        for token in near[np.argsort(-row[near])[:_TRIED_AT_EACH_TOKEN]].tolist():
            if (letters := _letters(network, token)) not in seen:
                seen.add(letters)
                calls.append((float(row[chosen] - row[token]), at, token))
    return calls


def _letters(network: Network, token: int) -> str:
    return "".join(filter(str.isalnum, network.text([token]).lower())) if token > END else ""


def _language_score(words: tuple[str, ...]) -> float:
    *scores, ending = _trigrams().log_probabilities(words)
    return sum(scores) + max(ending, _LEAST_ENDING)


def _is_dictated(text: str) -> bool:
    words = ENGLISH.words(text)
    spelled = (word in ENGLISH.digits or word in ENGLISH.classes["letter"] for word in words)
    return sum(spelled) >= _DICTATED


@cache
def _trigrams() -> Trigrams:
    return Trigrams(shipped(TRIGRAMS))
