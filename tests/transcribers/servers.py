"""Speech-to-text servers on loopback that say what a test tells them to."""

import io
import json
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler

import numpy as np
import soundfile
from wyoming.asr import Transcript, TranscriptChunk
from wyoming.event import read_event, write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from edgeturn.audio import RATE

TEXT = "Words from the server."


@dataclass
class Request:
    samples: np.ndarray
    fields: dict
    headers: dict = field(default_factory=dict)
    path: str = ""


class _Server(socketserver.ThreadingTCPServer):
    """`answer` gives the text of a request, or else raw bytes to send. `gate` can hold it back."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, port=0, tls=None):
        super().__init__(("127.0.0.1", port), self.Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.uri = f"{self.scheme}{'s' * bool(tls)}://127.0.0.1:{self.port}"
        self.requests, self.answer, self.gate = [], lambda request: TEXT, threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def reply_to(self, request):
        self.requests.append(request)
        self.gate.wait()
        return self.answer(request)

    def finish_request(self, *arguments):
        with suppress(OSError):  # the client has hung up
            super().finish_request(*arguments)

    def server_close(self):
        self.gate.set()
        self.shutdown()
        super().server_close()


class WyomingServer(_Server):
    scheme = "tcp"

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            fields, audio = {}, b""
            while (event := read_event(self.rfile)) and event.type != "audio-stop":
                if event.type == "describe":
                    about = Attribution("", ""), True, None, None
                    model = AsrModel("model", *about, languages=["de", "fr"])
                    write_event(Info([AsrProgram("test", *about, [model])]).event(), self.wfile)
                elif event.type == "transcribe":
                    fields = {"model": event.data.get("name"), **event.data}
                elif event.type == "audio-chunk":
                    assert [event.data[key] for key in ("rate", "width", "channels")] == [
                        RATE,
                        2,
                        1,
                    ]
                    audio += event.payload
            if not event:
                return
            answer = self.server.reply_to(Request(np.frombuffer(audio, np.int16), fields))
            if isinstance(answer, bytes):
                self.wfile.write(answer)
            else:
                write_event(TranscriptChunk("Wor").event(), self.wfile)
                write_event(Transcript(answer).event(), self.wfile)


class OpenAiServer(_Server):
    scheme = "http"

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            parts = {
                part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
                for part in message_from_bytes(head + body).get_payload()
            }
            samples, rate = soundfile.read(io.BytesIO(parts.pop("file")), dtype="int16")
            assert rate == RATE
            fields = {name: value.decode() for name, value in parts.items()}
            answer = self.server.reply_to(Request(samples, fields, dict(self.headers), self.path))
            is_raw = isinstance(answer, bytes)
            self.wfile.write(answer if is_raw else http(200, json.dumps({"text": answer})))


def http(status, body="", header="Server: test"):
    head = f"HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {len(body.encode())}"
    return f"{head}\r\n\r\n{body}".encode()
