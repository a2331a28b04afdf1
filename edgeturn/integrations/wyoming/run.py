"""One Wyoming run: a client's audio in, one transcript out.

A live stream is answered when its turn ends. A recording must be heard to its end instead, since
its sender reads one transcript and would lose the words after an early `respond`.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from wyoming.asr import Transcript

from edgeturn.audio.channels import tracks
from edgeturn.audio.convert import RATES, Converter
from edgeturn.audio.pcm import SampleFormat
from edgeturn.controls import Listen
from edgeturn.errors import EdgeturnError
from edgeturn.events import Cancel, Commit, Event, Wake
from edgeturn.integrations.wyoming.pace import Pace
from edgeturn.schema import between
from edgeturn.turns.engine import Engine

MAX_AUDIO_S = 7200
MAX_BACKLOG_BYTES = 2 << 20  # beyond it the client is made to wait
PIECE_S = (0.02, 0.5)  # the least and the most that the engine is given at once
STALL_S = 10.0  # a recording that rests for so long after a turn is taken to be over


@dataclass(frozen=True)
class PcmFormat:
    rate: Annotated[int, between(RATES[0], RATES[-1])]
    width: Annotated[int, between(1, 4)]
    channels: Annotated[int, between(1, 32)]

    def size(self, seconds: float) -> int:
        return int(seconds * self.rate) * self.frame_size

    @property
    def frame_size(self) -> int:
        return self.width * self.channels

    def decode(self, data: bytes) -> NDArray[np.float32]:
        return SampleFormat.as_in_wav(self.width).decode(data, self.channels)


class Backlog:
    """Audio that has arrived and that the engine has yet to hear."""

    def __init__(self, pcm: PcmFormat) -> None:
        self.pcm = pcm
        self.pace = Pace()
        self.stopped = self.stalled = False
        self._data = bytearray()
        self._has_piece, self._has_room = asyncio.Event(), asyncio.Event()
        self._received_s = 0.0

    async def put(self, data: bytes) -> None:
        if self.stalled:
            raise EdgeturnError(
                f"the audio stalled for {STALL_S:g} s, so its transcript is partial"
            )
        if self.stopped:
            return
        chunk_s = len(data) / self.pcm.size(1)
        self._received_s += chunk_s
        if self._received_s > MAX_AUDIO_S:
            raise EdgeturnError(f"the audio is longer than {MAX_AUDIO_S} s")
        self.pace.note(time.monotonic(), chunk_s)
        self._data += data
        if len(self._data) >= self.pcm.size(PIECE_S[0]):
            self._has_piece.set()
        while len(self._data) > MAX_BACKLOG_BYTES and not self.stopped:
            self.pace = Pace()  # it would be the engine's, and not the client's
            self._has_room.clear()
            await self._has_room.wait()

    def stop(self) -> None:
        """No more is taken in."""
        self.stopped = True
        self._has_piece.set()
        self._has_room.set()

    async def take(self, timeout_s: float | None) -> bytes:
        """The next whole frames, or none at the end of the audio or after `timeout_s`."""
        try:
            async with asyncio.timeout(timeout_s):
                await self._has_piece.wait()
        except TimeoutError:
            self.stalled = True
            return b""
        whole = len(self._data) // self.pcm.frame_size * self.pcm.frame_size
        piece = bytes(self._data[: min(whole, self.pcm.size(PIECE_S[1]))])
        del self._data[: len(piece)]
        if len(self._data) < self.pcm.size(PIECE_S[0]) and not self.stopped:
            self._has_piece.clear()
        self._has_room.set()
        return piece


async def transcribe(backlog: Backlog, engine: Engine, timeout_s: float) -> Transcript:
    """Its text is empty if nobody speaks for `timeout_s`. The engine runs on other threads."""
    converter = Converter(backlog.pcm.rate, engine.reference_channel)

    def hear(piece: bytes) -> list[Event]:
        events = engine.feed(*tracks(converter.convert(backlog.pcm.decode(piece), not piece)))
        return events if piece else events + engine.finish()

    engine.control(Listen(timeout=timeout_s))
    endings: list[Event] = []  # a live stream is answered at the first of them
    has_woken = False
    while True:
        piece = await backlog.take(STALL_S if endings else None)
        events = await asyncio.to_thread(hear, piece)
        for event in events:
            if isinstance(event, Wake) and not has_woken:  # what came before was not meant for it
                endings, has_woken = [], True
            elif _ends_the_wait(event, timeout_s):
                endings.append(event)
        if not piece:
            return _transcript(endings, engine)
        if endings and backlog.pace.is_live and not backlog.stopped:
            return _transcript(endings[:1], engine)


def _transcript(endings: list[Event], engine: Engine) -> Transcript:
    turns = [event for event in endings if isinstance(event, Commit)]
    satellite = engine.status.user
    context = {"satellite": satellite, "t": turns[-1].t if turns else engine.t}
    if turns and turns[-1].user != satellite:
        context["user"] = turns[-1].user
    return Transcript(text=" ".join(turn.text for turn in turns if turn.text), context=context)


def _ends_the_wait(event: Event, timeout_s: float) -> bool:
    """Noise or other talk doesn't, unless it has lasted past the timeout."""
    if isinstance(event, Cancel):
        return event.reason not in ("noise", "other_voice") or event.t >= timeout_s
    return isinstance(event, Commit)
