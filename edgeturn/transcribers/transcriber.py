"""Asks a server for a turn's text, without ever making the engine wait.

The engine asks at every pause, and the question goes stale if the user speaks on. Whisper servers
work on one request at a time, and don't stop when its sender hangs up. So a new request is held
back while a stale one is still expected to be answered: it would only have queued there, and here
it can still be withdrawn. A stale request that is overdue is dropped, and holds nothing back.
"""

import asyncio
import re
import statistics
import threading
import time
import unicodedata
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache

from edgeturn.audio import RATE, Samples
from edgeturn.audio.pcm import pcm_bytes
from edgeturn.causes import cause_of
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.transcribers.endpoint import Endpoint

MAX_IN_FLIGHT = 8
MAX_CHARACTERS = 200, 50  # for any turn, and for each second of it; more is a model in a loop
OVERDUE = 1.5  # times the usual round trip
FIRST_GUESS_S = 0.5  # at that round trip
_NO_SPEECH = re.compile(r"\[[^]]*\]|\([^)]*\)")  # as in Whisper's [BLANK_AUDIO] and (music)

log = throttled_logger(__name__)


class Transcriber:
    """Any number of engines on any threads may share one."""

    def __init__(self, endpoint: Endpoint, timeout_s: float, language: str | None = None) -> None:
        self.address = endpoint.address
        self._endpoint, self._timeout_s, self._language = endpoint, timeout_s, language
        self._loop = _network_loop()
        # Only that loop's thread touches the rest.
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._stale: dict[asyncio.Task[str], float] = {}  # with the time that each was sent
        self._round_trips_s: deque[float] = deque(maxlen=5)
        self._trouble: str | None = None

    def ask(self, samples: Samples, language: str | None = None) -> Future[str]:
        """The text, or an EdgeturnError, within the timeout. Cancel the future once it is stale."""
        deadline = time.monotonic() + self._timeout_s
        asking = self._ask(pcm_bytes(samples), language or self._language, deadline)
        return asyncio.run_coroutine_threadsafe(asking, self._loop)

    def languages(self) -> Future[list[str]]:
        """Those that the server says it knows. Only Wyoming can tell."""

        async def describe() -> list[str]:
            async with self._connection(time.monotonic() + self._timeout_s):
                return await self._endpoint.languages()

        return asyncio.run_coroutine_threadsafe(describe(), self._loop)

    async def _ask(self, pcm: bytes, language: str | None, deadline: float) -> str:
        if self._stale:
            await self._outwait_stale(deadline)
        sent_at = time.monotonic()
        request = asyncio.create_task(self._request(pcm, language, deadline))
        request.add_done_callback(self._note_outcome)
        try:
            await asyncio.wait([request])
        finally:
            if not request.done():  # the question was withdrawn, but the server has it
                self._stale[request] = sent_at
        return request.result()

    async def _outwait_stale(self, deadline: float) -> None:
        """But not for so long that a usual round trip would miss the deadline."""
        stale, longest_s = (
            dict(self._stale),
            OVERDUE * statistics.median(self._round_trips_s or [FIRST_GUESS_S]),
        )
        until = min(max(stale.values()) + longest_s, deadline - longest_s)
        await asyncio.wait(stale, timeout=max(until - time.monotonic(), 0))
        for request in stale:
            request.cancel()

    async def _request(self, pcm: bytes, language: str | None, deadline: float) -> str:
        async with self._connection(deadline):
            sent_at = time.monotonic()
            text = _checked(await self._endpoint.transcribe(pcm, language), len(pcm) / 2 / RATE)
            self._round_trips_s.append(time.monotonic() - sent_at)
        return text

    @asynccontextmanager
    async def _connection(self, deadline: float) -> AsyncIterator[None]:
        """Leave for one connection until `deadline`. Whatever fails in it is an EdgeturnError."""
        try:
            async with asyncio.timeout_at(deadline), self._slots:
                yield
        except (EdgeturnError, OSError) as error:
            cause = cause_of(error) or f"no answer within {self._timeout_s:g} s"
            raise EdgeturnError(f"{self.address}: {cause}") from None

    def _note_outcome(self, request: asyncio.Task[str]) -> None:
        self._stale.pop(request, None)
        if request.cancelled():
            return
        trouble = str(error) if (error := request.exception()) else None
        if trouble and trouble != self._trouble:
            log.warning("the transcriber failed, so turns keep the local text: %s", trouble)
        elif self._trouble and not trouble:
            log.info("the transcriber answers again: %s", self.address)
        self._trouble = trouble


def _checked(answer: object, audio_s: float) -> str:
    if not isinstance(answer, str):
        raise EdgeturnError("its answer holds no text")
    text = " ".join(answer.split())
    if len(text) > MAX_CHARACTERS[0] + MAX_CHARACTERS[1] * audio_s:
        raise EdgeturnError("its text is longer than anyone could have said")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise EdgeturnError("its text holds control characters")
    return text if _NO_SPEECH.sub("", text).strip() else ""


@cache
def _network_loop() -> asyncio.AbstractEventLoop:
    """One thread for all requests, and at most two more that look up names."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(2, "transcriber-dns"))
    threading.Thread(target=loop.run_forever, name="transcriber", daemon=True).start()
    return loop
