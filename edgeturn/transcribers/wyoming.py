"""A Wyoming server, such as Home Assistant's Whisper or speech-to-phrase."""

from asyncio import IncompleteReadError
from urllib.parse import SplitResult

from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.info import Describe, Info

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError
from edgeturn.transcribers.endpoint import connect

_FORMAT = RATE, 2, 1
_CHUNK_BYTES = 2 * RATE
_WRONG_SHAPE = AttributeError, KeyError, TypeError, ValueError, RecursionError, IncompleteReadError


class WyomingEndpoint:
    def __init__(self, uri: SplitResult, model: str | None) -> None:
        self.address = f"tcp://{uri.netloc}"
        self._host, self._port, self._model = str(uri.hostname), uri.port or 0, model

    async def transcribe(self, pcm: bytes, language: str | None) -> object:
        starts = range(0, len(pcm), _CHUNK_BYTES)
        chunks = [AudioChunk(*_FORMAT, pcm[at : at + _CHUNK_BYTES]) for at in starts]
        request = [Transcribe(self._model, language), AudioStart(*_FORMAT), *chunks, AudioStop()]
        return (await self._exchange(request, "transcript")).data.get("text")

    async def languages(self) -> list[str]:
        answer = await self._exchange([Describe()], "info")
        try:
            models = [model for program in Info.from_event(answer).asr for model in program.models]
            return sorted({str(language) for model in models for language in model.languages})
        except _WRONG_SHAPE:
            raise EdgeturnError("its description is not Wyoming's") from None

    async def _exchange(self, request: list[Eventable], awaited: str) -> Event:
        """Other messages, such as a streaming server's partial texts, are passed over."""
        async with connect(self._host, self._port) as (reader, writer):
            for message in request:
                await async_write_event(message.event(), writer)
            try:
                while event := await async_read_event(reader):
                    if event.type == "error":
                        raise EdgeturnError("it reported an error; see its own log")
                    if event.type == awaited:
                        return Event(awaited, dict(event.data))
            except _WRONG_SHAPE:
                pass
            raise EdgeturnError(f"it sent no Wyoming {awaited}")
