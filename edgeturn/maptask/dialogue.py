"""A recorded dialogue: its files, and what they hold."""

import io
import json
import wave
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.controls import Act
from edgeturn.durable import write_atomically
from edgeturn.errors import EdgeturnError
from edgeturn.maptask.conditions import Condition
from edgeturn.schema import build, convert

AUDIO = "audio.wav"  # the user on channel 0, and the listener on channel 1
EVENTS, POINTER = "events.jsonl", "pointer.jsonl"
SETTING, SUMMARY, LABELS, PRESSES = "setting.json", "summary.json", "labels.json", "presses.json"
MAX_RATERS = 50  # labellers, or judges, of one dialogue

_LATEST_PRESS_S = 3  # after the end

Label = Literal["respond", "hold", "optional", "noise"]


@dataclass(frozen=True)
class Setting:
    """What was known before anyone spoke."""

    speaker: str
    map: str
    condition: Condition
    practice: bool
    started: str  # ISO 8601
    recognizer: str
    patience: float
    headphones: bool


@dataclass(frozen=True)
class Unit:
    """An inter-pausal unit. `text` is what was recognised of its turn, up to its end."""

    start_s: float
    end_s: float
    text: str = ""
    prompt: str | None = None  # the listener's last words before it
    act: Act | None = None
    response_s: float | None = None  # when a response to it began to sound


@dataclass(frozen=True)
class Summary:
    duration_s: float
    units: tuple[Unit, ...]
    listener_spans: tuple[tuple[float, ...], ...] = ()
    watched: bool = False  # the live view was open


@dataclass
class Dialogue:
    path: Path
    setting: Setting
    summary: Summary
    labels: dict[str, tuple[Label | None, ...]]  # by labeller, one for each unit
    presses: dict[str, tuple[float, ...]]  # by judge, in seconds

    @classmethod
    def load(cls, path: Path) -> Self:
        setting = build(Setting, read_json(path / SETTING), SETTING)
        summary = build(Summary, read_json(path / SUMMARY), SUMMARY)
        labels = _by_rater(path / LABELS, tuple[Label | None, ...])
        if any(len(each) != len(summary.units) for each in labels.values()):
            raise EdgeturnError(f"{LABELS} does not fit {SUMMARY}")
        return cls(path, setting, summary, labels, _by_rater(path / PRESSES, tuple[float, ...]))

    @property
    def id(self) -> str:
        return self.path.name

    def labels_by(self, labeller: str) -> tuple[Label | None, ...]:
        return self.labels.get(labeller, (None,) * len(self.summary.units))

    def label(self, labeller: str, unit: int, label: Label) -> None:
        labels = list(self.labels_by(labeller))
        if not 0 <= unit < len(labels):
            raise EdgeturnError(f"this dialogue has no unit {unit}")
        labels[unit] = label
        self.labels = self._saved(LABELS, self.labels | {labeller: tuple(labels)})

    def judge(self, judge: str, presses_s: tuple[float, ...]) -> None:
        if judge == self.setting.speaker:
            raise EdgeturnError("nobody may judge their own dialogue")
        if not all(0 <= t <= self.summary.duration_s + _LATEST_PRESS_S for t in presses_s):
            raise EdgeturnError("a press lies outside the dialogue")
        self.presses = self._saved(PRESSES, self.presses | {judge: presses_s})

    def as_heard(self, from_s: float, until_s: float) -> bytes:
        """A WAV file with both voices."""
        both = read_channels(self.path, from_s, until_s).sum(axis=1, dtype=np.int32)
        return wav_bytes(both.clip(-32768, 32767).astype(np.int16))

    def _saved(self, name: str, by_rater: dict[str, Any]) -> dict[str, Any]:
        if len(by_rater) > MAX_RATERS:
            raise EdgeturnError(f"a dialogue takes at most {MAX_RATERS} labellers or judges")
        write_json(self.path / name, by_rater)
        return by_rater


def read_channels(dialogue: Path, from_s: float = 0.0, until_s: float = 1e5) -> Samples:
    try:
        with wave.open(str(dialogue / AUDIO)) as file:
            start = min(max(round(from_s * RATE), 0), file.getnframes())
            file.setpos(start)
            content = file.readframes(max(min(round(until_s * RATE), file.getnframes()) - start, 0))
    except (wave.Error, EOFError):
        raise EdgeturnError(f"{AUDIO} is damaged") from None
    return np.frombuffer(content, np.int16, len(content) // 4 * 2).reshape(-1, 2)


def open_wav(file: io.IOBase, channels: int) -> wave.Wave_write:
    writer = wave.Wave_write(file)  # type: ignore[arg-type]
    writer.setparams((channels, 2, RATE, 0, "NONE", ""))
    return writer


def wav_bytes(samples: Samples) -> bytes:
    with open_wav(buffer := io.BytesIO(), 1) as writer:
        writer.writeframes(samples.tobytes())
    return buffer.getvalue()


def read_json(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError, RecursionError):
        raise EdgeturnError(f"{path.name} is not a JSON object") from None


def write_json(path: Path, content: object) -> None:
    write_atomically(path, json.dumps(content, default=asdict).encode() + b"\n")


def _by_rater(path: Path, hint: object) -> dict[str, Any]:
    content = read_json(path) if path.exists() else {}
    return {rater: convert(hint, values, path.name) for rater, values in content.items()}
