"""A server with OpenAI's transcription API, such as whisper.cpp, Speaches or a cloud service.

HTTP is spoken straight to the host, so no proxy is used and no redirect can carry the key away.
"""

import asyncio
import io
import json
import re
import secrets
import wave
from urllib.parse import SplitResult, quote

import h11

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError
from edgeturn.tls import client_context
from edgeturn.transcribers.endpoint import MAX_ANSWER_BYTES, connect

DEFAULT_MODEL = "whisper-1"
_REMEDIES = {
    **dict.fromkeys([301, 302, 303, 307, 308], "a redirect, which is not followed"),
    **dict.fromkeys([400, 404, 405, 422], "check the URI's path and transcriber.model"),
    **dict.fromkeys([401, 403], "check transcriber.key_file"),
    429: "too many requests",
}


class OpenAiEndpoint:
    def __init__(self, uri: SplitResult, model: str | None, key: str | None) -> None:
        self.address = f"{uri.scheme}://{uri.netloc}"
        self._tls = client_context() if uri.scheme == "https" else None
        self._host, self._port = str(uri.hostname), uri.port or (443 if self._tls else 80)
        self._target, self._model = _target(uri), model or DEFAULT_MODEL
        self._headers = {"Host": uri.netloc.encode("idna").decode(), "User-Agent": "edgeturn"}
        if key and (key := key.strip()):
            if not (key.isascii() and key.isprintable()):
                raise EdgeturnError("the transcriber's key must be printable ASCII")
            self._headers["Authorization"] = f"Bearer {key}"

    async def transcribe(self, pcm: bytes, language: str | None) -> object:
        fields = {"model": self._model, "response_format": "json"}
        if language:
            fields["language"] = re.split("[-_]", language)[0].lower()  # the API takes no region
        answer = await self._post(*_form(fields, _wav(pcm)))
        try:
            return json.loads(answer)["text"]
        except (KeyError, TypeError, ValueError, RecursionError):
            raise EdgeturnError("its answer is not JSON with a text") from None

    async def languages(self) -> list[str]:
        return []

    async def _post(self, content_type: str, body: bytes) -> bytes:
        http = h11.Connection(h11.CLIENT)
        headers = {**self._headers, "Content-Type": content_type, "Content-Length": str(len(body))}
        request = h11.Request(method="POST", target=self._target, headers=list(headers.items()))
        async with connect(self._host, self._port, self._tls) as (reader, writer):
            # With no wait for the upload, as a server may refuse before it has read it all.
            for part in request, h11.Data(body), h11.EndOfMessage():
                writer.write(http.send(part) or b"")
            try:
                return await _read_body(http, reader)
            except h11.RemoteProtocolError:
                raise EdgeturnError("it sent no whole HTTP answer") from None


async def _read_body(http: h11.Connection, reader: asyncio.StreamReader) -> bytes:
    """An error's own words are not read: they may quote the key."""
    body = bytearray()
    while not isinstance(event := http.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            http.receive_data(await reader.read(MAX_ANSWER_BYTES))
        elif isinstance(event, h11.Data):
            body += event.data
        elif isinstance(event, h11.Response) and (status := event.status_code) != 200:
            raise EdgeturnError(f"HTTP {status}: {_REMEDIES.get(status, 'see its own log')}")
    return bytes(body)


def _target(uri: SplitResult) -> str:
    """A bare host and a base URL lead to the API's usual path. Any other path is taken as it is."""
    base = uri.path.rstrip("/") or "/v1"
    path = f"{base}/audio/transcriptions" if base.endswith("/v1") else base
    return quote(f"{path}?{uri.query}" if uri.query else path, safe="/?&=%:+,;@")


def _wav(pcm: bytes) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()


def _form(fields: dict[str, str], wav: bytes) -> tuple[str, bytes]:
    """The content type and the body of a multipart form."""
    boundary = secrets.token_hex(16)
    opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
    text = "".join(f'{opening}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
    text += f'{opening}"file"; filename="turn.wav"\r\nContent-Type: audio/wav\r\n\r\n'
    body = text.encode() + wav + f"\r\n--{boundary}--\r\n".encode()
    return f"multipart/form-data; boundary={boundary}", body
