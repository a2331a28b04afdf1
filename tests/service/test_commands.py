"""The control topic: every command, and what is refused."""

import json
import signal

from edgeturn.service.commands import CONTROL_BURST
from edgeturn.users.store import ProfileStore
from examples.rig import wait_until
from tests.service.spoken import command, monologue, serve

REFUSED = "refused a message on edgeturn/kitchen/control"


def test_on_request_a_turn_is_opened_ended_and_aborted(rig, assistant):
    service = serve(rig, assistant, config='[turns]\nmode = "on_request"')
    assistant.await_state(mode="on_request")
    assistant.send("listen", timeout=0.3)
    assert assistant.await_event("cancel")["reason"] == "timeout"

    rig.microphone.play(monologue())
    assistant.send("listen", until_end=True)
    assistant.await_event("speech")
    assistant.send("abort")
    assert assistant.await_event("cancel", 2)["reason"] == "aborted"

    assistant.send("listen", until_end=True, preroll=1)
    assistant.await_event("speech", 2)
    rig.microphone.await_played(service.pid, 1.0)  # less may be taken for a noise
    assistant.send("end")
    assistant.await_event("commit")
    assert [event["reason"] for event in assistant.events("respond")] == ["end"]


def test_a_reply_gives_the_user_a_tempo_and_forget_erases_it(rig, assistant):
    answer = command()  # made first, since a late answer gives no tempo
    serve(rig, assistant, config="[turns]\necho_cancelled = true")
    assistant.send("user", id="Zoë")
    assistant.send("speaking", text="Which door?", act="open_question")
    assistant.send("spoken")
    assistant.settle()
    rig.microphone.play(answer)
    assert assistant.await_event("commit")["user"] == "Zoë"
    profile = wait_until(lambda: ProfileStore(rig.state_dir).get("Zoë"))
    assert profile.switching_pause_s.count == 1

    assistant.send("forget", id="Zoë")
    wait_until(lambda: "Zoë" not in ProfileStore(rig.state_dir))


def test_user_and_patience_survive_a_restart_until_the_setting_changes(rig, assistant):
    def restart(*options):
        rig.services[-1].stop()
        assistant.await_availability("offline")
        serve(rig, assistant, *options)
        state = assistant.latest("state")
        return state["user"], state["patience"]

    serve(rig, assistant)
    assistant.send("user", id="ada")
    assistant.send("patience", value=2.5)
    assistant.await_state(user="ada", patience=2.5)
    assert restart() == ("ada", 2.5)
    assert restart("--patience", "0.5") == ("ada", 0.5)
    assert restart() == ("ada", 1.0)


def test_mute_closes_the_device_even_across_a_power_cut(rig, assistant):
    service = serve(rig, assistant)
    rig.microphone.play(monologue())
    assistant.await_event("speech")
    assert rig.microphone.is_open_in(service.pid)
    assistant.send("mute")
    assistant.await_state(muted=True, phase="idle")
    wait_until(lambda: not rig.microphone.is_open_in(service.pid))
    assert "muted" in [event.get("reason") for event in assistant.events()]
    service.stop(signal.SIGKILL)
    assistant.await_availability("offline")

    assistant.messages.clear()
    rig.microphone.play(command())
    service = serve(rig, assistant)
    assistant.await_state(muted=True)
    assistant.send("user", id="ada")
    assistant.await_state(user="ada")
    assert not rig.microphone.is_open_in(service.pid)
    assert not service.lines_with("listening to")

    assistant.send("unmute")
    assistant.await_event("commit")


def test_bad_messages_are_refused_and_change_nothing(rig, assistant):
    assistant.publish("control", '{"command": "mute"}', retain=True)
    service = serve(rig, assistant)
    service.await_log("it is retained")
    bad = {
        b"mute": "not JSON",
        b"\xff\xfe\xfd": "not JSON",
        b"[" * 10_000: "not JSON",
        b'"mute"': "must be a JSON object",
        b'{"command": "explode"}': "command must be one of",
        b'{"command": "user", "id": "../x"}': "user.id must be",
        b'{"command": "patience", "value": NaN}': "patience.value must be",
        b'{"command": "listen", "expect": ["(yes | no"]}': "(yes | no",
        b'{"command": "speaking", "expect": ["{colour}"]}': "colour",
        json.dumps({"command": "speaking", "text": "x" * 2_000_000}).encode(): "larger than",
    }
    for count, (payload, cause) in enumerate(bad.items(), 2):
        assistant.publish("control", payload)
        service.await_log(REFUSED, count)
        assert cause in service.lines_with(REFUSED)[-1]
    assistant.publish("control", '{"command": "mute"}', retain=True)
    service.await_log("it is retained", 2)

    assert len(assistant.payloads("state")) == 1
    assert not rig.state_dir.exists()
    rig.microphone.play(command())
    assert assistant.await_event("commit")["user"] == "default"


def test_a_flood_fills_neither_the_log_nor_the_turn(rig, assistant):
    service = serve(rig, assistant)
    rig.microphone.play(command())
    for number in range(6 * CONTROL_BURST):
        assistant.send("forget", id=f"nobody {number}")
        assistant.send("spoken")
    assistant.await_event("commit")
    service.await_log("commands a second")
    assert len(service.lines_with(REFUSED)) <= 21
