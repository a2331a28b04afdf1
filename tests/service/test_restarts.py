"""What `service.json` keeps for each service, and what `forget` takes out of it."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from edgeturn.config import Config
from edgeturn.controls import Mute, SetUser
from edgeturn.service import remembered
from edgeturn.service.remembered import Remembered
from edgeturn.users.record import Record, key_of
from edgeturn.users.store import ProfileStore
from examples.rig import FakeMicrophone, wait_until
from tests.service.spoken import command, monologue, serve

# Written by the release that had version 1, after `user`, two turns, `patience` and `mute`.
VERSION_1 = Path(__file__).with_name("state-version-1")


def serve_hall(rig):
    """A second service on the same state folder, with a microphone of its own."""
    (folder := rig.folder / "hall").mkdir(exist_ok=True)
    hall = rig.subscribe("hall")
    environment = FakeMicrophone(folder).environment
    return hall, serve(rig, hall, "--name", "hall", environment=environment)


def restart(rig, assistant, service, number=signal.SIGTERM, **more):
    service.stop(number)
    assistant.await_availability("offline")
    return serve(rig, assistant, **more)


def stored(rig):
    return "".join(path.read_text() for path in rig.state_dir.rglob("*.json"))


def test_services_that_share_a_folder_keep_their_own_mute_and_user(rig, assistant):
    kitchen = serve(rig, assistant)
    hall, hall_service = serve_hall(rig)
    assistant.send("mute")
    assistant.await_state(muted=True)
    hall.send("user", id="ada")
    wait_until(lambda: "ada" in stored(rig))

    kitchen = restart(rig, assistant, kitchen)
    assert assistant.latest("state").items() >= {"muted": True, "user": "default"}.items()
    assert not kitchen.lines_with("listening to")
    hall_service.stop()
    hall.await_availability("offline")
    hall, _ = serve_hall(rig)
    hall.await_state(muted=False, user="ada")


def test_a_service_that_is_named_after_its_host_stays_muted_when_that_is_renamed(
    tmp_path, monkeypatch
):
    def start(name, host):
        monkeypatch.setattr(remembered, "host_name", lambda: host)
        return Remembered(Config(name, tmp_path), ProfileStore(tmp_path))

    start("raspberrypi", host="raspberrypi").note(Mute())
    assert Mute() in start("study", host="study").controls()
    assert Mute() not in start("hall", host="study").controls()


def test_a_folder_of_version_1_opens_whole(rig, assistant):
    shutil.copytree(VERSION_1, rig.state_dir)
    hall, _ = serve_hall(rig)
    hall.send("unmute")
    hall.await_state(muted=False)
    service = serve(rig, assistant)
    assistant.await_state(user="Zoë", muted=True, patience=2.5)
    assert not service.lines_with("listening to")
    profile = ProfileStore(rig.state_dir)["Zoë"]
    assert (profile.turns, profile.switching_pause_s.mean) == (2, 0.69)

    assistant.send("forget", id="Zoë")
    hall.await_state(user="default")
    wait_until(lambda: "Zo" not in stored(rig), lambda: stored(rig))


@pytest.mark.parametrize(
    "content",
    ["", "[]", '{"version": 2}', '{"version": 3}', '{"version": 2, "services": {"a": 1}}'],
)
def test_a_damaged_file_is_named_and_does_not_stop_the_next_mute(tmp_path, caplog, content):
    def start():
        return Remembered(Config("kitchen", tmp_path), ProfileStore(tmp_path))

    (tmp_path / "service.json").write_text(content)
    start().note(Mute())
    assert start().controls() == [SetUser("default"), Mute()]
    (line,) = caplog.messages
    assert "service.json" in line


def full_while(flag):
    return (
        "import errno, os\n"
        "def fsync(descriptor, real=os.fsync):\n"
        f"    if os.path.exists({str(flag)!r}): raise OSError(errno.ENOSPC, 'No space left')\n"
        "    real(descriptor)\n"
        "os.fsync = fsync"
    )


def test_a_mute_on_a_full_disk_is_saved_once_there_is_room(rig, assistant):
    (full := rig.folder / "full").touch()
    service = serve(rig, assistant, prelude=full_while(full))
    assistant.send("mute")
    assistant.await_state(muted=True, saved=False)
    full.unlink()
    assistant.await_state(muted=True, saved=True)
    assert len(service.lines_with("will not survive")) == 1

    service = restart(rig, assistant, service, signal.SIGKILL)
    assert assistant.latest("state")["muted"]
    assert not service.lines_with("listening to")


def test_a_mute_that_was_never_saved_comes_back_from_the_broker(rig, assistant):
    (full := rig.folder / "full").touch()
    service = serve(rig, assistant, prelude=full_while(full))
    assistant.send("mute")
    assistant.await_state(muted=True, saved=False)
    assistant.settle()
    service = restart(rig, assistant, service, signal.SIGKILL, prelude=full_while(full))
    service.await_log("muted, as before the restart")
    wait_until(lambda: not rig.microphone.is_open_in(service.pid))
    assistant.await_state(muted=True)
    assistant.send("unmute")
    assistant.await_state(muted=False)


@pytest.mark.parametrize("fate", ["damaged", "deleted"])
def test_a_damaged_file_leaves_it_muted_but_deleting_it_starts_afresh(rig, assistant, fate):
    service = serve(rig, assistant)
    assistant.send("mute")
    assistant.await_state(muted=True)
    service.stop()
    assistant.await_availability("offline")
    (file := rig.state_dir / "service.json").write_text("{")
    if fate == "deleted":
        file.unlink()
    serve(rig, assistant)
    assistant.settle()
    assert assistant.latest("state")["muted"] == (fate == "damaged")


@pytest.mark.parametrize("turns_before", [0, 1])
@pytest.mark.parametrize("through", ["its topic", "another service", "the command line"])
def test_a_forgotten_user_leaves_no_trace_and_does_not_come_back(
    rig, assistant, edgeturn, through, turns_before
):
    service = serve(rig, assistant)
    assistant.send("user", id="adelaide")
    wait_until(lambda: "adelaide" in stored(rig))
    if turns_before:
        rig.microphone.play(command())
        assistant.await_event("commit")
        wait_until(lambda: "adelaide" in ProfileStore(rig.state_dir))

    assistant.await_state(user="adelaide")
    if through == "the command line":
        assert edgeturn("users", "forget", "adelaide", "--state-dir", rig.state_dir).returncode == 0
    else:
        sender = assistant if through == "its topic" else serve_hall(rig)[0]
        sender.send("forget", id="adelaide")
    assistant.await_state(user="default")
    wait_until(lambda: "adelaide" not in stored(rig))
    rig.microphone.play(command())
    assert assistant.await_event("commit", turns_before + 1)["user"] == "default"
    service.stop()

    late = rig.subscribe()
    late.await_state(user="default")
    assert "adelaide" not in stored(rig) + json.dumps([m.payload for m in late.messages])


def test_a_turn_under_way_does_not_bring_a_forgotten_user_back(rig, assistant, edgeturn):
    service = serve(rig, assistant)
    assistant.send("user", id="adelaide")
    assistant.send("listen", until_end=True)
    wait_until(lambda: "adelaide" in stored(rig))
    rig.microphone.play(monologue())
    assistant.await_event("speech")
    rig.microphone.await_played(service.pid, 1.0)
    assert edgeturn("users", "forget", "adelaide", "--state-dir", rig.state_dir).returncode == 0
    assistant.send("end")
    assistant.await_event("commit")
    service.stop()
    assert "adelaide" not in stored(rig)


def test_the_command_line_forgets_a_stopped_services_user(rig, assistant, edgeturn):
    shutil.copytree(VERSION_1, rig.state_dir)
    assert edgeturn("users", "forget", "Zoë", "--state-dir", rig.state_dir).returncode == 0
    assert "Zo" not in stored(rig)
    serve(rig, assistant)
    assistant.await_state(user="default", muted=True, patience=2.5)


def test_a_forgotten_user_can_be_chosen_again(rig, assistant):
    service = serve(rig, assistant)
    for name in "user", "forget", "user":
        assistant.send(name, id="ada")
    assistant.settle()
    restart(rig, assistant, service)
    rig.microphone.play(command())
    assert assistant.await_event("commit")["user"] == "ada"


def test_a_forget_counts_even_from_a_device_that_knew_of_no_earlier_one(tmp_path):
    profiles = ProfileStore(tmp_path)
    profiles.merge(Record(key_of("ada"), forgets=(1000,)))
    service = Remembered(Config("kitchen", tmp_path), profiles)
    service.note(SetUser("ada"))
    assert service.drop_forgotten_user() is None
    profiles.merge(Record(key_of("ada"), forgets=(7,)))
    assert service.drop_forgotten_user() == "ada"
