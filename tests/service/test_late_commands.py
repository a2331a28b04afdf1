"""Commands that are sent while the device is away, busy or flooded."""

import json
import signal

import pytest

from edgeturn.service.loop import MAX_WAITING_MESSAGES
from edgeturn.users.profile import Profile
from edgeturn.users.store import ProfileStore
from examples.rig import wait_until
from tests.service.cable import Cable
from tests.service.spoken import serve

LATE = "sent while this device was away"
ON_REQUEST = 'turns.mode = "on_request"'


@pytest.fixture(params=["network", "restart", "power cut"])
def away(request, rig, assistant):
    """Starts a service. `away(*commands)` sends them in its absence, and waits for its return."""
    cable = Cable(rig)
    options = "--broker", cable.address
    serve(rig, assistant, *options, config=ON_REQUEST)

    def send_meanwhile(*commands):
        if request.param == "network":
            cable.cut()
        else:
            rig.services[-1].stop(signal.SIGTERM if request.param == "restart" else signal.SIGKILL)
        assistant.await_availability("offline")
        for command in commands:
            assistant.publish("control", json.dumps(command))
        cable.mend()
        if request.param != "network":
            rig.run(*options, config=ON_REQUEST)
        assistant.await_availability("online")
        assistant.settle()

    return send_meanwhile


def named(*names):
    return [{"command": name} for name in names]


def test_a_late_mute_or_forget_applies_but_a_late_listen_does_not(rig, assistant, away):
    with ProfileStore(rig.state_dir) as store:
        store["ada"] = Profile(turns=3)
    away(
        *named("listen") * 150,  # more than the rate limit lets through
        {"command": "forget", "id": "ada"},
        {"command": "user", "id": "bob"},
        *named("mute", "unmute", "mute"),
    )
    service = rig.services[-1]
    assert assistant.latest("state").items() >= {"muted": True, "user": "bob"}.items()
    wait_until(lambda: not rig.microphone.is_open_in(service.pid))
    wait_until(lambda: "ada" not in ProfileStore(rig.state_dir))
    assert assistant.events() == []
    assert service.lines_with(LATE)


def test_only_a_fresh_unmute_opens_the_microphone(rig, assistant, away):
    away(*named("mute", "unmute"))
    assert assistant.latest("state")["muted"]
    away(*named("unmute"))
    assert assistant.latest("state")["muted"]
    assistant.send("unmute")
    assistant.await_state(muted=False)
    away()  # and the `mute` is not obeyed again
    assert not assistant.latest("state")["muted"]


def test_a_mute_outlasts_a_restart_of_a_broker_that_keeps_its_sessions(rig):
    persistent = f"allow_anonymous true\npersistence true\npersistence_location {rig.folder}/"
    rig.broker.restart(persistent)
    cable = Cable(rig)
    serve(rig, rig.subscribe(), "--broker", cable.address)
    cable.cut()
    for command in "mute", "unmute":
        rig.subscribe().send(command)
        rig.broker.restart(persistent)
    assistant = rig.subscribe()
    cable.mend()
    rig.services[-1].await_log(LATE)
    assistant.await_state(muted=True)


def stalling(until):
    """The engine's thread stands still at a `spoken`, until that file exists."""
    return (
        "import os, sys, time; from edgeturn.controls import Spoken\n"
        "from edgeturn.turns.engine import Engine\n"
        "def control(self, control, real=Engine.control):\n"
        f"    while control == Spoken() and not os.path.exists({str(until)!r}):\n"
        "        print('stalling', file=sys.stderr); time.sleep(0.1)\n"
        "    return real(self, control)\n"
        "Engine.control = control"
    )


def test_a_mute_that_was_received_but_not_yet_obeyed_survives_a_crash(rig, assistant):
    service = serve(rig, assistant, prelude=stalling(rig.folder / "never"))
    assistant.send("spoken")
    assistant.send("mute")
    service.await_log("stalling", 3)
    service.stop(signal.SIGKILL)
    rig.run()
    assistant.await_state(muted=True)


@pytest.mark.parametrize("qos", [0, 1])
def test_mute_and_forget_apply_after_a_burst_that_finds_the_engine_busy(rig, assistant, qos):
    with ProfileStore(rig.state_dir) as store:
        store["ada"] = Profile(turns=3)
    service = serve(rig, assistant, prelude=stalling(rig.folder / "go"))
    burst = named("spoken") * 6 * MAX_WAITING_MESSAGES
    commands = [*burst, {"command": "forget", "id": "ada"}, *named("mute")]
    for command in commands:
        sent = assistant.client.publish("edgeturn/kitchen/control", json.dumps(command), qos)
    sent.wait_for_publish()
    service.await_log("stalling")
    (rig.folder / "go").touch()

    assistant.await_state(muted=True)
    wait_until(lambda: "ada" not in ProfileStore(rig.state_dir))
    assert service.lines_with("commands a second")


def without_subscription_identifiers(data):
    """Adds the property "Subscription Identifiers Available: no" to a CONNACK."""
    if data[:1] != b"\x20":
        return data
    return bytes([0x20, data[1] + 2, *data[2:4], data[4] + 2, 0x29, 0]) + data[5:]


def test_a_broker_that_cannot_mark_late_commands_keeps_none(rig, assistant):
    cable = Cable(rig, without_subscription_identifiers)
    service = serve(rig, assistant, "--broker", cable.address)
    assistant.send("mute")
    assistant.await_state(muted=True)
    cable.cut()
    assistant.await_availability("offline")
    assistant.send("unmute")
    cable.mend()
    assistant.await_availability("online")
    assistant.settle()
    assert assistant.latest("state")["muted"]
    assert len(service.lines_with("cannot mark late commands")) == 1
