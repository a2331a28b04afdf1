"""Events as lines of text, for people and for programs."""

import json
from collections.abc import Mapping
from typing import Any

from edgeturn.users.profile import DEFAULT_USER

# What follows the time, the turn and the type of each event.
_DETAILS = {
    "wake": "{word}",
    "speech": "",
    "hold": "{text}waiting {wait:.2f} s more",
    "respond": "{text}{reason}, p = {probability:.2f}, speech {start:.2f} to {end:.2f} s",
    "restore": "the user went on after {interval:.2f} s",
    "commit": "{text}{by}",
    "cancel": "{reason}",
}


def readable(event: Mapping[str, Any]) -> str:
    """`event` is its JSON object. Quoting keeps control characters from the terminal."""
    text = json.dumps(event["text"], ensure_ascii=False) + "  " if event.get("text") else ""
    by = "" if (user := event.get("user", DEFAULT_USER)) == DEFAULT_USER else f"by {user}"
    details = _DETAILS[event["event_type"]].format_map({**event, "text": text, "by": by})
    return f"{event['t']:8.2f} s  turn {event['turn']}  {event['event_type']:8} {details}".rstrip()


def print_event(event: Mapping[str, Any], as_json: bool = False) -> None:
    print(json.dumps(event) if as_json else readable(event), flush=True)
