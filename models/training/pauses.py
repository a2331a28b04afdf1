"""Plays recordings to the engine itself, and keeps the cues that it gathers at each pause."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.config import Config, TurnSettings
from edgeturn.decision.cues import Cues, state_cues
from edgeturn.decision.judge import Judgement
from edgeturn.decision.policy import SHORTEST_WAIT_S, Policy
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing.chain import Networks
from edgeturn.hearing.segmenter import Span
from edgeturn.inference import Session, open_session
from edgeturn.languages import ENGLISH
from edgeturn.recognizers import load_recognizer
from edgeturn.recognizers.base import Recognizer
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.users.profile import Profile
from models.training.hesitations import with_hesitations
from models.training.noises import NoiseFiles, load_noises
from models.training.rooms import in_a_room, restage
from models.training.workers import in_parallel

Label = Literal["hold", "respond", "noise", "continuation"]  # the last: a later IPU, heard alone

FIRST_HESITANT_TAKE = 3

_ENDLESS_PATIENCE = Config(turns=TurnSettings(patience=10, max_turn_s=120))
_ENDLESS_POLICY = Policy(*[1.0] * len(fields(Policy)))  # any holds, at the holding judge's log odds
_END_TOLERANCE_S = 0.25
_TURNS_PER_SESSION = 10
_LENIENCY_LOG_ODDS = 3.5


@dataclass(frozen=True)
class Pause:
    recording: Recording  # its spans are those of the audio as it was played
    take: int  # 0 is as recorded; the others are in made-up rooms, the later with hesitations too
    label: Label
    end_s: float
    gap_s: float  # until the speech goes on
    cues: Cues  # without the recognizer's states, which are kept smaller in `states`
    states: dict[str, np.ndarray]

    @property
    def is_synthetic(self) -> bool:
        return self.recording.corpus == "synthetic"

    @property
    def has_added_pauses(self) -> bool:
        return self.take >= FIRST_HESITANT_TAKE

    @property
    def ends_or_interrupts_turn(self) -> bool:
        """Whether it is a turn's end, or a mid-turn pause that is long enough to be cut off."""
        return self.label == "respond" or (self.label == "hold" and self.gap_s >= SHORTEST_WAIT_S)

    @property
    def is_opening(self) -> bool:
        """Whether it follows a turn's first IPU."""
        return self.label in ("hold", "respond") and not self.cues.pause_before_s


class _HoldingJudge:
    """Stands where the judge does, always holds, and remembers what it was asked."""

    def __init__(self) -> None:
        self.asked: list[Cues] = []

    def judge(self, cues: Cues) -> Judgement:
        self.asked.append(cues)
        return Judgement(cues, log_odds=-30.0, noise=False)

    def log_odds_of_one_turn(self, first: Judgement, second: Judgement | None) -> float:
        return 30.0


