"""Spoils a transcript the way a small recognizer would."""

import random
from collections.abc import Sequence


def garble(
    words: list[str], rate: float, common_words: Sequence[str], rng: random.Random
) -> list[str]:
    """About `rate` errors for each word: 60% substitutions, 25% deletions and 15% insertions."""
    garbled = []
    for word in words:
        chance = rng.random()
        if chance < 0.6 * rate:
            garbled.append(rng.choice(common_words))
        elif chance >= 0.85 * rate:
            garbled.append(word)
            if chance < rate:
                garbled.append(rng.choice(common_words))
    return garbled
