"""Checks that the recognizers load, and keep up on this board."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from edgeturn.audio import RATE
from edgeturn.audio.files import read_audio
from edgeturn.config import Config, RecognizerName
from edgeturn.doctor.finding import Finding
from edgeturn.errors import EdgeturnError
from edgeturn.events import Respond
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models

MAX_LOAD = 0.8
NOTICEABLE_DELAY_S = 0.3
_BLOCK = RATE // 50
SPOKEN_SAMPLE = Path(__file__).with_name("sample.ogg")  # one request, synthesised by espeak-ng


def check_recognizers(config: Config) -> Iterator[Finding]:
    """Times each one that loads. Only the one that the service would take can fail the check."""
    chosen: str = config.recognizer.name
    if chosen == "auto":
        try:
            chosen = Models.load(config).recognizer.name
        except EdgeturnError as error:
            yield Finding("FAIL", "models", str(error))
    names: tuple[RecognizerName, ...] = ("none", "moonshine", "vosk")
    for name in names:
        bad: Literal["FAIL", "note"] = "FAIL" if name == chosen else "note"
        try:
            load, delay_s = _time(replace(config, recognizer=replace(config.recognizer, name=name)))
        except EdgeturnError as error:
            yield Finding(bad, name, str(error))
            continue
        text = f"{load:.1%} of a core during a turn; adds {1000 * delay_s:.0f} ms to the wait"
        text += " (in use)" * (name == chosen)
        if load > MAX_LOAD or delay_s > NOTICEABLE_DELAY_S:
            remedy = "choose a lighter --recognizer, or free the processor"
            yield Finding(bad if load > MAX_LOAD else "note", name, text, remedy)
        else:
            yield Finding("ok", name, text)


def _time(config: Config) -> tuple[float, float]:
    """The share of a core, and how late the last `respond` would be if the audio came live."""
    config = replace(config, turns=replace(config.turns, mode="always"))
    models, audio = Models.load(config), read_audio(SPOKEN_SAMPLE)
    for _ in range(2):  # the first round pays for warming up
        engine = Engine(config, models)
        busy_s = behind_s = delay_s = 0.0
        for start in range(0, len(audio), _BLOCK):
            began = time.perf_counter()
            events = engine.feed(audio[start : start + _BLOCK])
            took_s = time.perf_counter() - began
            busy_s += took_s
            behind_s = max(behind_s - _BLOCK / RATE, 0) + took_s
            if any(isinstance(event, Respond) for event in events):
                delay_s = behind_s
    return busy_s * RATE / len(audio), delay_s
