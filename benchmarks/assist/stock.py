"""Streams audio to Home Assistant's own pipeline, as its satellites do after their wake word."""

import json
import time
from typing import Any

from edgeturn.audio import RATE, Samples
from edgeturn.integrations.assist.server import Server

CHUNK = RATE // 100


def stream(server: Server, samples: Samples, began_at: float | None, **fields: Any) -> float | None:
    """Returns where in the audio it ended the command, if it did.

    The audio keeps to the clock from `began_at` on, or else is sent at once.
    """
    with server.websocket() as connection:
        run = {"id": 1, "type": "assist_pipeline/run", "start_stage": "stt"}
        connection.send(json.dumps({**run, "input": {"sample_rate": RATE}, **fields}))
        connection.recv()
        runner = json.loads(connection.recv())["event"]["data"]["runner_data"]
        handler = bytes([runner["stt_binary_handler_id"]])
        events: dict[str, Any] = {}

        def receive(timeout_s: float) -> None:
            event = json.loads(connection.recv(timeout_s))["event"]
            events[event["type"]] = event["data"]

        for end in range(CHUNK, len(samples), CHUNK):
            try:
                while True:
                    receive(max(began_at + end / RATE - time.monotonic(), 0) if began_at else 0)
            except TimeoutError:
                if "stt-vad-end" in events or "run-end" in events:
                    break
                connection.send(handler + samples[end - CHUNK : end].tobytes())
        else:
            connection.send(handler)
        while "run-end" not in events:
            receive(60)
    return events["stt-vad-end"]["timestamp"] / 1000 if "stt-vad-end" in events else None
