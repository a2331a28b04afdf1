"""The delay that the Wyoming server adds to live streams: python -m benchmarks.wyoming"""

import argparse
import asyncio
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient

from edgeturn.audio import RATE, Samples
from edgeturn.audio.files import read_audio
from edgeturn.evaluation.recordings import load_manifest, room_tone

CHUNK = RATE // 100  # as Home Assistant sends it
TAIL_S = 10.0  # of room tone, so that the server has to end each turn itself


@dataclass(frozen=True)
class Delays:
    """From the moment that the audio at the `respond`'s `t` was spoken, to the transcript."""

    turns: int
    unanswered: int
    p50_ms: float
    p95_ms: float
    max_ms: float


def load_turns(data: Path, count: int) -> list[Samples]:
    recordings = random.Random(0).sample(load_manifest(data / "turns" / "test.jsonl"), count)
    return [read_audio(recording.audio) for recording in recordings]


def added_delays(turns: Sequence[Samples], streams: int = 16, recognizer: str = "auto") -> Delays:
    """Each stream speaks turn after turn in real time, with no rest between them."""
    audio = [np.concatenate([turn, room_tone(turn, TAIL_S)]) for turn in turns]

    async def speak(uri: str, stream: int) -> list[float | None]:
        await asyncio.sleep(random.Random(stream).uniform(0, 2) if stream else 0)
        return [await _delay_s(uri, turn, f"stream-{stream}") for turn in audio[stream::streams]]

    async def speak_together(uri: str) -> list[list[float | None]]:
        return await asyncio.gather(*(speak(uri, stream) for stream in range(streams)))

    with _server(recognizer) as uri:
        results = [delay for stream in asyncio.run(speak_together(uri)) for delay in stream]
    delays_ms = [delay * 1000 for delay in results if delay is not None]
    percentiles = np.percentile(delays_ms or [np.nan], [50, 95, 100])
    return Delays(len(turns), results.count(None), *percentiles.tolist())


def recording_time_s(audio: Samples, recognizer: str = "auto") -> float:
    """From the first byte of a recording that is sent at once, to its transcript."""

    async def upload(uri: str) -> float:
        async with AsyncClient.from_uri(uri) as client:
            started_at = time.monotonic()
            for start in range(0, len(audio), 1024):
                await _send(client, audio[start : start + 1024])
            await client.write_event(AudioStop().event())
            await _transcript(client)
            return time.monotonic() - started_at

    with _server(recognizer) as uri:
        return asyncio.run(upload(uri))


@contextmanager
def _server(recognizer: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as state_dir:
        command = [sys.executable, "-m", "edgeturn", "wyoming", "--uri", "tcp://127.0.0.1:0"]
        command += ["--recognizer", recognizer, "--state-dir", state_dir]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                line = ""
                for line in server.stderr or ():
                    if "listening on" in line:
                        break
                else:
                    raise SystemExit(line)
                yield line.split()[-1]
            finally:
                server.terminate()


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, metavar="DIR", help="holds turns/test.jsonl")
    source.add_argument("--recording", type=Path, metavar="FILE", help="time this, sent at once")
    parser.add_argument("--streams", type=int, default=16)
    parser.add_argument("--turns", type=int, default=160)
    parser.add_argument("--recognizer", default="auto")
    args = parser.parse_args()
    if args.recording:
        audio = read_audio(args.recording)
        print(
            f"{len(audio) / RATE:.1f} s of audio: {recording_time_s(audio, args.recognizer):.2f} s"
        )
    else:
        delays = added_delays(load_turns(args.data, args.turns), args.streams, args.recognizer)
        print(
            f"{args.streams} streams, {delays.turns} turns, {delays.unanswered} unanswered; added "
            f"ms: p50 {delays.p50_ms:.0f}, p95 {delays.p95_ms:.0f}, max {delays.max_ms:.0f}"
        )


if __name__ == "__main__":
    main()
