"""Checks that the recognizers load, and keep up on this board."""

import time
from collections.abc import Iterator
from typing import Literal

from edgeturn.audio import RATE
from edgeturn.config import Config
from edgeturn.doctor.finding import Finding
from edgeturn.doctor.sample import spoken_sample
from edgeturn.errors import EdgeturnError
from edgeturn.events import Respond
from edgeturn.recognizers import Recognizer
from edgeturn.recognizers.registry import RECOGNIZERS, automatic_choice, describe
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models

MAX_LOAD = 0.8
NOTICEABLE_DELAY_S = 0.3
_BLOCK = RATE // 50


def check_recognizers(config: Config) -> Iterator[Finding]:
    """Times each one that loads. Only the one that the service would take can fail the check."""
    chosen = describe(config.recognizer.name) or automatic_choice(config.recognizer)
    for each in RECOGNIZERS.values():
        bad: Literal["FAIL", "note"] = "FAIL" if each is chosen else "note"
        try:
            load, delay_s = _time(config, each.load(config.recognizer))
        except EdgeturnError as error:
            yield Finding(bad, each.name, str(error))
            continue
        text = f"{load:.1%} of a core during a turn; adds {1000 * delay_s:.0f} ms to the wait"
        text += " (in use)" * (each is chosen)
        if load > MAX_LOAD or delay_s > NOTICEABLE_DELAY_S:
            remedy = "choose a lighter --recognizer, or free the processor"
            yield Finding(bad if load > MAX_LOAD else "note", each.name, text, remedy)
        else:
            yield Finding("ok", each.name, text)


def _time(config: Config, recognizer: Recognizer) -> tuple[float, float]:
    """The share of a core, and how late the last `respond` would be if the audio came live."""
    config = config.always_listening()
    models, audio = Models.load(config, recognizer), spoken_sample()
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
