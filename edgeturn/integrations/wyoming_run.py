"""One Wyoming run: a client's audio in, one transcript out.

A live stream is answered when its turn ends. A recording must be heard to its end instead, since
its sender reads one transcript and would lose the words after an early `respond`. The protocol
does not say which of the two is coming, so a recording is known by arriving faster than real time.
"""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from wyoming.asr import Transcript

from edgeturn.audio.convert import RATES, Converter
from edgeturn.controls import Listen
from edgeturn.errors import EdgeturnError
from edgeturn.events import Cancel, Commit, Event
from edgeturn.schema import between
from edgeturn.turns.engine import Engine

MAX_AUDIO_S = 7200
MAX_BACKLOG_BYTES = 2 << 20  # beyond it the client is made to wait
PIECE_S = (0.02, 0.5)  # the least and the most that the engine is given at once
LEAD_STEP_S = 0.5  # a recording gains this much on the clock at least once in SETTLE_S
SETTLE_S = 1.0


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
        """As in WAV, samples are little-endian, and signed unless they are single bytes."""
        padded = np.zeros((len(data) // self.width, 4), np.uint8)
        padded[:, 4 - self.width :] = np.frombuffer(data, np.uint8).reshape(-1, self.width)
        if self.width == 1:
            padded[:, 3] ^= 0x80
        return (padded.view("<i4").reshape(-1, self.channels) / 2**31).astype(np.float32)


class Backlog:
    """Audio that has arrived and that the engine has yet to hear."""

    def __init__(self, pcm: PcmFormat) -> None:
        self.pcm = pcm
        self.stopped = False
        self._data = bytearray()
        self._has_piece, self._has_room = asyncio.Event(), asyncio.Event()
        self._started_at = time.monotonic()
        self._received_s = self._lead_s = 0.0
        self._hurried_until = -math.inf

    @property
    def is_recording(self) -> bool:
        return self.stopped or time.monotonic() < self._hurried_until

    async def put(self, data: bytes) -> None:
        if self.stopped:
            return
        self._received_s += len(data) / self.pcm.size(1)
        if self._received_s > MAX_AUDIO_S:
            raise EdgeturnError(f"the audio is longer than {MAX_AUDIO_S} s")
        self._data += data
        if len(self._data) >= self.pcm.size(PIECE_S[0]):
            self._has_piece.set()
        lead_s = self._received_s - (time.monotonic() - self._started_at)
        if lead_s > self._lead_s + LEAD_STEP_S:
            self._lead_s, self._hurried_until = lead_s, time.monotonic() + SETTLE_S
        while len(self._data) > MAX_BACKLOG_BYTES and not self.stopped:
            self._hurried_until = math.inf
            self._has_room.clear()
            await self._has_room.wait()
            self._hurried_until = time.monotonic() + SETTLE_S

    def stop(self) -> None:
        """No more is taken in."""
        self.stopped = True
        self._has_piece.set()
        self._has_room.set()

    async def take(self, timeout_s: float | None) -> bytes:
        """The next whole frames, or none at the end of the audio or after `timeout_s`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._has_piece.wait()
        whole = len(self._data) // self.pcm.frame_size * self.pcm.frame_size
        piece = bytes(self._data[: min(whole, self.pcm.size(PIECE_S[1]))])
        del self._data[: len(piece)]
        if len(self._data) < self.pcm.size(PIECE_S[0]) and not self.stopped:
            self._has_piece.clear()
        self._has_room.set()
        return piece


async def transcribe(backlog: Backlog, engine: Engine, timeout_s: float) -> Transcript:
    """Its text is empty if nobody speaks for `timeout_s`. The engine runs on other threads."""
    converter = Converter(backlog.pcm.rate)

    def hear(piece: bytes) -> list[Event]:
        events = engine.feed(converter.convert(backlog.pcm.decode(piece), last=not piece))
        return events if piece else events + engine.finish()

    engine.control(Listen(timeout=timeout_s))
    turns: list[Commit] = []
    answerable = False
    while True:
        piece = await backlog.take(SETTLE_S if answerable else None)
        events = await asyncio.to_thread(hear, piece)
        turns += (event for event in events if isinstance(event, Commit))
        ended = any(_ends_the_wait(event, timeout_s) for event in events)
        answerable |= ended
        if not piece:
            break
        if answerable and not backlog.is_recording and (ended or engine.status.phase == "idle"):
            break
    return Transcript(
        text=" ".join(turn.text for turn in turns if turn.text),
        context={"satellite": engine.status.user, "t": turns[-1].t if turns else engine.t},
    )


def _ends_the_wait(event: Event, timeout_s: float) -> bool:
    """Noise doesn't, unless it has lasted past the timeout."""
    if isinstance(event, Cancel):
        return event.reason != "noise" or event.t >= timeout_s
    return isinstance(event, Commit)
