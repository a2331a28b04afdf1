from examples.rig.speech import recording
from tests.service.spoken import serve


def test_mosquitto_sub_prints_each_finished_turn(rig, assistant, run_example):
    shell = run_example("commits.sh")
    rig.broker.await_subscription("edgeturn/+/event")
    serve(rig, assistant, "--recognizer", "moonshine")
    rig.microphone.play(recording(0.5, "Open the front door.", 5.0))
    shell.await_output("front door")
    assert shell.output == assistant.await_event("commit")["text"] + "\n"
