"""Draws one recording with all that the engine made of it, to show why each decision fell."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from edgeturn.audio import FRAME_S, RATE
from edgeturn.audio.channels import tracks
from edgeturn.audio.convert import FULL_SCALE
from edgeturn.audio.frontend import F0, Frontend
from edgeturn.decision.bundle import Bundle
from edgeturn.decision.policy import Verdict
from edgeturn.errors import EdgeturnError
from edgeturn.evaluation.canvas import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    PURPLE,
    RED,
    picture,
    printable,
)
from edgeturn.evaluation.recordings import find_speech, read_short
from edgeturn.events import Cancel, Event, Respond
from edgeturn.hearing.segmenter import Span

_STRIP_S = 12.0  # a longer recording wraps, as a line of text does
_WIDTH_IN = 12.0
_STRIP_CHARACTERS, _MARGIN_CHARACTERS = 144, 19  # labels may run on into the right margin
_SOUND_IN, _PITCH_IN, _PAUSE_LANE_IN, _EVENT_LANE_IN = 0.9, 0.8, 0.55, 0.25
_EVENT_COLOURS = {
    "wake": PURPLE,
    "speech": BLUE,
    "hold": AMBER,
    "respond": GREEN,
    "restore": RED,
    "commit": INK,
    "cancel": GREY,
}


@dataclass(frozen=True)
class _Pause:
    start_s: float
    verdict: Verdict
    silent_until_s: float

    @property
    def deadline_s(self) -> float:
        return self.start_s + self.verdict.wait_s


class Timeline:
    def __init__(self, recording: Path, reference_channel: int | None = None) -> None:
        if recording.exists() and not recording.is_file():
            raise EdgeturnError(f"{recording}: only a plain file can be drawn")
        both = read_short(recording, reference_channel)
        samples = tracks(both)[0]
        self._title, self._length_s = recording.name, len(samples) / RATE
        self._sound = (samples - samples.mean()) / FULL_SCALE
        self._f0 = Frontend(spectrum=False).process(samples)[:, F0]
        self._speech = find_speech(both, Bundle.load().hearing_networks(), shortest_pause_s=0)
        self._events: list[Event] = []
        self._pauses: list[_Pause] = []

    def add_event(self, event: Event) -> None:
        self._events.append(event)

    def add_pause(self, start_s: float, verdict: Verdict) -> None:
        """A pause is judged again after a restore, and then it is the later verdict that counts."""
        self._pauses = [pause for pause in self._pauses if pause.start_s != start_s]
        self._pauses.append(_Pause(start_s, verdict, self._next_speech_s(start_s)))

    def draw(self, path: Path) -> None:
        marks_s = [
            *(pause.deadline_s for pause in self._pauses),
            *(each.t for each in self._events),
        ]
        end_s = max([self._length_s, *marks_s]) + FRAME_S
        edges_s = np.linspace(0, end_s, math.ceil(end_s / _STRIP_S) + 1)
        strips = [_Strip(shown, self._pauses, self._events) for shown in pairwise(edges_s)]
        heights_in = [height_in for strip in strips for height_in in strip.heights_in]
        with picture(path, _WIDTH_IN, sum(heights_in) + 0.5 * len(strips) + 0.7) as figure:
            figure.set_layout_engine("constrained", rect=(0, 0, 0.895, 1), hspace=0)
            figure.suptitle(printable(self._title), x=0.01, ha="left", weight="bold")
            figure.legend(handles=_legend(), loc="outside lower center", ncols=5)
            rows = figure.subplots(len(heights_in), height_ratios=heights_in)
            for strip, own_rows in zip(strips, rows.reshape(len(strips), -1), strict=True):
                self._draw_strip(strip, own_rows)
            figure.align_ylabels()

    def _next_speech_s(self, t: float) -> float:
        return next((start_s for start_s, _ in self._speech if start_s > t), math.inf)

    def _draw_strip(self, strip: "_Strip", rows: Sequence[Axes]) -> None:
        self._draw_sound(rows[0], strip.shown)
        self._draw_pitch(rows[1])
        strip.draw_pauses(rows[2])
        strip.draw_events(rows[3])
        for axes in rows:
            axes.set_xlim(*strip.shown)
            for start_s, end_s in self._speech:
                axes.axvspan(start_s, end_s, color=BLUE, alpha=0.08, lw=0, zorder=0)
            if axes is not rows[-1]:
                axes.set_xticks([])
                axes.spines["bottom"].set_visible(False)
        rows[-1].xaxis.set_major_formatter("{x:g} s")

    def _draw_sound(self, axes: Axes, shown: Span) -> None:
        sound = self._sound[round(shown[0] * RATE) : round(shown[1] * RATE)]
        starts = np.arange(0, len(sound), len(sound) // 1500 + 1)
        low, high = np.minimum.reduceat(sound, starts), np.maximum.reduceat(sound, starts)
        axes.fill_between(shown[0] + starts / RATE, low, high, color=BLUE, lw=0.4)
        peak = max(np.abs(self._sound).max(), 1e-3)
        axes.set(ylabel="Sound", yticks=[], ylim=(-peak, peak))

    def _draw_pitch(self, axes: Axes) -> None:
        times_s = np.arange(len(self._f0)) * FRAME_S
        spoken = np.searchsorted(np.ravel(self._speech), times_s) % 2 == 1
        voiced = spoken & (self._f0 > 0)
        axes.plot(times_s[voiced], self._f0[voiced], ".", c=PURPLE, ms=2.5)
        f0 = self._f0[voiced] if voiced.any() else np.array([100, 250])
        low, high = np.percentile(f0, [2, 98]).clip(np.median(f0) / 1.8, np.median(f0) * 1.8)
        axes.set(ylabel="Pitch, Hz", ylim=(low * 0.9, high * 1.1))
        axes.locator_params("y", nbins=3)


class _Strip:
    """The pauses and events of one stretch, each in the first lane where its label has room."""

    def __init__(self, shown: Span, pauses: Sequence[_Pause], events: Sequence[Event]) -> None:
        self.shown = start_s, end_s = shown
        self._character_s = (end_s - start_s) / _STRIP_CHARACTERS
        self._pauses = [
            each for each in pauses if each.deadline_s > start_s and each.start_s < end_s
        ]
        self._events = [each for each in events if start_s <= each.t < end_s]
        self._pause_lanes = _lanes(
            (
                each.start_s,
                max(self._label_end_s(each.start_s, self._caption(each)), each.deadline_s),
            )
            for each in self._pauses
        )
        self._event_lanes = _lanes(
            (each.t, self._label_end_s(each.t, self._name(each))) for each in self._events
        )
        self._pause_depth = max([0, *self._pause_lanes]) + 1
        self._event_depth = max([1, *self._event_lanes]) + 1

    @property
    def heights_in(self) -> list[float]:
        pauses_in = _PAUSE_LANE_IN * self._pause_depth
        return [_SOUND_IN, _PITCH_IN, pauses_in, _EVENT_LANE_IN * self._event_depth]

    def draw_pauses(self, axes: Axes) -> None:
        axes.set(ylabel="Pauses", yticks=[], ylim=(self._pause_depth, 0))
        for pause, lane in zip(self._pauses, self._pause_lanes, strict=True):
            start_s, deadline_s, y = pause.start_s, pause.deadline_s, lane + 0.8
            colour = GREEN if pause.silent_until_s >= deadline_s else AMBER
            colour = GREY if pause.verdict.noise else colour
            silence_s = min(pause.silent_until_s, deadline_s) - start_s
            axes.barh(y, pause.verdict.wait_s, 0.18, start_s, color=colour, alpha=0.25)
            axes.barh(y, silence_s, 0.18, start_s, color=colour)
            axes.plot([deadline_s] * 2, [y - 0.12, y + 0.12], c=INK, lw=1.6)
            axes.text(start_s, y - 0.14, self._caption(pause), size=9, va="bottom", in_layout=False)

    def draw_events(self, axes: Axes) -> None:
        axes.set(ylabel="Events", yticks=[], ylim=(self._event_depth - 0.5, -0.5))
        for event, lane in zip(self._events, self._event_lanes, strict=True):
            colour = _EVENT_COLOURS[event.event_type]
            axes.plot(event.t, lane, "o", c=colour, ms=6, clip_on=False)
            axes.text(
                event.t, lane, self._name(event), c=colour, size=9, va="center", in_layout=False
            )

    def _caption(self, pause: _Pause) -> str:
        verdict = pause.verdict
        if pause.start_s < self.shown[0]:
            return ""
        if verdict.noise:
            return "noise"
        words = _last_words(verdict.text, min(self._room(pause.start_s), 24))
        return f"{words}\np {verdict.probability:.2f}, wait {verdict.wait_s:.2f} s"

    def _name(self, event: Event) -> str:
        name = f"  {event.event_type} "
        if isinstance(event, Respond):
            return name + _last_words(event.text, min(self._room(event.t) - len(name), 50))
        return f"{name}({event.reason})" if isinstance(event, Cancel) else name

    def _room(self, t: float) -> int:
        """For how many characters."""
        return int((self.shown[1] - t) / self._character_s) + _MARGIN_CHARACTERS

    def _label_end_s(self, t: float, label: str) -> float:
        return t + (max(map(len, label.split("\n"))) + 1) * self._character_s


def _lanes(spans: Iterable[Span]) -> list[int]:
    lanes: list[int] = []
    ends_s: dict[int, float] = {}
    for start_s, end_s in spans:
        lanes.append(next((lane for lane in ends_s if ends_s[lane] < start_s), len(ends_s)))
        ends_s[lanes[-1]] = end_s
    return lanes


def _last_words(text: str, characters: int) -> str:
    if len(text) > characters - 2:
        text = "…" + text[2 - characters :].split(" ", 1)[-1]
    return f"“{text}”" if text else ""


def _legend() -> list[Patch | Line2D]:
    return [
        Patch(color=BLUE, alpha=0.15, lw=0, label="speech"),
        Line2D([], [], c=INK, marker="|", ms=11, mew=1.6, lw=0, label="deadline"),
        Patch(color=GREEN, label="silent up to the deadline"),
        Patch(color=AMBER, label="the silence ended first"),
        Patch(alpha=0, label="p: probability that the turn is over"),
    ]
