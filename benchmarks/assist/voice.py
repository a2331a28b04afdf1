"""A Wyoming server that gives Home Assistant speech synthesis and recognition.

It speaks with Piper. It recognises with the satellite's own recognizer and sentences, once Home
Assistant has ended the command, so that the two differ only in when they take a turn to be over.
"""

import asyncio
import socket
import threading

import numpy as np
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info, TtsProgram, TtsVoice

from edgeturn.recognizers.base import Recognizer
from edgeturn.turns.models import Sentences
from models.training.voices import VOICE_RATE, piper

VOICE = "en_US-ljspeech-medium"


class Voice:
    def __init__(self, recognizer: Recognizer) -> None:
        self.sentences: Sentences | None = None
        self._recognizer = recognizer
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._socket.getsockname()[1]
        _speech("Ready.")  # loads the voice
        threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True).start()

    async def _serve(self) -> None:
        await (await asyncio.start_server(self._answer, sock=self._socket)).serve_forever()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        audio = b""
        while event := await async_read_event(reader):
            audio += event.payload or b""
            for answer in self._answers(event, audio):
                await async_write_event(answer, writer)
        writer.close()

    def _answers(self, event: Event, audio: bytes) -> list[Event]:
        if event.type == "describe":
            return [_info().event()]
        if event.type == "synthesize":
            chunk = AudioChunk(VOICE_RATE, 2, 1, _speech(event.data["text"]))
            return [AudioStart(VOICE_RATE, 2, 1).event(), chunk.event(), AudioStop().event()]
        if event.type == "audio-stop" and self.sentences:
            stream = self.sentences.stream(self._recognizer)
            stream.feed(np.frombuffer(audio, np.int16))
            return [Transcript(stream.finish().text).event()]
        return [Transcript("").event()] if event.type == "audio-stop" else []


def _speech(text: str) -> bytes:
    (sound,) = piper([text], VOICE, 1.0, np.random.default_rng(0))
    return (sound * 20_000).astype(np.int16).tobytes()


def _info() -> Info:
    def about(name: str) -> tuple[str, Attribution, bool, str, None]:
        return name, Attribution(name, ""), True, name, None

    return Info(
        asr=[AsrProgram(*about("moonshine"), [AsrModel(*about("tiny"), ["en"])])],
        tts=[TtsProgram(*about("piper"), [TtsVoice(*about(VOICE), ["en"])])],
    )
