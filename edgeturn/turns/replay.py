"""Runs the engine on a recording, faster than real time."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.channels import tracks
from edgeturn.audio.files import read_blocks
from edgeturn.audio.room_tone import silence_after
from edgeturn.controls import Control, Listen
from edgeturn.events import Event
from edgeturn.turns.engine import Engine
from edgeturn.turns.machine import Phase

MAX_SILENCE_S = 60  # after the recording
_TONE_S = 4  # it is looped
_TONE_SOURCE_S = 30  # the end of the recording, whose quietest part it copies


def replay(
    path: Path | str, engine: Engine | None = None, controls: Iterable[tuple[float, Control]] = ()
) -> Iterator[Event]:
    """The events of an audio file, with each control applied `t` seconds into it.

    After the file the engine hears the room's silence, as a device would, until it is idle and no
    control is left. A `listen` that waits for an `end` gets one then.
    """
    engine = engine or Engine()
    player, latest = _Player(engine, controls), np.empty(0, np.int16)
    for block in read_blocks(path, engine.reference_channel):
        yield from player.play(block)
        latest = np.concatenate([latest, tracks(block)[0]])[-_TONE_SOURCE_S * RATE :]
    seconds = silence_after(latest, _TONE_S).reshape(-1, RATE)
    for second in islice(cycle(seconds), MAX_SILENCE_S):
        if player.awaits_missing_end:
            break
        yield from player.play(second)
        if player.is_idle:
            break
    yield from player.finish()


class _Player:
    """Feeds an engine, and applies each control at its sample."""

    def __init__(self, engine: Engine, controls: Iterable[tuple[float, Control]]) -> None:
        self._engine, self._position = engine, 0
        self._due = deque((round(t * RATE), c) for t, c in sorted(controls, key=itemgetter(0)))
        self._held_open = False

    @property
    def is_idle(self) -> bool:
        return self._engine.status.phase is Phase.IDLE and not self._due

    @property
    def awaits_missing_end(self) -> bool:
        return self._held_open and not self._due

    def play(self, block: Samples) -> Iterator[Event]:
        while self._due and self._due[0][0] < self._position + len(block):
            at, control = self._due.popleft()
            count = max(at - self._position, 0)
            yield from self._feed(block[:count])
            yield from self._apply(control)
            block = block[count:]
        yield from self._feed(block)

    def finish(self) -> Iterator[Event]:
        for _, control in self._due:
            yield from self._apply(control)
        yield from self._engine.finish()

    def _feed(self, samples: Samples) -> list[Event]:
        self._position += len(samples)
        events = self._engine.feed(*tracks(samples))
        self._held_open &= self._engine.status.phase not in (Phase.IDLE, Phase.RESTORABLE)
        return events

    def _apply(self, control: Control) -> list[Event]:
        if isinstance(control, Listen):
            self._held_open = control.until_end
        return self._engine.control(control)
