"""Stays connected to Home Assistant, and keeps what is known of the home current."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist import home
from edgeturn.integrations.assist.home import Device, Pipeline
from edgeturn.integrations.assist.server import AwayError, Server, TokenError
from edgeturn.integrations.assist.session import CommandError, Message, Session
from edgeturn.limits import Allowance, throttled_logger
from edgeturn.sentences.home_assistant import Names

RETRY_S = 2.0
REFUSED_RETRY_S = 900  # unless the token changes, as Home Assistant may ban those who keep trying
SETTLE_S = 1.0  # changes come in bursts
REFRESH_S = 300  # for those that no event tells of
_BURST, _REFRESHES_PER_S = 10, 1 / 30
_NOT_YET = "not connected yet"

log = throttled_logger(__name__)


@dataclass(frozen=True)
class Assist:
    """All that a request needs."""

    session: Session
    pipeline: Pipeline
    device: Device | None

    @property
    def device_id(self) -> str | None:
        return self.device.id if self.device else None


class AssistLink(threading.Thread):
    """`on_names` is called on this thread whenever they have changed, and may take its time."""

    def __init__(self, server: Server, name: str, on_names: Callable[[Names], None]) -> None:
        super().__init__(name="assist", daemon=True)
        self.assist: Assist | None = None
        self.problem: str | None = _NOT_YET
        self._server, self._name, self._on_names = server, name, on_names
        self._names: Names | None = None
        self._lacks: dict[str, str] = {}  # what it does without, and why
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        if assist := self.assist:
            assist.session.end("edgeturn is stopping")

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with Session.opened(self._server) as session:
                    self._follow(session)
            except EdgeturnError as error:
                self.assist = None
                self._complain(error)
                if isinstance(error, TokenError):
                    self._await_new_token()
            self._stopping.wait(RETRY_S)

    def _follow(self, session: Session) -> None:
        """Ends only by raising."""
        changed, allowance = threading.Event(), Allowance(_BURST, _REFRESHES_PER_S)
        for event_type in home.CHANGES:
            session.watch(event_type, partial(_note_change, changed))
        while True:
            changed.clear()
            self._refresh(session)
            changed.wait(REFRESH_S)
            while not session.problem:
                time.sleep(SETTLE_S)
                if allowance.take(time.monotonic()):
                    break

    def _refresh(self, session: Session) -> None:
        assist = Assist(session, home.find_pipeline(session), None)
        if area := self._server.settings.area:
            with self._or_without("an area"):
                home.place_device(session, self._name, area)
        self.assist = replace(assist, device=home.find_device(session, self._name))
        if self.problem:
            log.info("connected to Home Assistant at %s", self._server.url)
            self.problem = None
        with self._or_without("the home's names"):
            # Or the first request would wait while Home Assistant loads its sentences.
            session.call("conversation/prepare", language=assist.pipeline.language)
            if (names := home.fetch_names(session)) != self._names:
                self._on_names(names)
                self._names = names

    @contextmanager
    def _or_without(self, what: str) -> Iterator[None]:
        try:
            yield
            self._lacks.pop(what, None)
        except AwayError:
            raise
        except EdgeturnError as error:
            if self._lacks.get(what) != str(error):
                log.warning("Assist goes without %s: %s", what, error)
            self._lacks[what] = str(error)

    def _complain(self, error: EdgeturnError) -> None:
        """Once an outage, unless it turns out to need the user."""
        may_pass = type(error) in (AwayError, CommandError) and self.problem != _NOT_YET
        is_news = not self.problem or (str(error) != self.problem and not may_pass)
        if is_news and not self._stopping.is_set():
            log.warning("waiting for Home Assistant at %s: %s", self._server.url, error)
        self.problem = str(error)

    def _await_new_token(self) -> None:
        deadline = time.monotonic() + REFUSED_RETRY_S
        with suppress(EdgeturnError):  # the next try reports it
            refused = self._server.token()
            while self._server.token() == refused and time.monotonic() < deadline:
                time.sleep(RETRY_S)


def _note_change(changed: threading.Event, message: Message | None) -> None:
    """The session's end counts too."""
    if not message or "event" in message:
        changed.set()
