"""How often the committed text is what was said."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.channels import tracks
from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import TAIL_S
from edgeturn.evaluation.sweep import with_patience
from edgeturn.events import Commit
from edgeturn.hearing.segmenter import PAUSE_S, Span
from edgeturn.languages.wording import word_errors
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.turns.utterance import LEAD_S

MAX_TEXT_CHARACTERS = 5000  # twice what the longest recording can hold


@dataclass(frozen=True)
class TextScore:
    turns: int
    right: int
    words: int
    word_errors: int

    def __str__(self) -> str:
        return (
            f"Texts right: {self.right} of {self.turns} ({self.right / self.turns:.0%}). "
            f"Word errors: {self.word_errors} in {self.words} "
            f"({self.word_errors / max(self.words, 1):.1%})."
        )


def score_texts(
    recordings: Iterable[Recording], config: Config, models: Models
) -> TextScore | None:
    """Of the recordings that have a text. A turn's commits are joined, if it has several."""
    config, counts = with_patience(config, config.turns.patience), []
    for recording in (each for each in recordings if each.text):
        if len(recording.text) > MAX_TEXT_CHARACTERS:
            raise EdgeturnError(
                f"{recording.audio}: its text has over {MAX_TEXT_CHARACTERS} characters"
            )
        engine = Engine(config, models)
        events = [*engine.feed(*tracks(recording.samples(TAIL_S))), *engine.finish()]
        heard = " ".join(event.text for event in events if isinstance(event, Commit))
        counts.append(word_errors(recording.text, heard, models.language))
    if not counts:
        return None
    errors, words = zip(*counts, strict=True)
    return TextScore(len(counts), errors.count(0), sum(words), sum(errors))


def as_recognised(samples: Samples, spans: tuple[Span, ...]) -> Samples:
    """The speech with its long pauses shortened, as the engine feeds it to a recognizer."""
    pieces, end = [], 0
    for start_s, end_s in spans:
        start, end = max(end, round((start_s - LEAD_S) * RATE)), round((end_s + PAUSE_S) * RATE)
        pieces.append(samples[start:end])
    return np.concatenate(pieces)
