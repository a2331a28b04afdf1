"""An in-car assistant: push to talk, the driver from the key, and an address given with pauses.

Run edgeturn with `turns.mode = "on_request"`.
"""

import re

from examples.device import Device
from examples.voice import Voice


def main() -> None:
    device = Device(__doc__)
    voice = Voice(device)
    driver = "default"
    awaiting_address = False
    for message in device.messages("example/car/key", "example/car/button"):
        match message:
            case "example/car/key", owner:  # retained
                driver = owner or "default"
                device.send("user", id=driver)
            case "availability", "online":  # edgeturn may start after the key is turned
                device.send("user", id=driver)
            case "example/car/button", "down":
                voice.stop()
                device.send("listen", until_end=True, preroll=0.3)  # people start early
            case "example/car/button", "up":
                device.send("end")
            case "event", {"event_type": "commit", "text": address} if awaiting_address and address:
                awaiting_address = False
                device.publish("example/car/destination", address)
                voice.say(f"Driving to {address}")
            case "event", {"event_type": "commit", "text": text}:
                if awaiting_address := bool(re.search("navigat|drive|take me", text.lower())):
                    # With this act, edgeturn expects an answer in groups. Hands stay on the wheel.
                    voice.say("What is the address?", "number_request")
                    voice.wait()
                    device.send("listen", timeout=10)
                else:
                    voice.say("Sorry, I can only navigate.")
            case "event", {"event_type": "cancel", "reason": "timeout"} if awaiting_address:
                awaiting_address = False
                voice.say("Never mind.")


if __name__ == "__main__":
    main()
