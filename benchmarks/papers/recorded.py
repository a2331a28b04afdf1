"""Decisions at the labelled pauses of recorded turns, through edgeturn's own front end."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from benchmarks.papers.decisions import Decision, balanced
from edgeturn.audio import FRAME_S, RATE, Frames, Samples
from edgeturn.audio.files import read_audio
from edgeturn.audio.frontend import F0, Frontend
from edgeturn.decision.prosody import contour_cues, normalised
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing.voice import measure_voice
from edgeturn.languages import ENGLISH
from edgeturn.recognizers import load_recognizer
from edgeturn.users.profile import Profile

MOST_PER_CORPUS = 2000
_TAIL_S = 0.1  # more could reach the next word or the end of the file, and give the label away


class CachedRecognizer:
    """Moonshine, which is most of the benchmark's cost, run once for each piece of audio."""

    def __init__(self, path: Path) -> None:
        self._path, self._recognizer = path, load_recognizer("moonshine")
        self._heard = json.loads(path.read_text()) if path.exists() else {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(json.dumps(self._heard))

    def read(self, samples: Samples) -> tuple[str, float]:
        """The text and its confidence."""
        key = hashlib.sha256(samples.tobytes()).hexdigest()
        if key not in self._heard:
            stream = self._recognizer.stream()
            stream.feed(samples)
            transcript = stream.finish()
            self._heard[key] = transcript.text, transcript.score
        text, confidence = self._heard[key]
        return text, confidence


def decisions_in(recordings: Sequence[Recording], recognizer: CachedRecognizer) -> list[Decision]:
    chosen = _choose_spans(recordings)
    profiles: dict[str, Profile] = defaultdict(Profile)
    decisions = []
    for turn in tqdm([turn for turn in recordings if turn in chosen], unit="turn", disable=None):
        samples = read_audio(turn.audio)
        frames = Frontend(spectrum=False).process(samples)
        profile = profiles[turn.speaker]
        decisions += [_decide(turn, n, samples, frames, profile, recognizer) for n in chosen[turn]]
        profiles[turn.speaker] = measure_voice(frames).added_to(profile)
    return decisions


def pauses_by_speaker(recordings: Sequence[Recording]) -> list[list[float]]:
    pauses_s: dict[tuple[str, str], list[float]] = defaultdict(list)
    for turn in recordings:
        pauses_s[turn.corpus, turn.speaker] += turn.pauses_s
    return list(pauses_s.values())


def _choose_spans(recordings: Sequence[Recording]) -> dict[Recording, list[int]]:
    """Balanced within each corpus, or its channel and vocabulary would predict the label."""
    spans: dict[str, list[tuple[Recording, int]]] = defaultdict(list)
    chosen = defaultdict(list)
    for turn in recordings:
        spans[turn.corpus] += [(turn, number) for number in range(len(turn.speech))]
    for corpus in spans.values():
        for turn, number in balanced(corpus, lambda span: _is_last(*span), MOST_PER_CORPUS):
            chosen[turn].append(number)
    return chosen


def _is_last(turn: Recording, number: int) -> bool:
    return number == len(turn.speech) - 1


def _decide(
    turn: Recording,
    number: int,
    samples: Samples,
    frames: Frames,
    profile: Profile,
    recognizer: CachedRecognizer,
) -> Decision:
    turn_start_s, (start_s, end_s) = turn.speech[0][0], turn.speech[number]
    text, confidence = recognizer.read(samples[: round((end_s + _TAIL_S) * RATE)])
    so_far = frames[round(turn_start_s / FRAME_S) : round(end_s / FRAME_S)]
    voice = measure_voice(so_far)
    f0 = so_far[so_far[:, F0] > 0, F0]
    return Decision(
        respond=_is_last(turn, number),
        words=ENGLISH.words(text),
        ipu_s=end_s - start_s,
        turn_s=end_s - turn_start_s,
        pause_before_s=[0.0, *turn.pauses_s][number],
        last_act=ENGLISH.guess_act(turn.prompt) or "",
        prosody=contour_cues(normalised(so_far, voice, profile)),
        confidence=confidence,
        f0_range=float(np.ptp(np.log(f0))) if len(f0) else 0.0,
        peak_db=voice.peak_db,
    )
