"""Plays recorded turns to the engine, at one patience after another."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from edgeturn.audio import RATE, Samples
from edgeturn.audio.channels import tracks
from edgeturn.audio.room_tone import lengthened, silence_after
from edgeturn.config import Config
from edgeturn.evaluation.memory import remembering
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import TAIL_S, Score, answers
from edgeturn.turns.engine import Engine
from edgeturn.turns.machine import Phase
from edgeturn.turns.models import Models

PATIENCES = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 6.0, 10.0)

_LONGEST_WAIT_S = 30

Curve = dict[float, Score]  # by rising patience


def sweep(
    recordings: Iterable[Recording],
    config: Config,
    models: Models,
    patiences: Sequence[float] = PATIENCES,
) -> Curve:
    """Each turn is a new user's, as in `edgeturn replay`."""
    scores: dict[float, list[Score]] = {patience: [] for patience in sorted(patiences)}
    for recording in recordings:
        samples, remembered = recording.samples(TAIL_S), remembering(models)
        samples = lengthened(samples, silence_after(tracks(samples)[0], _LONGEST_WAIT_S))
        for patience, found in scores.items():
            engine = Engine(with_patience(config, patience), remembered)
            found.append(score_turn(engine, recording, samples))
    return {patience: Score.pooled(found) for patience, found in scores.items()}


def with_patience(config: Config, patience: float) -> Config:
    """Also always listening, as no recording holds a `listen`."""
    return replace(config, turns=replace(config.turns, patience=patience)).always_listening()


def score_turn(engine: Engine, recording: Recording, samples: Samples) -> Score:
    """Stops at the answer, or when none is coming, since nothing later changes the score."""
    events, step = [], RATE // 5
    for at in range(0, len(samples), step):
        events += engine.feed(*tracks(samples[at : at + step]))
        given_up = at / RATE > recording.end_s + TAIL_S and engine.status.phase is Phase.IDLE
        if given_up or any(answers(event, recording) for event in events):
            break
    else:
        events += engine.finish()
    return Score.of(recording, events)
