from examples.rig.speech import recording
from tests.service.spoken import serve

FEEDBACK_ONLY = "[turns]\nrestore = false\necho_cancelled = true"
RAMBLING = "and then we walked along the river and over the road " * 3
DIALOGUE = [
    ("Go straight ahead.", "Okay.", "acknowledgement"),
    ("Then you come to a church.", "The church, yes.", "acknowledgement"),
    ("Walk through the park.", "Do you mean the field?", "yes_no_question"),
    (RAMBLING, "That was too fast for me. Once more, please?", "repeat_request"),
    ("Then you come to the airport.", "Then I can find it. Thank you!", "statement"),
]


def test_it_gives_feedback_at_each_response_location_and_reports_its_acts(
    rig, assistant, run_example
):
    listener = run_example("route_listener")
    serve(rig, assistant, "--recognizer", "moonshine", config=FEEDBACK_ONLY)
    assert listener.await_command("speaking")["act"] == "open_question"
    for turn, (directions, text, act) in enumerate(DIALOGUE, 1):
        rig.microphone.play(recording(0.5, directions, 1.0, voice="en-gb"))
        speaking = listener.await_command("speaking", turn + 1)
        assert (speaking["text"], speaking["act"]) == (text, act), assistant.events("respond")
        assert speaking["turn"] == assistant.await_event("respond", turn)["turn"]
