"""Plays a synthesised request through libasound, `edgeturn run` and mosquitto, in real time.

It prints what a subscriber receives. Run it from the repository: `python -m examples.demo`.
"""

import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from edgeturn.cli.printer import print_event
from examples.rig import Rig, ServiceProcess, Subscriber, wait_until
from examples.rig.speech import recording

# Words, and pauses in seconds. The first pause is a hesitation; the second follows what sounds
# like a whole request, but an afterthought comes.
SCRIPT = ("Remind me to,", 0.5, "call my mother.", 0.8, "On Friday evening.")
EXPECTED = ("hold", "respond", "restore", "respond", "commit")


def main() -> int:
    spoken = (f'"{part}"' if isinstance(part, str) else f"({part} s)" for part in SCRIPT)
    print("The user says:", *spoken, flush=True)
    with TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        subscriber = rig.subscribe()
        rig.microphone.unplug()
        service = rig.run("--recognizer", "moonshine")
        with suppress(TimeoutError):
            wait_until(lambda: subscriber.payloads("availability") or not service.running)
            rig.microphone.plug_in(recording(0.5, *SCRIPT, 6.0))
            print(f"A subscriber to the broker at {rig.broker.address} receives:", flush=True)
            received = iter(show_turn(subscriber, service))
            if all(event_type in received for event_type in EXPECTED):  # in this order
                return 0
        print(
            f"Expected {', '.join(EXPECTED)}. The service logged:\n{service.log}", file=sys.stderr
        )
        return 1


def show_turn(subscriber: Subscriber, service: ServiceProcess) -> list[str]:
    """Prints events as they come, up to the commit, and returns their types."""
    types: list[str] = []
    while "commit" not in types and service.running:
        wait_until(lambda: len(subscriber.events()) > len(types))
        for event in subscriber.events()[len(types) :]:
            print_event(event)
            types.append(event["event_type"])
    return types


if __name__ == "__main__":
    sys.exit(main())
