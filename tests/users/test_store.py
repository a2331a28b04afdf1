import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from edgeturn import durable
from edgeturn.durable import locked, write_atomically
from edgeturn.users.profile import Profile, Running
from edgeturn.users.record import Record, key_of
from edgeturn.users.store import SAVE_AFTER_S, ProfileStore


def after(turns):
    return Profile(turns).with_pauses([0.2 + turns % 100 / 100])


def save(state_dir, **profiles):
    with ProfileStore(state_dir) as store:
        store.update(profiles)


def file_of(state_dir, user):
    return state_dir / "profiles" / f"{key_of(user)}.json"


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_any_id_survives_a_restart_in_a_private_file(tmp_path):
    users = ["anna", "Anna", "Zoë O'Neil", "李雷", "a..", "𠀀" * 64]
    profiles = {user: after(turns) for turns, user in enumerate(users)}
    save(tmp_path / "new" / "state", **profiles)
    assert dict(ProfileStore(tmp_path / "new" / "state")) == profiles
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o700, 0o600}


def test_format_1_still_opens(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "profiles")
    store = ProfileStore(tmp_path)
    assert list(store) == ["Zoë"]
    assert store["Zoë"] == Profile(
        turns=12,
        switching_pause_s=Running(9, 1.25, 0.16),
        log_pause_s=Running(20, -0.5, 0.25),
        pauses_per_turn=Running(12, 1.5, 1.0),
        log_f0=Running(12, 5.3, 0.04),
        intensity_db=Running(12, -26.0, 30.0),
    )
    assert store.record(key_of("bob")) == Record(key_of("bob"), forgets=(1495725495,))


def test_an_idle_hour_writes_nothing(tmp_path, files):
    ProfileStore(tmp_path / "unused").close()
    assert not files()
    save(tmp_path, anna=after(1))
    before, clock = files(), Clock()
    with ProfileStore(tmp_path, clock) as store:
        store["anna"] = store["anna"]
        assert store.get("bob") is None
        for clock.now in range(3600):
            store.flush_if_due()
    assert files() == before


def test_a_new_user_and_a_forget_are_saved_at_once_and_further_turns_together(tmp_path):
    clock, disk = Clock(), ProfileStore(tmp_path)
    store = ProfileStore(tmp_path, clock)
    store["anna"] = after(1)
    assert "anna" not in disk
    for turns in range(1, 10):
        clock.now += 1
        store["anna"] = after(turns)
        store.flush_if_due()
        assert (store["anna"], disk["anna"]) == (after(turns), after(1))
    clock.now = 2 + SAVE_AFTER_S
    store.flush_if_due()
    assert disk["anna"] == after(9)
    del store["anna"]
    store.flush_if_due()
    assert "anna" not in disk


def test_opening_a_lookup_and_a_save_touch_no_other_user(tmp_path):
    save(tmp_path, anna=after(1), bob=after(1))
    touched, watching = [], True
    sys.addaudithook(
        lambda event, arguments: watching and touched.append((event, str(arguments[:1])))
    )
    with ProfileStore(tmp_path) as store:
        store["anna"] = after(store["anna"].turns + 1)
    watching = False
    assert any(key_of("anna") in path for _, path in touched)
    assert not any(key_of("bob") in path for _, path in touched)
    assert not {"os.listdir", "os.scandir"} & {event for event, _ in touched}


@pytest.mark.parametrize("damage", [b"", b"\0" * 500, b'{"format": 1, "key', b"[" * 9000, b"[]"])
def test_a_damaged_file_is_set_aside_and_costs_nobody_else(tmp_path, caplog, damage):
    save(tmp_path, anna=after(5), bob=after(7))
    file_of(tmp_path, "anna").write_bytes(damage)
    with ProfileStore(tmp_path) as store:
        assert dict(store) == {"bob": after(7)}
        store["anna"] = after(1)
    assert dict(ProfileStore(tmp_path)) == {"anna": after(1), "bob": after(7)}
    assert [path.read_bytes() for path in tmp_path.glob("profiles/damaged/*")] == [damage]
    assert ["damaged" in message for message in caplog.messages] == [True]


def test_a_newer_version_s_file_is_left_untouched(tmp_path, caplog, files):
    write_atomically(file_of(tmp_path, "anna"), b'{"format": 2, "voice": []}')
    before = files()
    with ProfileStore(tmp_path) as store:
        store["anna"] = after(1)
    assert store["anna"] == after(1)
    assert files() == before
    assert ["newer" in message for message in caplog.messages] == [True]


