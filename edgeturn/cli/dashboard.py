"""What `edgeturn monitor` shows. Nothing from the broker is trusted: it is only ever plain text."""

import math
import time
from collections import deque
from contextlib import suppress
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from edgeturn.cli.printer import readable
from edgeturn.controls import parse_object
from edgeturn.decision.policy import LONGEST_WAIT_S
from edgeturn.errors import EdgeturnError
from edgeturn.service.topics import ONLINE, Topics

QUIETEST_DB = -70
STALE_READING_S = 1.0
_BAR_WIDTH = 32
_SHOWN_CHARACTERS = 120  # two rows
_ROWS_ABOVE_EVENTS = 14
_COLOURS = {
    **dict.fromkeys(["wake", "speech", "speaking", "listening"], "cyan"),
    **dict.fromkeys(["hold", "paused"], "yellow"),
    **dict.fromkeys(["respond", "restorable"], "green"),
    **{"restore": "magenta", "commit": "bold green", "cancel": "dim"},
}


class Dashboard:
    """`take` may be called on another thread than `view`."""

    def __init__(self, name: str) -> None:
        self._topics = Topics(name)
        self._online = False
        self._latest: dict[str, dict[str, Any]] = {}  # by topic
        self._read_at = -math.inf
        self._text: object = ""
        self._events: deque[Text] = deque(maxlen=100)

    def take(self, topic: str, payload: bytes | bytearray) -> None:
        """A malformed message is passed over."""
        if topic == self._topics.availability:
            self._online = payload == ONLINE.encode()
            return
        with suppress(EdgeturnError, KeyError, TypeError, ValueError, OverflowError):
            self._latest[topic] = message = parse_object(payload)
            if topic == self._topics.meter:
                self._read_at = time.monotonic()
            elif topic == self._topics.event:
                self._events.append(_plain(readable(message), _colour(message["event_type"])))
                self._text = message.get("text", self._text)

    def view(self, trouble: str | None, height: int) -> RenderableType:
        state = self._latest.get(self._topics.state, {})
        is_fresh = time.monotonic() - self._read_at < STALE_READING_S and not state.get("muted")
        reading = self._latest[self._topics.meter] if is_fresh and self._online else {}
        rows = {
            "state": _plain(trouble, "red") if trouble else self._phase(state),
            "level": _bar(reading.get("level_db"), QUIETEST_DB, 0, "{:.0f} dBFS", "cyan"),
            "done?": _bar(reading.get("probability"), 0, 1, "p = {:.2f}", "green"),
            "wait": _bar(reading.get("wait_s"), 0, LONGEST_WAIT_S, "{:.2f} s", "yellow"),
            "pace": _bar(state.get("pace"), 0, 3, "{:.2f} (1 is typical)", "blue"),
            "user": _plain(f"{state.get('user', '?')}, at patience {state.get('patience', '?')}"),
            "spoke": _plain(_speaker(state)),
            "text": _plain(_ending(str(self._text)), "bold"),
        }
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim", no_wrap=True)
        for row in rows.items():
            table.add_row(*row)
        events = list(self._events)[-max(height - _ROWS_ABOVE_EVENTS, 1) :]
        return Group(
            Panel(table, title=self._topics.base, title_align="left", height=len(rows) + 3),
            Panel(
                Text("\n", no_wrap=True, overflow="ellipsis").join(events),
                title="events",
                title_align="left",
                subtitle="Ctrl-C quits",
                subtitle_align="right",
            ),
        )

    def _phase(self, state: dict[str, Any]) -> Text:
        if not self._online:
            microphone = self._latest.get(self._topics.health, {}).get("microphone", "ok")
            cause = "" if microphone in ("ok", "muted") else f"; microphone: {microphone}"
            return _plain(f"offline{cause}"[:_SHOWN_CHARACTERS], "red")
        phase = "muted" if state.get("muted") else state.get("phase", "?")
        return _plain(phase, f"bold {_colour(phase)}")


def _speaker(state: dict[str, Any]) -> str:
    shown, enrolment = str(state.get("speaker", "?")), state.get("enrolment")
    if isinstance(enrolment, dict):
        progress = enrolment.get("result") or f"{enrolment.get('turns_left')} more turns to enrol"
        shown += f" ({enrolment.get('id')}: {progress})"
    return shown[: _SHOWN_CHARACTERS // 2]


def _ending(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else "…" + text[-_SHOWN_CHARACTERS:]


def _colour(name: object) -> str:
    return _COLOURS.get(str(name), "")


def _plain(value: object, style: str = "") -> Text:
    """`Text` reads no markup, but it would pass an escape code on to the terminal."""
    return Text("".join(each if each.isprintable() else "\ufffd" for each in str(value)), style)


def _bar(value: object, low: float, high: float, label: str, colour: str) -> Text:
    if not isinstance(value, int | float) or not abs(value) < 1000:  # also NaN
        return Text("─" * _BAR_WIDTH, "dim")
    filled = round(_BAR_WIDTH * (min(max(value, low), high) - low) / (high - low))
    rest = "─" * (_BAR_WIDTH - filled)
    return Text.assemble(("━" * filled, colour), (rest, "dim"), "  ", label.format(value))
