"""Carries one session over a WebSocket.

The socket is read at once and the engine works behind it, in a thread. So whatever has reached the
server is heard and recorded, even if the tab closes while the engine is behind.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from edgeturn.controls import MAX_MESSAGE_BYTES
from edgeturn.errors import EdgeturnError
from edgeturn.maptask.folder import describe
from edgeturn.maptask.messages import Start, parse_message
from edgeturn.maptask.session import Session
from edgeturn.maptask.study import Study

MAX_TALKS = 4
IDLE_S = 30

_BACKLOG = 6000  # messages, or a minute or two
_BATCH = 10
_DATA = (WSMsgType.TEXT, WSMsgType.BINARY)


class Talks:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._open: set[_Talk] = set()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False, timeout=2)
        await socket.prepare(request)
        talk = _Talk(socket, self._study)
        try:
            if len(self._open) >= MAX_TALKS:
                raise EdgeturnError(f"{MAX_TALKS} tabs are talking already; stop one of them")
            self._open.add(talk)
            await talk.run()
        except EdgeturnError as error:
            await talk.send([{"type": "error", "message": str(error)}])
        except OSError as error:
            await talk.send([{"type": "error", "message": describe(error)}])
        finally:
            self._open.discard(talk)
        await socket.close()
        return socket

    async def hang_up(self, _: web.Application) -> None:
        for talk in self._open:
            talk.stop_reading()


class _Talk:
    def __init__(self, socket: web.WebSocketResponse, study: Study) -> None:
        self._socket, self._study = socket, study
        self._inbox: asyncio.Queue[bytes | str] = asyncio.Queue(_BACKLOG)
        self._news = asyncio.Event()
        self._reader: asyncio.Task[None]

    async def run(self) -> None:
        self._reader = asyncio.create_task(self._read())
        self._reader.add_done_callback(lambda _: self._news.set())
        try:
            if first := await self._next(1):
                if not isinstance(start := parse_message(first[0]), Start):
                    raise EdgeturnError("the first message must be start")
                await self._converse(await asyncio.to_thread(self._study.open, start))
        finally:
            self.stop_reading()
            await asyncio.wait([self._reader])

    def stop_reading(self) -> None:
        self._reader.cancel()

    async def send(self, messages: Iterable[dict[str, Any]]) -> None:
        """A page that has gone, or has stopped reading, is no reason to stop hearing."""
        with suppress(ConnectionError):
            try:
                async with asyncio.timeout(IDLE_S):
                    for message in messages:
                        await self._socket.send_json(message)
            except TimeoutError:
                await self._socket.close(drain=False)

    async def _converse(self, session: Session) -> None:
        recorder = session.recorder
        try:
            dialogue = recorder.path.name if recorder else None
            await self.send([{"type": "started", "limit_s": session.limit_s, "dialogue": dialogue}])
            while not session.ending and (payloads := await self._next(_BATCH)):
                await self.send(await asyncio.to_thread(session.take, payloads))
            await self.send([{"type": "closing"}])
            await asyncio.to_thread(session.finish)
        finally:
            if recorder:
                await asyncio.to_thread(self._study.folder.keep, recorder)
        await self.send([{"type": "ended", "reason": session.ending}])

    async def _read(self) -> None:
        with suppress(TimeoutError):
            while (got := await self._socket.receive(IDLE_S)).type in _DATA:
                await self._inbox.put(got.data)
                self._news.set()

    async def _next(self, most: int) -> list[bytes | str]:
        """Empty once the page is gone and all that it sent has been taken."""
        while self._inbox.empty() and not self._reader.done():
            self._news.clear()
            await self._news.wait()
        return [self._inbox.get_nowait() for _ in range(min(most, self._inbox.qsize()))]
