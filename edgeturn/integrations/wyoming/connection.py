"""A client's connection to the Wyoming server: its messages, and the limits on them."""

import asyncio
import re
import reprlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace

from wyoming.asr import Transcript
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import Info
from wyoming.ping import Ping, Pong

from edgeturn.audio.channels import ChannelPicker
from edgeturn.config import Config
from edgeturn.controls import PATIENCE_RANGE, parse_user
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.wyoming.run import Backlog, PcmFormat, transcribe
from edgeturn.limits import throttled_logger
from edgeturn.schema import build
from edgeturn.turns.engine import Engine

MAX_HEADER_BYTES = 64 << 10
MAX_PART_BYTES = 2 << 20  # of a message's data, and of its payload
LINGER_S = 1.0
PATIENCE_FACTORS = {"aggressive": 0.7, "relaxed": 1.5}  # by `vad_sensitivity`
_LANGUAGE = re.compile(r"[a-z]{2,3}([-_][A-Za-z0-9]{2,8})?")

log = throttled_logger(__name__)


class BoundedReader(asyncio.StreamReader):
    """The library reads as many bytes as a message's header claims."""

    def __init__(self) -> None:
        super().__init__(limit=MAX_HEADER_BYTES)

    async def readexactly(self, n: int) -> bytes:
        if n > MAX_PART_BYTES:
            raise EdgeturnError(f"a message is larger than {MAX_PART_BYTES} bytes")
        return await super().readexactly(n)


@dataclass(frozen=True)
class Request:
    """What a client's `transcribe` asks for."""

    config: Config
    satellite: str
    language: str | None = None


@dataclass(frozen=True)
class Shared:
    """What all connections have in common."""

    config: Config
    describe: Callable[[], Awaitable[Info]]
    make_engine: Callable[[Request], Engine]
    idle_s: float


@dataclass(frozen=True)
class Run:
    backlog: Backlog
    answer: asyncio.Task[None]


class Connection:
    def __init__(
        self, shared: Shared, reader: BoundedReader, writer: asyncio.StreamWriter, satellite: str
    ) -> None:
        self._shared, self._reader, self._writer = shared, reader, writer
        self._satellite = satellite  # unless a request names another
        self._request = Request(shared.config, satellite)
        self._run: Run | None = None

    async def serve(self) -> None:
        """Until the client leaves or is refused."""
        try:
            while event := await self._read():
                await self._handle(event)
        except EdgeturnError as error:
            await self.refuse(str(error))
        except (OSError, asyncio.IncompleteReadError):
            pass  # it has gone
        finally:
            self._drop_run()

    async def refuse(self, cause: str) -> None:
        log.warning("refused %s: %s", self._satellite, cause)
        self._drop_run()
        with suppress(OSError):
            async with asyncio.timeout(LINGER_S):
                await self._send(Error(cause, "refused").event())
                self._writer.write_eof()
                # Closing with input unread would reset the connection, and lose the error.
                while await self._reader.read(MAX_HEADER_BYTES):
                    pass

    async def _read(self) -> Event | None:
        try:
            async with asyncio.timeout(self._shared.idle_s):
                event = await async_read_event(self._reader)
        except TimeoutError:
            raise EdgeturnError(f"no message for {self._shared.idle_s:g} s") from None
        except (AttributeError, KeyError, TypeError, RecursionError):  # JSON of another shape
            event = None
        if event is None and self._reader.at_eof():
            return None
        if event is None or not isinstance(event.data, dict):
            raise EdgeturnError(
                f"not a Wyoming message with a header of at most {MAX_HEADER_BYTES} bytes"
            )
        return event

    async def _handle(self, event: Event) -> None:
        """As the protocol asks, unknown messages are dropped."""
        match event.type:
            case "describe":
                await self._send((await self._shared.describe()).event())
            case "ping":
                await self._send(Pong(Ping.from_event(event).text).event())
            case "transcribe":
                self._drop_run()
                self._request = self._requested(event)
            case "audio-start":
                self._drop_run()
            case "audio-chunk":
                await self._hear(event)
            case "audio-stop":
                await self._stop()

    def _requested(self, event: Event) -> Request:
        context, config = event.data.get("context"), self._shared.config
        named = context.get("satellite") if isinstance(context, dict) else None
        satellite = self._satellite if named is None else parse_user(named, "satellite")
        factor = PATIENCE_FACTORS.get(str(event.data.get("vad_sensitivity")), 1)
        least, most = PATIENCE_RANGE
        turns = replace(
            config.turns, patience=min(max(config.turns.patience * factor, least), most)
        )
        language = _LANGUAGE.fullmatch(str(event.data.get("language")))
        return Request(replace(config, turns=turns), satellite, language[0] if language else None)

    async def _hear(self, chunk: Event) -> None:
        stated = {field.name: chunk.data.get(field.name) for field in fields(PcmFormat)}
        if not self._run:
            backlog = Backlog(build(PcmFormat, stated, "audio-chunk"))
            picker = ChannelPicker(reference=self._shared.config.reference.own_channel)
            picker.check(backlog.pcm.channels)
            self._run = Run(backlog, asyncio.create_task(self._answer(backlog)))
        elif stated != vars(self._run.backlog.pcm):
            raise EdgeturnError(f"the audio changed its format to {reprlib.repr(stated)}")
        await self._run.backlog.put(chunk.payload or b"")

    async def _stop(self) -> None:
        if self._run:
            self._run.backlog.stop()
            await self._run.answer
            self._run = None
        else:
            await self._send(Transcript("").event())

    async def _answer(self, backlog: Backlog) -> None:
        request = self._request
        try:
            engine = self._shared.make_engine(request)
            timeout_s = request.config.turns.listen_timeout_s
            answer = (await transcribe(backlog, engine, timeout_s)).event()
        except Exception as error:  # it must neither hang this client nor stop the others
            log.exception("failed to hear %s", request.satellite)
            answer = Error(f"edgeturn failed: {type(error).__name__}", "failed").event()
        backlog.stop()
        with suppress(OSError):
            await self._send(answer)

    async def _send(self, event: Event) -> None:
        async with asyncio.timeout(self._shared.idle_s):
            await async_write_event(event, self._writer)

    def _drop_run(self) -> None:
        if self._run:
            self._run.answer.cancel()
            self._run = None
