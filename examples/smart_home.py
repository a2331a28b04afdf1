"""A smart-home assistant that answers at once, but unlocks the door only when the turn is final."""

import re
import time

from examples.device import Device
from examples.voice import Voice

DOOR = "example/door"
LONG_WAIT_S = 0.6


def asks_to_unlock(text: str) -> bool:
    """All of it must match: "unlock the door when the guests arrive" is another request."""
    words = " ".join(re.findall(r"\w+", text.lower()))
    return bool(re.fullmatch("(please )?(unlock|open) the (front )?door( please)?", words))


def answer_to(text: str) -> str:
    if asks_to_unlock(text):
        return "All right, I will unlock it in a moment."
    if "time" in text.lower():
        return time.strftime("It is %H:%M.")
    return "Sorry, I can only tell the time or unlock the door now."


def main() -> None:
    device = Device(__doc__)
    voice = Voice(device)
    answer = ""
    interrupted = dropped = False
    for message in device.messages():
        match message:
            case "event", {"event_type": "speech"}:
                interrupted |= voice.stop()
            case "event", {"event_type": "cancel", "reason": "noise"} if interrupted:
                interrupted = False
                voice.say(answer)  # it was only a cough
            case "event", {"event_type": "restore"}:
                interrupted, dropped = False, True  # that answer was to half a request
            case "event", {"event_type": "hold", "wait": wait} if dropped and wait > LONG_WAIT_S:
                dropped = False
                voice.say("Hmm.", "acknowledgement")  # we broke off, and now both are silent
            case "event", {"event_type": "respond", "text": text} as event if text:
                answer, interrupted, dropped = answer_to(text), False, False
                voice.say(answer, turn=event["turn"], revision=event["revision"])
            case "event", {"event_type": "commit", "text": text} as event if asks_to_unlock(text):
                if event["ignored_speech"]:  # which may have been "no, wait"
                    voice.say("I may have missed something. Say that again?", "repeat_request")
                else:
                    device.publish(DOOR, "unlock")


if __name__ == "__main__":
    main()
