"""The probability that a text of Moonshine's is right, word for word.

A logistic model of the decoder's own probabilities, fitted by `models/training/confidence.py`.
"""

import math
import tomllib
from typing import TYPE_CHECKING

from edgeturn.inference import shipped

if TYPE_CHECKING:
    from edgeturn.recognizers.moonshine_network import Reading

COEFFICIENTS = "moonshine-confidence.toml"


class Calibration:
    def __init__(self, model: str) -> None:
        self._coefficients = tomllib.loads(shipped(COEFFICIENTS).read_text("utf-8"))[model]

    def confidence(self, reading: "Reading") -> float:
        """1 for no words, so that the pieces of a turn can be multiplied."""
        if not reading.text:
            return 1.0
        log_odds = sum(self._coefficients[name] * value for name, value in cues(reading).items())
        return (1 + math.tanh(log_odds / 2)) / 2


def cues(reading: "Reading") -> dict[str, float]:
    """Doubt about punctuation is kept apart, and the first word's is given the end's share back."""
    speech = math.log(max(-math.expm1(reading.silence_log_probability), 1e-4))
    first, *rest = reading.log_probabilities
    tokens = list(zip(reading.tokens, [min(first - speech, 0), *rest], strict=True))
    doubts = [-score for token, score in tokens if any(map(str.isalnum, token))] or [0.0]
    words = len(reading.text.split())
    return {
        "bias": 1.0,
        "total_doubt": math.log(0.05 + sum(doubts)),
        "worst_doubt": math.log(0.05 + max(doubts)),
        "total_surprise": math.log1p(-sum(reading.log_probabilities)),
        "end_doubt": math.log(0.01 - reading.end_log_probability),
        "speech": speech,
        "words": math.log(words),
        "tokens_per_word": math.log(len(doubts) / words),
        "duration": math.log(reading.duration_s),
        "digits": sum(map(str.isdigit, reading.text)) / len(reading.text),
        "rivalry": math.log(1.02 - reading.share),
        "rescored": reading.language_score is not None,
        "language": reading.language_score or 0.0,
        "full_stop": reading.text[-1] in ".?!",
    }