def test_an_impossible_profile_does_not_replace_a_sound_one(tmp_path, caplog):
    save(tmp_path, anna=after(1))
    save(tmp_path, anna=replace(after(2), log_f0=Running(1, float("nan"))))
    assert ProfileStore(tmp_path)["anna"] == after(1)
    assert "log_f0.mean" in caplog.text


def test_a_full_disk_is_logged_once_and_tried_again(tmp_path, caplog):
    save(tmp_path, anna=after(1))
    clock = Clock()
    store = ProfileStore(tmp_path, clock)
    with full_disk():
        for turns in (2, 3, 4):
            store.update(anna=after(turns), bob=after(turns))
            clock.now += SAVE_AFTER_S
            store.flush_if_due()
    assert dict(store) == {"anna": after(4), "bob": after(4)}
    assert dict(ProfileStore(tmp_path)) == {"anna": after(1)}
    assert len(caplog.messages) == 1
    clock.now += SAVE_AFTER_S
    store.flush_if_due()
    assert dict(ProfileStore(tmp_path)) == dict(store)


def test_forget_erases_on_a_full_disk_too(tmp_path):
    save(tmp_path, anna=after(1))
    with full_disk(), ProfileStore(tmp_path) as store:
        del store["anna"]
    assert "anna" not in ProfileStore(tmp_path)


@pytest.mark.parametrize("mode", [0o500, 0o000], ids=["read-only", "unreadable"])
def test_a_closed_folder_leaves_it_serving_from_memory(service_account, caplog, mode):
    state_dir, as_service = service_account
    save(state_dir, anna=after(1))
    (state_dir / "profiles").chmod(mode)
    with as_service():
        with ProfileStore(state_dir) as store:
            store["anna"] = after(2)
        assert dict(store) == {"anna": after(2)}
    assert len(caplog.messages) == 1
    (state_dir / "profiles").chmod(0o700)
    assert ProfileStore(state_dir)["anna"] == after(1)


def test_a_stuck_process_that_holds_the_lock_does_not_hang_it(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(durable, "LOCK_TIMEOUT_S", 0.02)
    with locked(tmp_path / "profiles"):
        save(tmp_path, anna=after(1))
    assert "locked" in caplog.text


def keep_saving(state_dir, reports):
    for turns in count(ProfileStore(state_dir)["anna"].turns + 1):
        save(state_dir, anna=after(turns))
        os.write(reports, turns.to_bytes(4))


def test_a_thousand_kills_during_saves_lose_and_damage_nothing(tmp_path):
    """In a new process, as this one may by now be too large to fork so often."""
    script = f"from tests.users.test_store import *; kill_while_saving(Path({str(tmp_path)!r}))"
    checkout = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", script], cwd=checkout, capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")  # a warning would be logged there


def kill_while_saving(tmp_path):
    save(tmp_path, anna=after(0), bob=after(7))
    pauses, caught_writing = random.Random(0), 0
    for _ in range(1000):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                keep_saving(tmp_path, writing)
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading, "rb") as reports:
            saved = reports.read(4)
            time.sleep(pauses.uniform(0, 0.002))
            os.kill(child, signal.SIGKILL)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            turns = int.from_bytes((saved + reports.read())[-4:])
        caught_writing += (tmp_path / "profiles" / ".draft").exists()
        store = ProfileStore(tmp_path)
        assert store["anna"] in (after(turns), after(turns + 1))
        assert store["bob"] == after(7)
    assert caught_writing
    assert len(list(tmp_path.glob("profiles/*"))) <= 3


def sync(*stores):
    """What a fleet does: each device's changes go to all of them."""
    for record in [record for store in stores for record in store.changes()]:
        for store in stores:
            store.merge(Record.from_bytes(record.to_bytes()))


def test_devices_converge_and_a_forget_by_another_process_reaches_them(tmp_path):
    save(tmp_path / "room", anna=after(3))
    with ProfileStore(tmp_path / "room") as room, ProfileStore(tmp_path / "car") as car:
        car["bob"] = after(1)
        sync(room, car)
        assert dict(room) == dict(car) == {"anna": after(3), "bob": after(1)}
        assert room.changes() == car.changes() == []
        car["anna"] = after(4)
        with ProfileStore(tmp_path / "room") as command_line:
            del command_line["anna"]
        sync(room, car)
    assert list(ProfileStore(tmp_path / "room")) == list(ProfileStore(tmp_path / "car")) == ["bob"]
