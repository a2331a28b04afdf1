import json
from itertools import count

from examples.rig import FakeMicrophone, wait_until
from examples.rig.speech import recording
from tests.service.spoken import serve

HASTY = "[turns]\necho_cancelled = true\npatience = 0.1"  # so that it answers in any pause
REQUEST = {"text": "Unlock the door.", "revision": 1, "ignored_speech": False}
SEQ = count()


def pretend(assistant, event_type, **details):
    """An event that the service gives only after a fine decision or a fault."""
    event = {"event_type": event_type, "turn": 1, "run": "test", "seq": next(SEQ), **details}
    assistant.publish("event", json.dumps(event))


def test_it_drops_an_early_answer_and_unlocks_only_on_commit(rig, assistant, run_example):
    rig.microphone = FakeMicrophone(rig.folder)  # in real time, as the answers are
    serve(rig, assistant, "--recognizer", "moonshine", config=HASTY)
    home = run_example("smart_home")
    rig.microphone.play(recording(0.5, "Open the front door", 0.5, "when the guests arrive.", 2.0))
    home.await_output("Finished: Sorry")
    assert "guests" in assistant.await_event("commit")["text"]
    assert "Saying: All right" in home.output
    assert "Finished: All right" not in home.output

    rig.microphone.play(recording(0.5, "Open the front door.", 3.0))
    assistant.await_event("commit", 2)
    home.await_output("Finished: All right")
    home.await_command("spoken", 3)
    assert [command["command"] for command in home.commands()] == ["speaking", "spoken"] * 3
    answered = [(each["turn"], each["revision"]) for each in home.commands("speaking")]
    assert answered == [(1, 1), (1, 2), (2, 1)]
    assert wait_until(lambda: home.published("example/door")) == ["unlock"]
    order = [
        m.payload for m in assistant.messages if m.payload == "unlock" or "commit" in m.payload
    ]
    assert order.index("unlock") == 2


def test_it_goes_on_after_a_cough_and_fills_a_long_wait_after_a_restore(assistant, run_example):
    home = run_example("smart_home")
    pretend(assistant, "hold", wait=2.0)
    pretend(assistant, "respond", **REQUEST)
    pretend(assistant, "speech")
    pretend(assistant, "cancel", reason="noise")
    pretend(assistant, "speech")
    pretend(assistant, "restore")
    for wait_s in 0.3, 2.0, 2.0:
        pretend(assistant, "hold", wait=wait_s)
    pretend(assistant, "respond", text="Tell me a joke.", revision=2)
    home.await_command("speaking", 4)
    said = [command["text"][:4] for command in home.commands("speaking")]
    assert said == ["All ", "All ", "Hmm.", "Sorr"]


def test_a_doubled_or_doubtful_commit_unlocks_nothing(assistant, run_example):
    home = run_example("smart_home")
    for _ in range(2):
        pretend(assistant, "commit", **REQUEST, seq=-1)
    pretend(assistant, "commit", **{**REQUEST, "ignored_speech": True})
    assert home.await_command("speaking")["act"] == "repeat_request"
    assert home.published("example/door") == ["unlock"]
