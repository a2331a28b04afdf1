"""Listens to route directions and gives feedback, after the Map Task system of Meena et al. (2014).

Each `respond` is a response location. Feedback is never taken back, so run edgeturn with
`turns.restore = false`.
"""

import re
from collections.abc import Iterator
from itertools import cycle

from examples.device import Device
from examples.voice import Voice

DESTINATION = "airport"
LANDMARKS = {"church", "bridge", "hotel", "restaurant", "field", "school"}
OTHER_NAMES = {"meadow": "field", "park": "field", "chapel": "church", "cafe": "restaurant"}
MOST_WORDS = 25  # more is too much to follow


def feedback(text: str, acknowledgements: Iterator[str]) -> tuple[str, str]:
    """What to say, and its act. edgeturn's next decisions depend on that act."""
    words = re.findall(r"\w+", text.lower())
    if DESTINATION in words:
        return "Then I can find it. Thank you!", "statement"
    if len(words) > MOST_WORDS:
        return "That was too fast for me. Once more, please?", "repeat_request"
    for word in reversed(words):
        if word in LANDMARKS:
            return f"The {word}, yes.", "acknowledgement"  # a reprise
        if word in OTHER_NAMES:
            return f"Do you mean the {OTHER_NAMES[word]}?", "yes_no_question"  # a clarification
    return next(acknowledgements), "acknowledgement"


def main() -> None:
    device = Device(__doc__)
    voice = Voice(device)
    acknowledgements = cycle(["Okay.", "Right.", "Yes."])
    has_asked = False
    for message in device.messages():
        match message:
            case "availability", "online" if not has_asked:
                has_asked = True
                voice.say(f"How do I get to the {DESTINATION}?", "open_question")
            case "event", {"event_type": "respond", "text": text, "turn": turn}:
                voice.say(*feedback(text, acknowledgements), turn=turn)


if __name__ == "__main__":
    main()
