"""What a protocol for speech-to-text has to provide."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ssl import SSLContext
from typing import Protocol

from edgeturn.errors import EdgeturnError

MAX_ANSWER_BYTES = 1 << 20


class Endpoint(Protocol):
    """Each call has a connection of its own. It raises OSError or EdgeturnError."""

    address: str  # fit for a log

    async def transcribe(self, pcm: bytes, language: str | None) -> object:
        """What the server gave as the text of 16 kHz mono audio, unchecked."""

    async def languages(self) -> list[str]:
        """Those that the server says it knows; none if the protocol cannot ask."""


class BoundedReader(asyncio.StreamReader):
    """Refuses a server that sends without end."""

    _received = 0

    def feed_data(self, data: bytes) -> None:  # type: ignore[override]
        self._received += len(data)
        if self._received > MAX_ANSWER_BYTES:
            self.set_exception(EdgeturnError(f"its answer is over {MAX_ANSWER_BYTES >> 20} MiB"))
        else:
            super().feed_data(data)


@asynccontextmanager
async def connect(
    host: str, port: int, tls: SSLContext | None = None
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    loop, reader = asyncio.get_running_loop(), BoundedReader(MAX_ANSWER_BYTES)
    transport, protocol = await loop.create_connection(
        lambda: asyncio.StreamReaderProtocol(reader), host, port, ssl=tls
    )
    try:
        yield reader, asyncio.StreamWriter(transport, protocol, reader, loop)
    finally:
        transport.abort()  # `close` would wait for a server that has stopped reading
