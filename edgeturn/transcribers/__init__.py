"""The user's own speech-to-text server, which gives a turn's text in place of the local one."""

from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

from edgeturn.config import TranscriberSettings
from edgeturn.credentials import read_secret
from edgeturn.errors import EdgeturnError

if TYPE_CHECKING:
    from edgeturn.transcribers.transcriber import Transcriber

CREDENTIAL = "transcriber-key"


def load_transcriber(settings: TranscriberSettings, language: str | None = None) -> "Transcriber":
    """Refuses bad settings, but makes no connection. `language` is a code such as "en"."""
    # Imported here, so that a device without a transcriber pays for none of this.
    from edgeturn.transcribers.transcriber import Transcriber

    uri = _parse(settings.uri or "")
    if uri.scheme == "tcp":
        from edgeturn.transcribers.wyoming import WyomingEndpoint

        return Transcriber(WyomingEndpoint(uri, settings.model), settings.timeout_s, language)
    from edgeturn.transcribers.openai import OpenAiEndpoint

    key = read_secret(settings.key_file, CREDENTIAL, "key")
    return Transcriber(OpenAiEndpoint(uri, settings.model, key), settings.timeout_s, language)


def _parse(text: str) -> SplitResult:
    """No error repeats the text, which may hold a secret."""
    with suppress(ValueError):
        uri = urlsplit(text.strip())
        if "@" in uri.netloc:
            raise EdgeturnError("the transcriber's URI takes no login; set transcriber.key_file")
        has_port = uri.port if uri.scheme == "tcp" else uri.port != 0
        is_plain = uri.hostname and uri.hostname.encode("idna") and " " not in uri.netloc
        if uri.scheme in ("tcp", "http", "https") and has_port and is_plain:
            return uri
    raise EdgeturnError(
        "the transcriber must be tcp://HOST:PORT for Wyoming, or http(s)://HOST[:PORT][/PATH]"
    )
