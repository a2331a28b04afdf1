"""The delay that the Wyoming server adds to live streams, with Moonshine.

Each of 16 clients speaks recorded turn after turn in real time, with no rest between them, in the
10 ms chunks that Home Assistant sends. Clients and server share two cores. The delay lasts from the
moment that the audio at the `respond`'s `t` was spoken to the transcript's arrival.
"""

import asyncio
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient

from benchmarks.markdown import table
from benchmarks.workload import Workload, memory_mb
from edgeturn.audio import RATE, Samples
from examples.rig import ServiceProcess

CHUNK = RATE // 100
TAIL_S = 10.0  # of room tone, so that the server has to end each turn itself


def tables(workload: Workload) -> Iterator[str]:
    streams, count = workload.size((16, 128), (2, 2))
    turns = [recording.samples(TAIL_S) for recording in workload.sample(count)]

    async def speak(uri: str, stream: int) -> list[float | None]:
        await asyncio.sleep(random.Random(stream).uniform(0, 2))
        return [await _delay_s(uri, turn, f"stream-{stream}") for turn in turns[stream::streams]]

    async def speak_together(uri: str) -> list[list[float | None]]:
        return await asyncio.gather(*(speak(uri, stream) for stream in range(streams)))

    with TemporaryDirectory() as folder, serving(Path(folder)) as (server, uri):
        results = [delay for stream in asyncio.run(speak_together(uri)) for delay in stream]
        peak_mb = memory_mb(server.pid)
    delays_ms = [1000 * delay for delay in results if delay is not None]
    median, p95 = np.percentile(delays_ms or [np.nan], [50, 95])
    cells = [f"{len(delays_ms)}/{count}", f"{peak_mb:.0f} MB", f"{median:.0f} ms"]
    header = ["Streams", "Answered", "Peak RSS", "Median delay", "Delay at p95"]
    row = [str(streams), *cells, f"{p95:.0f} ms"]
    yield table("The Wyoming server on two cores", header, [row])


@contextmanager
def serving(folder: Path, prelude: str = "") -> Iterator[tuple[ServiceProcess, str]]:
    """A server with its state in `folder`, and its URI."""
    options = ["--uri", "tcp://127.0.0.1:0", "--recognizer", "moonshine"]
    options += ["--state-dir", str(folder / "state")]
    server = ServiceProcess(folder, options, {}, prelude, subcommand="wyoming")
    try:
        server.await_log("listening on")
        yield server, server.lines_with("listening on")[0].split()[-1]
    finally:
        server.stop()


def upload(uri: str, audio: Samples, satellite: str) -> str:
    """The transcript of a recording that is sent at once."""

    async def send() -> str:
        async with AsyncClient.from_uri(uri) as client:
            await client.write_event(Transcribe(context={"satellite": satellite}).event())
            for start in range(0, len(audio), 1024):
                await _send(client, audio[start : start + 1024])
            await client.write_event(AudioStop().event())
            return (await _transcript(client)).text

    return asyncio.run(send())


async def _delay_s(uri: str, audio: Samples, satellite: str) -> float | None:
    """None if the server heard no words, or never ended the turn."""
    async with AsyncClient.from_uri(uri) as client:
        await client.write_event(Transcribe(context={"satellite": satellite}).event())
        await client.write_event(AudioStart(RATE, 2, 1).event())
        started_at = time.monotonic()
        answer = asyncio.create_task(_transcript(client))
        for end in range(CHUNK, len(audio), CHUNK):
            await asyncio.wait([answer], timeout=started_at + end / RATE - time.monotonic())
            if answer.done():
                transcript = answer.result()
                if not (transcript.text and transcript.context):
                    return None
                return time.monotonic() - started_at - transcript.context["t"]
            await _send(client, audio[end - CHUNK : end])
        answer.cancel()
        return None


async def _send(client: AsyncClient, samples: Samples) -> None:
    await client.write_event(AudioChunk(RATE, 2, 1, samples.tobytes()).event())


async def _transcript(client: AsyncClient) -> Transcript:
    event = await client.read_event()
    if not (event and Transcript.is_type(event.type)):
        raise RuntimeError(f"the server answered {event}")
    return Transcript.from_event(event)
