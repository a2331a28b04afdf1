"""Recorded turns, one a file, as evaluation and training read them."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.gate import BLOCK, SpeechGate
from edgeturn.audio.segmenter import Segmenter, Span
from edgeturn.controls import Act
from edgeturn.decision.policy import SHORTEST_WAIT_S
from edgeturn.inference import Session


@dataclass(frozen=True)
class Recording:
    """One whole turn. Gaps between its `speech` spans are mid-turn pauses."""

    id: str
    audio: Path
    speaker: str
    speech: tuple[Span, ...]
    text: str = ""
    prompt: str | None = None
    act: Act | None = None

    @property
    def corpus(self) -> str:
        return self.id.split("/")[0]

    @property
    def end_s(self) -> float:
        return self.speech[-1][1]

    @property
    def pauses_s(self) -> list[float]:
        return [after[0] - before[1] for before, after in pairwise(self.speech)]


def load_manifest(manifest: Path) -> list[Recording]:
    return [
        Recording(
            row["id"],
            manifest.parent / row["audio"],
            row.get("speaker") or row["id"],
            tuple((start, end) for start, end in row["speech"]),
            row.get("text") or "",
            row.get("prompt"),
            row.get("act"),
        )
        for row in map(json.loads, manifest.read_text().splitlines())
    ]


def find_speech(samples: Samples, gate_network: Session) -> tuple[Span, ...]:
    """The spans of a recording that came without any, as the speech gate hears them."""
    gate, segmenter, ends_s = SpeechGate(gate_network), Segmenter(), {}
    audio = np.concatenate([samples, room_tone(samples, 0.5)])
    for block in audio[: len(audio) // BLOCK * BLOCK].reshape(-1, BLOCK):
        for opinion in gate.process(block.tobytes()):
            if (activity := segmenter.update(opinion)).speaking:
                ends_s[activity.start_s] = activity.end_s
    spans: list[Span] = []
    for start_s, end_s in ends_s.items():
        if spans and start_s - spans[-1][1] < SHORTEST_WAIT_S:
            start_s = spans.pop()[0]
        spans.append((round(start_s, 2), round(end_s, 2)))
    return tuple(spans)


def room_tone(samples: Samples, seconds: float) -> Samples:
    """Noise shaped like the quietest part of a recording, to make its silences longer."""
    length, window = max(round(seconds * RATE), 2), 1024
    windows = np.resize(samples, (max(len(samples) // window, 1), window))
    quiet = windows[np.argsort(windows.std(axis=1))[:3]]
    shape = np.abs(np.fft.rfft((quiet - quiet.mean()) * np.hanning(window))).mean(axis=0)
    white = np.fft.rfft(np.random.default_rng(0).standard_normal(length))
    gain = np.interp(np.linspace(0, 1, len(white)), np.linspace(0, 1, len(shape)), shape)
    tone = np.fft.irfft(white * gain, length)
    return (quiet.mean() + tone * quiet.std() / (tone.std() + 1e-9)).round().astype(np.int16)
