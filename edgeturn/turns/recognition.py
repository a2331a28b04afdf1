"""The text of one utterance, from a recognizer that may fail and a transcriber that may be late.

Neither ever raises from here, so the engine's clock and the order of events don't notice.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from edgeturn.audio import HOP, Samples
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.recognizers.base import Prefix, PrefixedStream, Stream, Transcript
from edgeturn.turns.models import Models, Sentences

Result = TypeVar("Result")

log = throttled_logger(__name__)


@dataclass
class Recognizers:
    """What the utterances of one engine share."""

    models: Models
    timeout_s: float  # the transcriber's
    live: bool  # audio comes in real time, so the transcriber is polled and never waited for
    recognizer_failures: int = 0
    transcriber_failures: int = 0

    def recognise(self, samples: Samples) -> Transcript:
        """A piece of audio on its own, on the device."""
        recognition = Recognition(self, sentences=None)
        recognition.feed(samples)
        return recognition.local_transcript()


class Recognition:
    def __init__(
        self, shared: Recognizers, sentences: Sentences | None, prefix: Prefix | None = None
    ) -> None:
        self._shared, self._sentences, self._prefix = shared, sentences, prefix
        self._pieces: list[Samples] = []
        self._peeked: Transcript | None = None  # None once more was fed
        self._request: Future[str] | None = None
        self._deadline_s = 0.0
        self._stream: Stream | None = None  # None after a failure
        self._open_stream()

    @property
    def audio(self) -> Samples:
        """All that was fed, joined."""
        if len(self._pieces) != 1:
            self._pieces = [np.concatenate([np.empty(0, np.int16), *self._pieces])]
        return self._pieces[0]

    def feed(self, samples: Samples) -> None:
        self._pieces.append(samples)
        self._peeked = None
        self._withdraw_request()
        if stream := self._stream:
            self._guarded(lambda: stream.feed(samples))

    def start_over(self, samples: Samples) -> None:
        """With these in place of all that was fed."""
        if not np.array_equal(samples[:HOP], self.audio[:HOP]):  # the prefix ran into another start
            self._prefix = None
        self._pieces = []
        self._open_stream()
        self.feed(samples)

    def peek(self) -> Transcript | None:
        """The device's own reading so far. None if it gives no text, or has failed."""
        if self._stream and self._shared.models.recognizer.gives_text:
            self._peeked = self._guarded(self._stream.peek)
        return self._peeked

    def local_transcript(self) -> Transcript:
        finished = self._guarded(self._stream.finish) if self._stream else None
        return finished or self._peeked or Transcript()

    def request_text(self, t: float) -> None:
        """Asks the transcriber, unless it has been asked about this very audio."""
        transcriber = self._shared.models.transcriber
        if transcriber and not self._request:
            self._deadline_s = t + self._shared.timeout_s
            try:
                self._request = transcriber.ask(self.audio)
            except Exception as error:
                self._request = Future()
                self._request.set_exception(error)

    def awaits_text(self, t: float) -> bool:
        """Whether the transcriber's answer is still to come, and not overdue."""
        self.request_text(t)
        pending = self._request is not None and not self._request.done()
        return pending and self._shared.live and t < self._deadline_s

    def transcript(self) -> Transcript:
        """The transcriber's text if it is there, and else the device's own."""
        if not (text := self._remote_text()):
            return self.local_transcript()
        remote = (
            self._sentences.annotated(Transcript(text)) if self._sentences else Transcript(text)
        )
        sure_locally = self._peeked and self._peeked.match and not remote.match
        return self.local_transcript() if sure_locally else remote

    def _open_stream(self) -> None:
        recognizer, sentences = self._shared.models.recognizer, self._sentences
        self._stream = self._guarded(
            lambda: sentences.stream(recognizer) if sentences else recognizer.stream()
        )
        if self._prefix and isinstance(self._stream, PrefixedStream):
            self._stream.follow(self._prefix)

    def _remote_text(self) -> str:
        if not self._request:
            return ""
        try:
            return self._request.result(0 if self._shared.live else self._shared.timeout_s).strip()
        except Exception:  # the transcriber logs its own trouble
            self._shared.transcriber_failures += 1
            self._withdraw_request()
            return ""

    def _withdraw_request(self) -> None:
        if self._request:
            self._request.cancel()
            self._request = None

    def _guarded(self, call: Callable[[], Result]) -> Result | None:
        try:
            return call()
        except Exception as error:
            # Only our own errors are known to hold none of the user's words.
            cause = error if isinstance(error, EdgeturnError) else type(error).__name__
            log.warning("the recognizer failed, so a turn is decided by voice alone: %s", cause)
            self._shared.recognizer_failures += 1
            self._stream = None
            return None
