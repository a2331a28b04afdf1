"""Runs the engine on a recording, faster than real time."""

from collections import deque
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path

from edgeturn.audio import RATE
from edgeturn.audio.files import read_blocks
from edgeturn.controls import Control
from edgeturn.events import Event
from edgeturn.turns.engine import Engine


def replay(
    path: Path | str, engine: Engine | None = None, controls: Iterable[tuple[float, Control]] = ()
) -> Iterator[Event]:
    """The events of an audio file, with each control applied `t` seconds into it.

    Controls past the end apply at the end. Whatever is then still open is answered and committed.
    """
    engine = engine or Engine()
    due = deque((round(t * RATE), control) for t, control in sorted(controls, key=itemgetter(0)))
    position = 0
    for block in read_blocks(path):
        while due and due[0][0] < position + len(block):
            at, control = due.popleft()
            count = max(at - position, 0)
            yield from engine.feed(block[:count])
            yield from engine.control(control)
            block, position = block[count:], position + count
        yield from engine.feed(block)
        position += len(block)
    for _, control in due:
        yield from engine.control(control)
    yield from engine.finish()
