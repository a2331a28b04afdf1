"""What the decision benchmarks share: their options, and playing turns to the engine on all cores.

Results are kept under build/, for as long as the turns, the weights and the engine's code last.
"""

import argparse
import hashlib
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from benchmarks.conditions import Condition, as_recorded
from benchmarks.vosk_like import VoskLike
from edgeturn.audio import Samples
from edgeturn.config import Config, RecognizerSettings
from edgeturn.decision.policy import Verdict
from edgeturn.evaluation.memory import remembering
from edgeturn.evaluation.recordings import Recording, load_recordings
from edgeturn.evaluation.scores import TAIL_S, Score
from edgeturn.evaluation.sweep import with_patience
from edgeturn.events import Commit, Event, Respond
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.users.profile import Profile
from models.training.workers import in_parallel

MODES = ("moonshine", "vosk-like", "none")
ROOT = Path(__file__).parents[1]
CACHE = ROOT / "build/benchmarks"
_ENGINE_FILES = (
    "benchmarks/playing.py",
    "benchmarks/vosk_like.py",
    "edgeturn/audio/*.*",
    "edgeturn/config.py",
    "edgeturn/decision/*.py",
    "edgeturn/echo/*.py",
    "edgeturn/evaluation/scores.py",
    "edgeturn/hearing/*.py",
    "edgeturn/languages/*.*",
    "edgeturn/recognizers/*.py",
    "edgeturn/turns/*.py",
    "edgeturn/users/profile.py",
    "models/training/word_errors.py",
    "models/weights/*.*",
)
_SOUND_FILES = ("benchmarks/conditions.py", "edgeturn/evaluation/recordings.py")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Setup:
    mode: str
    patience: float = 1.0


@dataclass(frozen=True)
class Take:
    """One turn, as one engine heard it."""

    recording: Recording
    events: list[Event]
    verdicts: dict[float, Verdict]  # the last for each pause, by its start

    @property
    def score(self) -> Score:
        return Score.of(self.recording, self.events)

    @property
    def commits(self) -> list[Commit]:
        return [event for event in self.events if isinstance(event, Commit)]

    @property
    def is_whole(self) -> bool:
        """One commit, which reaches into both the first span and the last."""
        first, last = self.recording.speech[0], self.recording.speech[-1]
        return [each.start < first[1] and each.end > last[0] for each in self.commits] == [True]


def pooled(takes: Iterable[Take]) -> Score:
    return Score.pooled(take.score for take in takes)


def play(
    recording: Recording,
    samples: Samples,
    models: Models,
    patience: float = 1.0,
    profiles: dict[str, Profile] | None = None,
) -> Take:
    verdicts: dict[float, Verdict] = {}
    config = with_patience(Config(), patience)
    engine = Engine(config, models, profiles, on_pause=verdicts.__setitem__)
    events = [  # without their audio, since takes are kept
        replace(event, audio=None) if isinstance(event, Respond | Commit) else event
        for event in engine.feed(samples) + engine.finish()
    ]
    return Take(recording, events, verdicts)


def play_all(
    recordings: Sequence[Recording], setups: Sequence[Setup], condition: Condition = as_recorded
) -> dict[Setup, list[Take]]:
    """Each turn as a new user's."""
    stem = f"{sound_key(recordings, condition)}-{_digest_of_files(_ENGINE_FILES)}"
    files = {setup: CACHE / f"{stem}-{setup.mode}-{setup.patience:g}.pickle" for setup in setups}
    if missing := [setup for setup in setups if not files[setup].exists()]:
        jobs = [(recording, missing, condition) for recording in recordings]
        takes = in_parallel(_play_setups, jobs, "turns")
        for setup, column in zip(missing, zip(*takes, strict=True), strict=True):
            keep(files[setup], pickle.dumps(list(column)))
    return {setup: pickle.loads(file.read_bytes()) for setup, file in files.items()}


def models_for_a_turn(modes: Iterable[str]) -> dict[str, Models]:
    """They remember their answers, and share the gate's and Moonshine's."""
    found: dict[str, Models] = {}
    for mode in sorted({*modes, *("moonshine" for mode in modes if mode == "vosk-like")}):
        models = load_models(mode)
        if mode == "vosk-like":
            models = replace(models, recognizer=VoskLike(found["moonshine"].recognizer))
        models = remembering(models)
        found[mode] = replace(models, networks=next(iter(found.values()), models).networks)
    return found


@cache
def load_models(mode: str) -> Models:
    if mode == "vosk-like":
        return Models.load(recognizer=VoskLike(load_models("moonshine").recognizer))
    return Models.load(
        Config(recognizer=RecognizerSettings("none" if mode == "none" else "moonshine"))
    )


def sound_key(recordings: Sequence[Recording], condition: Condition) -> str:
    files = [(each.audio.stat().st_size, each.audio.stat().st_mtime) for each in recordings]
    described = repr((recordings, files, _digest_of_files(_SOUND_FILES))).encode()
    return _digest([described, pickle.dumps(condition)])


def keep(file: Path, content: bytes) -> None:
    """Whole or not at all, should the run be stopped."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.with_suffix(".part").write_bytes(content)
    file.with_suffix(".part").replace(file)


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items()))


def by_corpus(takes: list[Take]) -> dict[str, list[Take]]:
    return grouped(takes, lambda take: take.recording.corpus) | {"all": takes}


def turn_parser(
    name: str, summary: str | None, modes: Sequence[str] = MODES[:1]
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m benchmarks.{name}",
        description=summary,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--data", type=Path, default=Path(), help="holds turns/ and noise/")
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--turns", type=Path, help="a manifest or folder, in place of the split")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use one part in N")
    parser.add_argument("--recognizer", nargs="+", choices=MODES, default=list(modes))
    return parser


def chosen_turns(args: argparse.Namespace) -> list[Recording]:
    """All of them: each benchmark applies `--every` in its own way."""
    return load_recordings(args.turns or args.data / f"turns/{args.split}.jsonl")


def out_of(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.1%})" if total else f"{count}/0"


def _play_setups(recording: Recording, setups: list[Setup], condition: Condition) -> list[Take]:
    samples = condition(recording, recording.samples(TAIL_S))
    models = models_for_a_turn([setup.mode for setup in setups])
    return [play(recording, samples, models[setup.mode], setup.patience) for setup in setups]


def _digest_of_files(patterns: Iterable[str]) -> str:
    return _digest(file.read_bytes() for each in patterns for file in sorted(ROOT.glob(each)))


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
