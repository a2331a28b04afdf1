"""A Wyoming speech-to-text server that ends each turn itself."""

import asyncio
import logging
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.wyoming_client import BoundedReader, Client, Shared
from edgeturn.recognizers.base import Recognizer
from edgeturn.service import systemd
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.users.store import ProfileStore

Address = tuple[str, int]

CREDITS = {
    "moonshine": Attribution("Moonshine AI", "https://github.com/moonshine-ai/moonshine"),
    "vosk": Attribution("Alpha Cephei", "https://alphacephei.com/vosk/"),
}

log = logging.getLogger(__name__)


class Server:
    def __init__(
        self, config: Config, addresses: list[Address], max_connections: int, idle_s: float
    ) -> None:
        if config.recognizer.name == "none":
            raise EdgeturnError("a Wyoming server sends text, so its recognizer cannot be none")
        # A client takes one transcript, so nothing can be restored. It may send a recording of
        # several turns, so the engine goes on listening after the first.
        config = replace(config, turns=replace(config.turns, restore=False, mode="always"))
        self._models = Models.load(config)
        self._profiles = ProfileStore(config.state_dir)
        info = _describe(self._models.recognizer, config.recognizer.language)
        self._shared = Shared(config, info, self._make_engine, idle_s)
        self._addresses = addresses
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
        listeners = [await self._listen(*address) for address in self._addresses]
        with systemd.serving():
            await self._do_chores(stopping)
            systemd.notify("STOPPING=1")
            for listener in listeners:
                listener.close()

    async def _do_chores(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await asyncio.to_thread(self._profiles.flush_if_due)
            systemd.notify(f"WATCHDOG=1\nSTATUS={self._connections} connections")
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), min(1, (systemd.watchdog_s() or 3) / 3))

    async def _listen(self, host: str, port: int) -> asyncio.Server:
        try:
            listener = await asyncio.get_running_loop().create_server(self._protocol, host, port)
        except (OSError, UnicodeError) as error:
            raise EdgeturnError(f"cannot listen on {host}, port {port}: {error}") from None
        for socket in listener.sockets:
            host, port = socket.getsockname()[:2]
            log.info("listening on tcp://%s:%d", f"[{host}]" if ":" in host else host, port)
        return listener

    def _protocol(self) -> asyncio.Protocol:
        reader = BoundedReader()
        return asyncio.StreamReaderProtocol(reader, lambda _, writer: self._attend(reader, writer))

    async def _attend(self, reader: BoundedReader, writer: asyncio.StreamWriter) -> None:
        client = Client(self._shared, reader, writer, self._satellite(writer))
        try:
            if self._connections >= self._max_connections:
                await client.refuse(f"there are already {self._max_connections} connections")
                return
            self._connections += 1
            try:
                await client.serve()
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

    def _make_engine(self, config: Config, satellite: str) -> Engine:
        return Engine(config, self._models, self._profiles, satellite)


def _describe(recognizer: Recognizer, language: str | None) -> Info:
    if not (language := recognizer.language or language):
        raise EdgeturnError("set recognizer.language, since clients choose a server by it")
    credit = CREDITS[recognizer.name]
    model = AsrModel(
        name=recognizer.name,
        attribution=credit,
        installed=True,
        description=None,
        version=None,
        languages=[language],
    )
    program = AsrProgram(
        name="edgeturn",
        attribution=credit,
        installed=True,
        description="Speech-to-text that knows when the speaker is done",
        version=version("edgeturn"),
        models=[model],
        requires_external_vad=False,
    )
    return Info(asr=[program])
