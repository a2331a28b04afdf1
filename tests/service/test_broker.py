"""Brokers that come and go, or want a login or TLS."""

import json
import signal
import ssl
import subprocess
import time

import pytest
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from edgeturn.config import MqttSettings
from edgeturn.errors import EdgeturnError
from edgeturn.events import Commit, Speech
from edgeturn.service import outbox
from edgeturn.service.broker import MAX_QUEUED, Broker
from edgeturn.service.link import LAST_RETRY_S, Link
from examples.rig import FakeMicrophone, wait_until
from examples.rig.mosquitto import HOST
from tests.service.spoken import command, monologue, serve

WAITING = "waiting for the broker"
EVENTS = "edgeturn/kitchen/event"


def test_a_broker_that_is_down_at_boot_is_waited_for(rig):
    rig.broker.stop()
    service = rig.run()
    service.await_log(WAITING)
    time.sleep(1.5)  # more tries, which must not log
    rig.broker.start()
    assistant = rig.subscribe()
    assistant.await_availability("online")
    rig.microphone.play(command())
    assistant.await_event("commit")
    assert len(service.lines_with(WAITING)) == 1


def test_a_commit_survives_a_restart_but_no_respond_comes_late(rig, assistant):
    service = serve(rig, assistant, "--json")
    rig.broker.stop()
    rig.microphone.play(command())
    service.await_log('"commit"')
    assistant.messages.clear()
    rig.broker.start()

    commit = assistant.await_event("commit")
    assert assistant.events() == [commit]
    assert commit["seq"] >= 3  # the gap shows what was lost
    assistant.await_state(phase="idle")
    wait_until(lambda: assistant.latest("health").get("dropped_events"))
    assistant.send("mute")
    assistant.await_state(muted=True)


def test_a_turn_goes_on_through_a_restart(rig, assistant):
    service = serve(rig, assistant)
    assistant.send("listen", until_end=True)  # so that the turn outlasts a slow restart
    assistant.await_state(phase="listening")
    rig.microphone.play(monologue())
    speech = assistant.await_event("speech")
    rig.microphone.await_played(service.pid, 1.0)  # less may be taken for a noise
    rig.broker.stop()
    assistant.messages.clear()
    rig.broker.start()
    service.await_log("connected to the broker", 2)
    assistant.await_availability("online")
    assistant.send("end")
    assert assistant.await_event("commit")["turn"] == speech["turn"]


def commit(turn):
    return Commit(turn, t=1.0, text="", revision=1, user="default", start=0.0, end=0.5)


@pytest.fixture
def link(rig):
    link = Link(Broker(MqttSettings(rig.broker.address)))
    yield link
    link.stop()


def connect(link):
    link.start()
    wait_until(lambda: not link.problem)


def test_an_outage_keeps_only_the_latest_commits_and_in_order(assistant, link):
    events = outbox.Outbox(link, EVENTS, "run")
    for turn in range(1000):
        events.send(commit(turn))
    connect(link)
    events.send(Speech(1000, t=2.0))
    assistant.await_event("speech")

    turns = [event["turn"] for event in assistant.events()]
    assert 1 < len(turns) <= outbox.MAX_KEPT + 1
    assert turns == list(range(events.dropped, 1001))


def test_a_commit_past_its_deadline_is_not_sent(assistant, link, monkeypatch):
    monkeypatch.setattr(outbox, "FINAL_DEADLINE_S", 1)
    events = outbox.Outbox(link, EVENTS, "run")
    events.send(commit(1))
    time.sleep(1)
    connect(link)
    events.send(Speech(2, t=2.0))
    assert [assistant.await_event("speech")] == assistant.events()
    assert events.dropped == 1


def test_a_frozen_broker_bounds_the_queue_and_gets_the_commit_again(rig, assistant, link):
    events = outbox.Outbox(link, EVENTS, "run")
    connect(link)
    rig.broker.freeze()
    events.send(Speech(1, t=0.5))
    events.send(commit(1))
    assert sum(bool(link.publish("filler", "")) for _ in range(1000)) == MAX_QUEUED - 2

    rig.broker.stop()
    wait_until(lambda: link.problem)
    rig.broker.start()
    late = rig.subscribe()
    wait_until(lambda: not link.problem)
    events.resend()
    assert [late.await_event("commit")] == late.events()


def test_two_devices_with_one_name_are_both_told(rig, assistant):
    first = serve(rig, assistant)
    second = rig.run("--state-dir", str(rig.folder / "other"))  # finds the microphone busy
    for service in first, second:
        service.await_log("another device uses edgeturn/kitchen")
    assert not first.lines_with(WAITING)


def test_clones_with_one_client_id_are_both_told_and_both_obey(rig, assistant):
    first = serve(rig, assistant)
    (folder := rig.folder / "clone").mkdir()
    second = rig.run(environment=FakeMicrophone(folder).environment)
    for service in first, second:
        service.await_log("another device uses edgeturn/kitchen")

    def muted_runs():
        assistant.send("mute")  # again and again, as they may still be reconnecting
        states = map(json.loads, assistant.payloads("state"))
        return {state["run"] for state in states if state["muted"]}

    wait_until(lambda: len(muted_runs()) == 2)
    broken = [service.lines_with(WAITING) for service in (first, second)]
    time.sleep(LAST_RETRY_S + 0.5)
    assert [service.lines_with(WAITING) for service in (first, second)] == broken


