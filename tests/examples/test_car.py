import re

from examples.rig import wait_until
from examples.rig.speech import recording
from tests.scenarios.stage import say
from tests.service.spoken import serve

ON_REQUEST = '[turns]\nmode = "on_request"\necho_cancelled = true\npatience = 3'
VOICE = "en_US-john-medium"
ADDRESS = "Number seven,", "Station Road,", "in Manchester."


def test_the_driver_pushes_to_talk_and_gives_an_address_with_pauses(rig, assistant, run_example):
    request = say("Take me to an address.", VOICE)
    number, street, town = (say(part, VOICE) for part in ADDRESS)
    assistant.client.publish("example/car/key", "ada", retain=True)
    car = run_example("car")
    serve(rig, assistant, "--recognizer", "moonshine", config=ON_REQUEST)
    assistant.await_state(user="ada")

    assistant.client.publish("example/car/button", "down")
    assistant.await_state(phase="listening")
    rig.microphone.play(recording(0.5, request, 1.0))
    assistant.await_event("hold")
    assistant.client.publish("example/car/button", "up")
    assert assistant.await_event("respond")["reason"] == "end"

    assert car.await_command("speaking")["act"] == "number_request"
    car.await_command("listen", 2)
    rig.microphone.play(recording(0.3, number, 0.5, street, 0.5, town, 6.0))
    (destination,) = wait_until(lambda: car.published("example/car/destination"), assistant.events)
    assert re.search("(seven|7).*road.*man", destination.lower())
    assert [commit["user"] for commit in assistant.events("commit")] == ["ada", "ada"]
    car.await_output("Saying: Driving to")
