"""Cuts a finished recording into inter-pausal units, and ties its events to them."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from edgeturn.audio import RATE
from edgeturn.evaluation.recordings import find_speech
from edgeturn.hearing.chain import Networks
from edgeturn.hearing.segmenter import Span
from edgeturn.maptask.dialogue import EVENTS, Summary, Unit, read_channels

_EDGE_S = 0.15  # the engine may put a unit's end a little later than the gate alone does

Logged = dict[str, Any]


def summarise(dialogue: Path, networks: Networks) -> Summary:
    user = np.ascontiguousarray(read_channels(dialogue)[:, 0])
    duration_s, events = len(user) / RATE, _events_by_type(dialogue / EVENTS)
    responses = events["response"]
    ends_s = {event["number"]: event["t"] for event in events["response_end"]}
    spans = find_speech(user, networks) if len(user) else ()
    return Summary(
        duration_s,
        tuple(_unit(span, events["pause"], responses) for span in spans),
        tuple((each["t"], ends_s.get(each["number"], duration_s)) for each in responses),
        any(event["shown"] for event in events["live_view"]),
    )


def _unit(span: Span, pauses: list[Logged], responses: list[Logged]) -> Unit:
    def following(events: list[Logged]) -> Logged:
        within = (each for each in reversed(events) if span[0] < each["end"] <= span[1] + _EDGE_S)
        return next(within, {})

    prompt = next((each for each in reversed(responses) if each["t"] < span[0]), {})
    text, response_s = following(pauses).get("text", ""), following(responses).get("t")
    return Unit(*span, text, prompt.get("text"), prompt.get("act"), response_s)


def _events_by_type(path: Path) -> dict[str, list[Logged]]:
    events = defaultdict(list)
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # a power cut may leave half a line
            event = json.loads(line)
            events[event["event_type"]].append(event)
    return events