def test_the_late_will_of_an_earlier_run_is_put_right(rig, assistant):
    serve(rig, assistant).stop(signal.SIGKILL)
    assistant.await_availability("offline")
    service = serve(rig, assistant)
    assistant.messages.clear()
    assistant.publish("availability", "offline", retain=True)
    wait_until(lambda: assistant.payloads("availability")[:2] == ["offline", "online"])
    assert not service.lines_with("another device")


def new_client():
    return Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)


@pytest.mark.parametrize("source", ["file", "credential"])
def test_a_password_comes_from_a_file_or_a_credential(rig, source):
    passwords, secret = rig.folder / "passwords", "sé same"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "pi", secret], check=True)
    rig.broker.restart(f"password_file {passwords}")
    client = new_client()
    client.username_pw_set("pi", secret)
    assistant = rig.subscribe(client=client)
    config = '[mqtt]\nusername = "pi"\n' + 'password_file = "mqtt-password"' * (source == "file")
    environment = {"CREDENTIALS_DIRECTORY": str(rig.folder)} if source == "credential" else {}

    (rig.folder / "mqtt-password").write_text("mistaken\n")
    refused = rig.run(config=config, environment=environment)
    refused.await_log("Not authorized")
    refused.stop()
    assert not assistant.messages
    assert "mistaken" not in refused.log

    (rig.folder / "mqtt-password").write_bytes(f"{secret}\r\n".encode("utf-8-sig"))
    serve(rig, assistant, config=config, environment=environment)


def certificate(folder, name):
    pem, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*request.split(), *names, "-out", pem, "-keyout", key], check=True, capture_output=True
    )
    return pem, key


def test_tls_checks_the_broker_and_shows_a_client_certificate(rig):
    pem, key = certificate(rig.folder, "broker")
    own_pem, own_key = certificate(rig.folder, "device")
    tls = f"certfile {pem}\nkeyfile {key}\ncafile {own_pem}\nrequire_certificate true"
    rig.broker.restart(f"allow_anonymous true\n{tls}")
    client = new_client()
    client.tls_set(str(pem), str(own_pem), str(own_key))
    assistant = rig.subscribe(client=client)

    for settings, cause in [
        (MqttSettings(rig.broker.address), "may need TLS"),
        (MqttSettings(rig.broker.address, tls=True), "certificate verify failed"),
        (MqttSettings(f"localhost:{rig.broker.port}", tls=True, ca_file=pem), "mismatch"),
    ]:
        with pytest.raises(EdgeturnError, match=cause):
            Broker(settings).connect()

    files = 'ca_file = "broker.pem"\ncert_file = "device.pem"\nkey_file = "device.key"'
    serve(rig, assistant, config=f"[mqtt]\ntls = true\n{files}")
    rig.microphone.play(command())
    assistant.await_event("commit")


def authority_with_a_server(folder, name):
    """As mosquitto's manual has it: no key usage, and the server's name only as its common name."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for line in (
        f"req -new -x509 -extensions v3_ca {key} -keyout {name}.key -out {name}.crt -subj /CN=ca",
        f"req -new {key} -keyout {name}-server.key -out server.csr -subj /CN=localhost",
        f"x509 -req -in server.csr -CA {name}.crt -CAkey {name}.key -out {name}-server.crt",
    ):
        subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.crt"


def test_an_authority_made_by_mosquittos_manual_works_with_python_3_13s_defaults(rig, monkeypatch):
    def strict_context(real=ssl.create_default_context, **arguments):
        context = real(**arguments)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def connect(host, ca_file):
        settings = MqttSettings(f"{host}:{rig.broker.port}", tls=True, ca_file=ca_file)
        Broker(settings).connect().disconnect()

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    ours, other = (authority_with_a_server(rig.folder, name) for name in ("ours", "other"))
    server = rig.folder / "ours-server"
    rig.broker.restart(f"allow_anonymous true\ncertfile {server}.crt\nkeyfile {server}.key")
    connect("localhost", ours)
    for host, ca_file, cause in ("localhost", other, "verify failed"), (HOST, ours, "mismatch"):
        with pytest.raises(EdgeturnError, match=cause):
            connect(host, ca_file)


@pytest.mark.parametrize(
    ("text", "tls", "address"),
    [("Pi.local", False, "pi.local:1883"), ("pi", True, "pi:8883"), ("[::1]:9", False, "[::1]:9")],
)
def test_broker_addresses(text, tls, address):
    assert str(Broker(MqttSettings(text, tls=tls))) == address


@pytest.mark.parametrize("text", ["", ":1883", "pi:0", "pi:70000", "pi:x", "a..b", "u:secret@pi"])
def test_bad_broker_addresses_are_refused_without_showing_a_password(text):
    with pytest.raises(EdgeturnError, match="broker") as refusal:
        Broker(MqttSettings(text))
    assert "secret" not in str(refusal.value)
