"""Listens for clients, and gives each of their runs an engine."""

import asyncio
import errno
import logging
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from edgeturn.audio import Samples
from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.wyoming.connection import BoundedReader, Connection, Request, Shared
from edgeturn.integrations.wyoming.description import Description
from edgeturn.languages import language_code
from edgeturn.service import systemd
from edgeturn.transcribers import load_transcriber
from edgeturn.transcribers.transcriber import Transcriber
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.turns.speakers import Speakers
from edgeturn.users.store import ProfileStore

Address = tuple[str, int]

_MOST_SATELLITES = 64  # whose voices are kept in memory
_LASTING_ERRORS = errno.EADDRINUSE, errno.EACCES

log = logging.getLogger(__name__)


class Server:
    def __init__(
        self, config: Config, addresses: list[Address], max_connections: int, idle_s: float
    ) -> None:
        # A client takes one transcript, so nothing can be restored. It may send a recording of
        # several turns, so the engine goes on listening after the first.
        config = replace(config, turns=replace(config.turns, restore=False)).always_listening()
        self._transcriber = load_transcriber(config.transcriber) if config.transcriber.uri else None
        self._models = Models.load(config, transcriber=self._transcriber)
        self._language = self._models.recognizer.language or language_code(
            config.recognizer.language
        )
        description = Description(self._models.recognizer, self._transcriber, self._language)
        self._profiles = ProfileStore(config.state_dir)
        speakers = partial(Speakers, config, self._models, self._profiles)
        self._speakers_at = lru_cache(_MOST_SATELLITES)(speakers)
        self._shared = Shared(config, description.info, self._make_engine, idle_s)
        self._addresses = addresses
        self._listeners: list[asyncio.Server] = []
        self._max_connections = max_connections
        self._connections = 0

    def run(self) -> None:
        """Serves until SIGTERM or SIGINT, then saves the profiles."""
        with self._profiles:
            asyncio.run(self._serve())

    async def _serve(self) -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()
        # With a thread for each stream, none queues behind another's decoding.
        loop.set_default_executor(ThreadPoolExecutor(self._max_connections + 1))
        for number in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(number, stopping.set)
        late = await self._listen(self._addresses)
        for host, _ in late:
            log.warning("%s is not an address of this machine yet; waiting for it", host)
        with systemd.serving():
            while not stopping.is_set():
                await self._do_chores(late)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), min(1, (systemd.watchdog_s() or 3) / 3))
                late = await self._listen(late)
            systemd.notify("STOPPING=1")
            for listener in self._listeners:
                listener.close()

    async def _do_chores(self, late: list[Address]) -> None:
        await asyncio.to_thread(self._profiles.flush_if_due)
        waits = "".join(f", waiting for the address {host}" for host, _ in late)
        systemd.notify(f"WATCHDOG=1\nSTATUS={self._connections} connections{waits}")

    async def _listen(self, addresses: list[Address]) -> list[Address]:
        """Returns those that the machine lacks so far, as it may while its network comes up."""
        loop, late = asyncio.get_running_loop(), []
        for host, port in addresses:
            try:
                listener = await loop.create_server(self._protocol, host, port)
            except (OSError, UnicodeError) as error:
                if isinstance(error, UnicodeError) or error.errno in _LASTING_ERRORS:
                    raise EdgeturnError(f"cannot listen on {host}, port {port}: {error}") from None
                late.append((host, port))
                continue
            self._listeners.append(listener)
            for socket in listener.sockets:
                host, port = socket.getsockname()[:2]
                log.info("listening on tcp://%s:%d", f"[{host}]" if ":" in host else host, port)
        return late

    def _protocol(self) -> asyncio.Protocol:
        reader = BoundedReader()
        return asyncio.StreamReaderProtocol(reader, lambda _, writer: self._attend(reader, writer))

    async def _attend(self, reader: BoundedReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(self._shared, reader, writer, self._satellite(writer))
        try:
            if self._connections >= self._max_connections:
                await connection.refuse(f"there are already {self._max_connections} connections")
                return
            self._connections += 1
            try:
                await connection.serve()
            finally:
                self._connections -= 1
        except asyncio.CancelledError:
            pass  # the server is stopping, which asyncio would log as a fault
        finally:
            writer.close()

    def _satellite(self, writer: asyncio.StreamWriter) -> str:
        """Home Assistant connects on its satellites' behalf, so only a port can tell them apart."""
        if len(self._addresses) > 1:
            return f"port-{writer.get_extra_info('sockname')[1]}"
        host = writer.get_extra_info("peername", ["unknown"])[0]
        return f"client-{host.partition('%')[0].rstrip(':')}"

    def _make_engine(self, request: Request) -> Engine:
        models = self._models
        if self._transcriber:
            language = self._language or request.language
            models = replace(models, transcriber=_InLanguage(self._transcriber, language))
        speakers = self._speakers_at(request.satellite)
        return Engine(request.config, models, user=request.satellite, speakers=speakers)


@dataclass(frozen=True)
class _InLanguage:
    """The shared transcriber, as one run asks it."""

    transcriber: Transcriber
    language: str | None

    def ask(self, samples: Samples) -> Future[str]:
        return self.transcriber.ask(samples, self.language)
