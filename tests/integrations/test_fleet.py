"""Several `edgeturn run` on one broker, each with its own microphone and state folder."""

import pytest

from edgeturn.service.topics import PROFILES
from edgeturn.users.profile import Profile
from edgeturn.users.record import Record, key_of
from edgeturn.users.store import ProfileStore
from examples.rig import FakeMicrophone, wait_until
from tests.service.spoken import command


class Device:
    def __init__(self, rig, name, **turns_of_users):
        self.rig, self.name, self.folder = rig, name, rig.folder / name
        self.folder.mkdir()
        self.microphone = FakeMicrophone(self.folder, speed=3)
        self.assistant = rig.subscribe(name)
        with ProfileStore(self.folder) as store:
            store.update({user: Profile(turns) for user, turns in turns_of_users.items()})

    def start(self, config="fleet.share_profiles = true", **more):
        options = "--name", self.name, "--state-dir", str(self.folder)
        environment = self.microphone.environment
        self.service = self.rig.run(*options, config=config, environment=environment, **more)
        self.assistant.await_availability("online")
        return self

    def stop(self):
        assert self.service.stop() == 0
        self.assistant.await_availability("offline")

    def hear_a_turn_of(self, user):
        self.assistant.send("user", id=user)
        self.assistant.await_state(user=user)
        turn = len(self.assistant.events("commit")) + 1
        self.microphone.play(command())
        self.assistant.await_event("commit", turn)

    def turns(self):
        """Of each user, on disk."""
        return {user: profile.turns for user, profile in ProfileStore(self.folder).items()}

    def await_turns(self, **turns):
        wait_until(lambda: self.turns() == turns, self.turns)


def published(subscriber, user):
    topic = f"{PROFILES}/{key_of(user)}"
    return [Record.from_bytes(m.payload.encode()) for m in subscriber.messages if m.topic == topic]


def await_published(subscriber, user, turns):
    """`turns` is None for a tombstone."""

    def latest_turns():
        return [each.profile and each.profile.turns for each in published(subscriber, user)[-1:]]

    wait_until(lambda: latest_turns() == [turns], latest_turns)


def record_of(user, turns=1):
    return Record(key_of(user)).updated(user, Profile(turns))


def send(subscriber, record, payload=None):
    topic = f"{PROFILES}/{record.key}"
    return subscriber.client.publish(topic, payload or record.to_bytes(), 1, retain=True)


def test_a_profile_follows_its_user_but_turns_and_the_default_user_stay_put(rig, assistant):
    room, car = Device(rig, "room", default=7).start(), Device(rig, "car").start()
    room.hear_a_turn_of("ada")
    car.await_turns(ada=1)
    assert car.assistant.events() == []
    assert car.assistant.latest("state")["user"] == "default"
    car.hear_a_turn_of("ada")
    await_published(assistant, "ada", turns=2)
    room.hear_a_turn_of("ada")
    await_published(assistant, "ada", turns=3)
    room.stop()

    assert room.turns() == {"ada": 3, "default": 7}
    assert published(assistant, "default") == []
    assert len(published(assistant, "ada")) == 3  # nothing is echoed


def test_nothing_is_shared_by_default(rig, assistant):
    hermit = Device(rig, "hermit", ada=1).start(config="")
    Device(rig, "car", bob=1).start()
    await_published(assistant, "bob", turns=1)
    hermit.stop()
    assert hermit.turns() == {"ada": 1}
    assert published(assistant, "ada") == []


def test_devices_that_are_never_online_together_converge(rig, assistant):
    room, car = Device(rig, "room", ada=1, bob=1), Device(rig, "car", cy=1)
    with ProfileStore(car.folder) as store:
        for turns in 1, 2:
            store["ada"] = Profile(turns)
    room.start()
    await_published(assistant, "ada", turns=1)
    await_published(assistant, "bob", turns=1)
    room.stop()
    car.start()
    await_published(assistant, "ada", turns=2)
    await_published(assistant, "cy", turns=1)
    car.stop()
    send(assistant, record_of("last"))
    room.start().assistant.send("user", id="ada")
    wait_until(lambda: {"cy", "last"} <= room.turns().keys())
    room.stop()
    assert room.turns() == {"ada": 2, "bob": 1, "cy": 1, "last": 1}
    assert car.turns() == {"ada": 2, "bob": 1, "cy": 1}


