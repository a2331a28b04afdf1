"""Checks that the user's own recognizer answers, and soon enough."""

import time
from collections.abc import Iterator

from edgeturn.config import TranscriberSettings
from edgeturn.doctor.finding import Finding
from edgeturn.doctor.sample import spoken_sample
from edgeturn.errors import EdgeturnError
from edgeturn.transcribers import load_transcriber

NOTICEABLE_S = 1.0
_SUBJECT = "transcriber"


def check_transcriber(settings: TranscriberSettings) -> Iterator[Finding]:
    """It is sent a synthetic English request, and nothing from the microphone."""
    if not settings.uri:
        return
    try:
        transcriber = load_transcriber(settings)
        began = time.monotonic()
        text = transcriber.ask(spoken_sample()).result()
    except EdgeturnError as error:
        remedy = "start the server, or check --transcriber and the [transcriber] settings"
        yield Finding("FAIL", _SUBJECT, str(error), remedy)
        return
    took_s = time.monotonic() - began
    heard = f'heard "{text}"' if text else "heard no words in an English sample"
    report = f"{transcriber.address} {heard} in {1000 * took_s:.0f} ms"
    if not text:
        yield Finding("note", _SUBJECT, report, "that is fine if it knows only some sentences")
    elif took_s > NOTICEABLE_S:
        yield Finding("note", _SUBJECT, report, "users will wait for it; a smaller model is faster")
    else:
        yield Finding("ok", _SUBJECT, report)
