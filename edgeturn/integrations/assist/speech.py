"""Has Home Assistant speak a text, in the voice of its voice assistant."""

import re
import threading
import wave
from collections.abc import Iterator

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist import tones
from edgeturn.integrations.assist.home import Pipeline
from edgeturn.integrations.assist.server import Server, understood
from edgeturn.limits import throttled_logger
from edgeturn.service.sound import Sound

MAX_SPEECH_S = 300
_PIECE = RATE // 10
# Home Assistant converts it, so the device needs no decoder.
_FORMAT = {"format": "wav", "sample_rate": RATE, "sample_channels": 1, "sample_bytes": 2}

log = throttled_logger(__name__)


def spoken(server: Server, pipeline: Pipeline, text: str) -> Sound:
    """Returns at once. If the speech fails, the sound ends in the tone for trouble."""
    sound = Sound()

    def fill() -> None:
        try:
            for piece in synthesise(server, pipeline, text):
                if sound.is_over:
                    break
                sound.extend(piece)
        except EdgeturnError as error:
            log.warning("Home Assistant's text-to-speech failed: %s", error)
            sound.has_failed = True
            sound.extend(tones.TROUBLE)
        finally:
            sound.finish()

    threading.Thread(target=fill, name="assist-speech", daemon=True).start()
    return sound


def synthesise(server: Server, pipeline: Pipeline, text: str) -> Iterator[bytes]:
    options = {f"preferred_{key}": value for key, value in _FORMAT.items()}
    if pipeline.tts_voice:
        options["voice"] = pipeline.tts_voice
    request = {"engine_id": pipeline.tts_engine, "language": pipeline.tts_language}
    answer = server.post("/api/tts_get_url", {**request, "message": text, "options": options})
    with understood():
        # Its `url` may name another host.
        if not re.fullmatch(r"/api/tts_proxy/[\w.-]+", path := answer["path"], re.ASCII):
            raise ValueError
    try:
        with server.download(path) as response, wave.open(response) as wav:
            if wav.getparams()[:3] != (1, 2, RATE):
                raise wave.Error
            while wav.tell() < MAX_SPEECH_S * RATE and (piece := wav.readframes(_PIECE)):
                yield piece[: len(piece) // 2 * 2]
    except (wave.Error, RuntimeError):  # the latter for a chunk that is longer than the file
        raise EdgeturnError("it sent no 16 kHz mono WAV") from None
