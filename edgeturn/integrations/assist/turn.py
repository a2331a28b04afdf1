"""What the satellite has learned of the turn under way, from its events."""

from dataclasses import dataclass
from typing import Any

from edgeturn.languages import split_words

Event = dict[str, Any]

_BROKE_OFF = "limit", "muted", "device", "shutdown"


@dataclass
class Turn:
    is_invited: bool = False
    interrupts: bool = False  # a reply, or the wait for one
    spoken_over: str = ""  # the reply during which its latest speech began
    is_echo: bool = False  # of that reply
    was_cut_short: bool = False
    lost_words: bool = False  # speech that may have belonged to it was left out

    def note(self, event: Event) -> None:
        match event["event_type"]:
            case "respond":
                self.is_echo = _only_repeats(event["text"], self.spoken_over)
                self.was_cut_short, self.lost_words = event["reason"] in _BROKE_OFF, False
            case "cancel":
                self.spoken_over = ""
                self.was_cut_short |= event["reason"] in _BROKE_OFF
                self.lost_words |= event["reason"] == "unrequested"
            case "commit":
                self.lost_words |= event["ignored_speech"]


def _only_repeats(text: str, reply: str) -> bool:
    """Should a trace of "Did you say: unlock the door?" be heard, it must unlock nothing."""
    words, left = split_words(text), iter(split_words(reply))
    return len(words) > 1 and all(any(each.startswith(word) for each in left) for word in words)
