"""A broker that takes the connection, and refuses what is sent over it."""

import json
from pathlib import Path

import pytest

from edgeturn.service.topics import PROFILES
from edgeturn.users.record import Record, key_of
from examples.rig import wait_until
from tests.service.spoken import command, serve

EVERYTHING = "topic readwrite #"
NOT_EVENTS = f"{EVERYTHING}\ntopic deny edgeturn/kitchen/event"
REFUSED_EVENT = "the broker refuses publishing on edgeturn/kitchen/event: Not authorized"


@pytest.fixture
def allow(rig):
    """Sets the access rules. At first they allow everything."""
    rules = rig.folder / "rules"
    rules.write_text(EVERYTHING)
    rig.broker.restart(f"allow_anonymous true\nacl_file {rules}")

    def allow(text):
        rules.write_text(text)
        rig.broker.reload()

    return allow


@pytest.fixture
def doctors_verdict(rig, edgeturn):
    def run(config=""):
        config = f'recognizer.models_dir = "empty"\n{config}'
        options = "--seconds", "0.5", *rig.options(config)
        result = edgeturn("doctor", *options, **rig.microphone.environment)
        found = [line for line in result.stdout.splitlines() if line.startswith("FAIL  access")]
        assert result.returncode or not found
        return "".join(found)

    return run


def test_refused_events_count_as_lost_and_the_cause_is_named(rig, allow, doctors_verdict):
    allow(NOT_EVENTS)
    assistant = rig.subscribe()
    service = serve(rig, assistant, "--json")
    rig.microphone.play(command())
    service.await_log('"commit"')
    sent = len(service.lines_with("event_type"))
    wait_until(lambda: assistant.latest("health")["dropped_events"] == sent, assistant.events)
    assert assistant.latest("health")["refused"] in REFUSED_EVENT
    assert len(service.lines_with(REFUSED_EVENT)) == 1
    assert REFUSED_EVENT in doctors_verdict()

    allow(EVERYTHING)
    rig.microphone.play(command())
    assert assistant.await_event("commit")["turn"] == 2
    wait_until(lambda: assistant.latest("health")["refused"] is None)
    assert assistant.latest("health")["dropped_events"] == sent


def test_refused_state_is_published_once_the_rules_allow_it(rig, allow, doctors_verdict):
    allow("topic read #")
    assistant = rig.subscribe()
    rig.run().await_log("refuses publishing on edgeturn/kitchen/availability: Not authorized")
    assert "Not authorized" in doctors_verdict()
    allow(EVERYTHING)
    assistant.await_state(phase="idle")
    wait_until(lambda: assistant.payloads("availability"))


def test_a_refused_tombstone_is_sent_until_the_broker_takes_it(rig, allow, doctors_verdict):
    sharing = "fleet.share_profiles = true"
    allow(f"topic readwrite edgeturn/#\ntopic read {PROFILES}/+")
    assistant = rig.subscribe()
    service = serve(rig, assistant, config=sharing)
    assistant.send("forget", id="ada")
    topic = f"{PROFILES}/{key_of('ada')}"
    service.await_log(f"refuses publishing on {topic}: Not authorized")
    assert PROFILES in doctors_verdict(sharing)
    assert not doctors_verdict()

    allow(EVERYTHING)
    (message,) = wait_until(lambda: [m for m in assistant.messages if m.topic == topic])
    assert Record.from_bytes(message.payload.encode()).forgets


def test_a_refused_subscription_is_named(rig):
    rules = rig.folder / "rules.json"
    rules.write_text(json.dumps({"defaultACLAccess": {"publishClientSend": True}}))
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
    rig.broker.restart(f"allow_anonymous true\nplugin {plugin}\nplugin_opt_config_file {rules}")
    rig.run().await_log("refuses subscribing to edgeturn/kitchen/control: Not authorized")
