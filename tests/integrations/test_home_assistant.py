"""The discovery message is used as Home Assistant uses it: through its topics and templates."""

import json

from jinja2 import Environment, StrictUndefined

from examples.rig import wait_until
from examples.rig.speech import recording
from tests.service.spoken import command, serve

JINJA = Environment(undefined=StrictUndefined)
JINJA.filters["to_json"] = json.dumps


def payloads(subscriber, topic):
    return [json.loads(m.payload) for m in subscriber.messages if m.topic == topic]


def announcements(subscriber, name="kitchen", prefix="homeassistant"):
    return payloads(subscriber, f"{prefix}/device/edgeturn_{name}/config")


def discover(subscriber, *where):
    return wait_until(lambda: announcements(subscriber, *where))[-1]["components"]


def shown(subscriber, entity):
    latest = wait_until(lambda: payloads(subscriber, entity["state_topic"]))[-1]
    return JINJA.from_string(entity["value_template"]).render(value_json=latest)


def set_value(subscriber, entity, value):
    command = JINJA.from_string(entity["command_template"]).render(value=value)
    subscriber.client.publish(entity["command_topic"], command)


def hear_a_turn(rig, assistant, config):
    """The commit on the turn entity's topic, and all that any entity receives."""
    (sentences := rig.folder / "sentences.txt").write_text("open the front door")
    options = "--home-assistant", "--recognizer", "moonshine", "--sentences", str(sentences)
    serve(rig, assistant, *options, config=config)
    entities = discover(assistant)
    rig.microphone.play(recording(0.5, "Open the front door.", 5.0))
    commit = assistant.await_event("commit")
    assert "door" in commit["text"]
    assert "door" in json.dumps(commit["match"])
    turn = entities["turn"]
    wait_until(lambda: payloads(assistant, turn["state_topic"])[-1]["event_type"] == "commit")
    events = payloads(assistant, turn["state_topic"])
    assert {event["event_type"] for event in events} <= set(turn["event_types"])
    assert [event["seq"] for event in events] == [event["seq"] for event in assistant.events()]
    assert events[-1].keys() | {"text", "match"} == commit.keys()
    topics = {entity["state_topic"] for entity in entities.values()}
    return " ".join(message.payload for message in assistant.messages if message.topic in topics)


def test_entities_show_the_service_and_control_it(rig, assistant):
    service = serve(rig, assistant, "--home-assistant")
    entities = discover(assistant)
    mute, patience, user = entities["mute"], entities["patience"], entities["user"]
    states = {key: shown(assistant, entity) for key, entity in entities.items() if key != "turn"}
    assert states["phase"] in entities["phase"]["options"]
    assert (states["mute"], states["user"], states["turns"]) == (mute["state_off"], "default", "0")

    set_value(assistant, user, 'x", "command": "mute')
    service.await_log("user.id must be")
    set_value(assistant, user, "Zoë O'Neil")
    set_value(assistant, patience, patience["max"])
    wait_until(lambda: shown(assistant, patience) == "10")
    assert shown(assistant, user) == "Zoë O'Neil"
    for position in "on", "off":
        assistant.client.publish(mute["command_topic"], mute[f"payload_{position}"])
        assistant.await_state(muted=position == "on")
        assert shown(assistant, mute) == mute[f"state_{position}"]


def test_no_transcript_reaches_home_assistant(rig, assistant):
    assert "door" not in hear_a_turn(rig, assistant, config="")


def test_unless_the_user_asks_for_it(rig, assistant):
    assert "door" in hear_a_turn(rig, assistant, config="home_assistant.transcripts = true")


def test_a_commit_reaches_home_assistant_after_an_outage(rig, assistant):
    service = serve(rig, assistant, "--home-assistant", "--json")
    rig.broker.stop()
    rig.microphone.play(command())
    service.await_log('"commit"')
    rig.broker.start()
    wait_until(lambda: assistant.latest("timing").get("event_type") == "commit")


def test_it_is_announced_again_when_home_assistant_or_the_broker_restarts(rig, assistant):
    serve(rig, assistant, config="home_assistant.discovery = true")
    discover(assistant)
    assistant.client.publish("homeassistant/status", "online")
    wait_until(lambda: len(announcements(assistant)) == 2)
    rig.broker.stop()
    rig.broker.start()
    wait_until(lambda: len(announcements(assistant)) == 3)
    assert discover(rig.subscribe())  # retained


def test_devices_share_no_id_or_topic_and_only_those_asked_to_are_announced(rig, assistant):
    serve(rig, assistant)
    for name in "hall", "car":
        rig.run("--home-assistant", "--name", name, config='home_assistant.prefix = "home"')
    hall, car = (
        {
            value
            for entity in discover(assistant, name, "home").values()
            for key, value in entity.items()
            if key.endswith(("_id", "_topic"))
        }
        for name in ("hall", "car")
    )
    assert hall
    assert not hall & car
    assert not announcements(assistant)
