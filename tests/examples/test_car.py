import json
import re

from examples.rig import wait_until
from examples.rig.speech import recording
from tests.service.spoken import serve

ON_REQUEST = '[turns]\nmode = "on_request"\necho_cancelled = true\npatience = 10'


def test_the_driver_pushes_to_talk_and_gives_an_address_with_pauses(rig, assistant, run_example):
    assistant.client.publish("example/car/key", "ada", retain=True)
    car = run_example("car")
    serve(rig, assistant, "--recognizer", "moonshine", config=ON_REQUEST)
    assistant.await_state(user="ada")

    assistant.client.publish("example/car/button", "down")
    assistant.await_state(phase="listening")
    rig.microphone.play(recording(0.5, "Take me to an address.", 1.0))
    assistant.await_event("hold")
    assistant.client.publish("example/car/button", "up")
    assert assistant.await_event("respond")["reason"] == "end"

    assert car.await_command("speaking")["act"] == "number_request"
    car.await_command("listen", 2)
    address = "Number seven", 0.5, "Station Road", 0.5, "in Manchester."
    rig.microphone.play(recording(0.3, *address, 6.0, voice="en-gb"))
    (destination,) = wait_until(lambda: car.published("example/car/destination"), assistant.events)
    assert re.search("(seven|7).*road.*manchester", destination.lower())
    assert [commit["user"] for commit in assistant.events("commit")] == ["ada", "ada"]
    car.await_output("Saying: Driving to")


def commit(assistant, seq, text):
    event = {"event_type": "commit", "run": "test", "seq": seq, "text": text}
    assistant.publish("event", json.dumps(event))


def test_a_commit_that_arrives_twice_is_acted_on_once(assistant, run_example):
    car = run_example("car")
    for seq, text in (1, "Drive me."), (1, "Drive me."), (2, "Mill Lane"):
        commit(assistant, seq, text)
    assert wait_until(lambda: car.published("example/car/destination")) == ["Mill Lane"]


def test_the_button_drops_a_reply_and_each_reply_is_reported_from_start_to_end(
    assistant, run_example
):
    car = run_example("car")
    commit(assistant, 1, "Tell me a joke.")
    car.await_command("speaking")
    assistant.client.publish("example/car/button", "down")
    car.await_command("listen")
    commit(assistant, 2, "Drive me.")
    car.await_output("Finished: What is the address")
    car.await_command("listen", 2)
    assert "Saying: Sorry" in car.output
    assert "Finished: Sorry" not in car.output
    assert [each["command"] for each in car.commands()] == ["speaking", "spoken", "listen"] * 2