@dataclass
class _LenientGate:
    network: Session

    def run(self, outputs: None, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        log_odds, state = self.network.run(outputs, inputs)
        return [log_odds + _LENIENCY_LOG_ODDS, state]


def collect(recordings: list[Recording], take: int, noises: NoiseFiles, gate: bytes) -> list[Pause]:
    """Half of the sessions keep the speaker's profile, so both new and known users are heard."""
    ordered = sorted(recordings, key=lambda recording: recording.speaker)
    by_speaker = [list(turns) for _, turns in groupby(ordered, lambda each: each.speaker)]
    sessions = [
        turns[at : at + _TURNS_PER_SESSION]
        for turns in by_speaker
        for at in range(0, len(turns), _TURNS_PER_SESSION)
    ]
    jobs = [(turns, take, noises, gate, seed) for seed, turns in enumerate(sessions)]
    title = f"{recordings[0].corpus}, take {take}"
    return [pause for found in in_parallel(_session, jobs, title) for pause in found]


def collect_noise(scenes: int, noises: NoiseFiles, gate: bytes) -> list[Pause]:
    """The noises that get past the gate, and those that nearly do."""
    jobs = [(noises, gate, seed) for seed in range(scenes)]
    return [pause for found in in_parallel(_noise, jobs, "noise") for pause in found]


def _session(
    turns: list[Recording], take: int, noises: NoiseFiles, gate: bytes, seed: int
) -> list[Pause]:
    rng, pauses = np.random.default_rng([take, seed]), []
    profiles: dict[str, Profile] | None = {} if rng.random() < 0.5 else None
    for turn in turns:
        samples = turn.samples(0.6)
        if take >= FIRST_HESITANT_TAKE:
            samples, spans = with_hesitations(samples, turn.speech, rng)
            turn = replace(turn, speech=spans)
        if take:
            voice, spans = restage(samples, turn.speech, rng)
            samples, turn = (
                in_a_room(voice, load_noises(noises), 0.3, rng),
                replace(turn, speech=spans),
            )
        samples = samples[: round((turn.end_s + 0.55) * RATE)]
        act = (turn.act or ENGLISH.guess_act(turn.prompt)) if rng.random() < 0.4 else None
        heard = _hear(samples, _open_gate(gate), profiles)
        for at, (end_s, cues) in enumerate(heard):
            if label := _label(end_s, turn.speech):
                gap_s = heard[at + 1][1].pause_before_s if at + 1 < len(heard) else 0.0
                pauses.append(_pause(turn, take, label, end_s, gap_s, cues.after(act)))
        if take <= 1:
            pauses += _continuations(turn, take, samples, gate)
    return pauses


def _continuations(turn: Recording, take: int, samples: Samples, gate: bytes) -> Iterator[Pause]:
    for (_, end_s), (start_s, stop_s) in pairwise(turn.speech):
        from_s = max(end_s + 0.1, start_s - 0.3)
        piece = samples[round(from_s * RATE) : round((stop_s + 0.3) * RATE)]
        for _, cues in _hear(piece, _open_gate(gate))[:1]:
            yield _pause(turn, take, "continuation", end_s, start_s - end_s, cues)


def _noise(noises: NoiseFiles, gate: bytes, seed: int) -> list[Pause]:
    rng = np.random.default_rng([99, seed])
    samples = in_a_room(np.zeros(6 * RATE, np.float32), load_noises(noises), 1.0, rng)
    source = Recording(f"noise/{seed}", Path(), f"noise-{seed}", ())
    heard = _hear(samples, _LenientGate(_open_gate(gate)))
    return [_pause(source, 1, "noise", end_s, 0.0, cues) for end_s, cues in heard[:3]]


def _label(end_s: float, spans: tuple[Span, ...]) -> Label | None:
    """None where the gate ran on into noise after the turn."""
    if end_s <= spans[0][0]:
        return "noise"
    if end_s <= spans[-1][0] or end_s < spans[-1][1] - _END_TOLERANCE_S:
        return "hold"
    return "respond" if end_s < spans[-1][1] + _END_TOLERANCE_S else None


def _pause(
    recording: Recording, take: int, label: Label, end_s: float, gap_s: float, cues: Cues
) -> Pause:
    states = {name: part.astype("f2") for name, part in state_cues(cues.transcript.states).items()}
    transcript = replace(cues.transcript, states=None)
    cues = replace(cues, frames=cues.frames.astype("f2"), transcript=transcript)
    return Pause(recording, take, label, end_s, gap_s, cues, states)


def _hear(
    samples: Samples, gate: Session, profiles: dict[str, Profile] | None = None
) -> list[tuple[float, Cues]]:
    judge, ends_s = _HoldingJudge(), []
    models = Models(Networks(gate), _moonshine(), judge, _ENDLESS_POLICY, ENGLISH)
    engine = Engine(_ENDLESS_PATIENCE, models, profiles, on_pause=lambda t, _: ends_s.append(t))
    engine.feed(samples)
    heard = list(zip(ends_s, judge.asked, strict=True))
    if profiles is not None:
        engine.finish()
    return heard


_open_gate = cache(open_session)


@cache
def _moonshine() -> Recognizer:
    return load_recognizer("moonshine")