def test_forget_reaches_the_broker_and_devices_that_were_away(rig, assistant, edgeturn):
    room = Device(rig, "room", ada=5, bob=5).start()
    await_published(assistant, "ada", turns=5)
    await_published(assistant, "bob", turns=5)
    room.assistant.send("forget", id="ada")
    room.assistant.send("forget", id="cy")  # whom only the car knows
    assert edgeturn("users", "forget", "bob", "--state-dir", room.folder).returncode == 0
    for user in "ada", "bob", "cy":
        await_published(assistant, user, turns=None)
    room.stop()

    afterwards = rig.subscribe()
    car = Device(rig, "car", ada=9, bob=9, cy=9, dee=9).start()
    car.await_turns(dee=9)
    await_published(afterwards, "dee", turns=9)
    car.stop()
    for user in "ada", "bob", "cy":  # not even for a moment did the car put one back
        assert [record.profile for record in published(afterwards, user)] == [None]


def test_a_forgotten_user_stops_being_the_current_one_on_every_device(rig, assistant):
    room, car, shed = (Device(rig, name).start() for name in ("room", "car", "shed"))
    car.hear_a_turn_of("adelaide")
    shed.assistant.send("user", id="adelaide")
    shed.assistant.await_state(user="adelaide")
    shed.await_turns(adelaide=1)
    shed.stop()
    room.assistant.send("forget", id="adelaide")
    await_published(assistant, "adelaide", turns=None)
    shed.start()
    for device in car, shed:
        device.assistant.await_state(user="default")
    car.microphone.play(command())
    car.await_turns(default=1)

    for device in room, car, shed:
        device.stop()
        assert not any("adelaide" in path.read_text() for path in device.folder.rglob("*.json"))
    await_published(assistant, "adelaide", turns=None)


def test_a_tombstone_arrives_among_more_records_than_the_broker_would_queue(rig):
    room, sender = Device(rig, "room", ada=1), rig.subscribe()
    for number in range(1500):
        send(sender, Record(key_of(f"user {number}")).forgotten())
    # Only its receipt shows that the broker has it: a listener's queue may overflow here too.
    wait_until(send(sender, Record(key_of("ada")).forgotten()).is_published)
    room.start(prelude="import os; os.fsync = lambda _: None")
    wait_until(lambda: len(list(room.folder.glob("profiles/*.json"))) == 1501)
    room.await_turns()


def test_a_stale_copy_or_a_restarted_broker_is_put_right(rig, assistant):
    room = Device(rig, "room", ada=3, bob=1).start()
    room.assistant.send("forget", id="bob")
    await_published(assistant, "bob", turns=None)
    count = len(published(assistant, "bob"))
    send(assistant, record_of("bob", turns=50))
    wait_until(lambda: len(published(assistant, "bob")) == count + 2)
    await_published(assistant, "bob", turns=None)

    rig.broker.stop()
    rig.broker.start()
    afterwards = rig.subscribe()
    await_published(afterwards, "ada", turns=3)
    await_published(afterwards, "bob", turns=None)


@pytest.fixture
def bad_records():
    """What is sent on Ada's topic, and the cause in the log."""
    sound = record_of("ada", turns=2).to_bytes()
    return {
        b"\xff\x00": "not JSON",
        b"[" * 10_000: "not JSON",
        sound + b" " * 1_000_000: "larger than",
        sound.replace(b"0.0", b"NaN"): "must be between",
        sound.replace(b'"ada"', b'"../x"'): "user must be",
        sound.replace(b'"format": 1', b'"format": 2'): "newer edgeturn",
        record_of("bob").to_bytes(): "another topic",
    }


def test_bad_records_and_too_many_users_are_refused(rig, assistant, bad_records):
    prelude = "from edgeturn.integrations import fleet; fleet.MAX_USERS = 2"
    room = Device(rig, "room", ada=1).start(prelude=prelude)
    await_published(assistant, "ada", turns=1)
    for payload in bad_records:
        send(assistant, record_of("ada"), payload)
    for user in "default", "cy", "dee":
        send(assistant, record_of(user))
    causes = [*bad_records.values(), "not shared", "already has 2 users"]
    room.service.await_log("refused a profile", len(causes))
    room.stop()

    for cause, line in zip(causes, room.service.lines_with("refused a profile"), strict=True):
        assert cause in line
    assert room.turns() == {"ada": 1, "cy": 1}
