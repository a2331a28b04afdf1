"""Several people at one device: each has their own tempo, and those who enrol are named."""

import json
from dataclasses import replace
from statistics import median

import pytest

from edgeturn import Config, EdgeturnError, Engine
from edgeturn.audio import RATE
from edgeturn.config import ProfileSettings, VoiceSettings
from edgeturn.controls import Enrol, Forget, Mute, SetUser
from edgeturn.users.profile import Profile
from edgeturn.users.store import ProfileStore
from tests.scenarios.stage import ASSISTANT, USER, models, only, say, scene, seconds

ADA, BEN, GUEST = USER, ASSISTANT, "en_US-kristin-medium"
REQUESTS = [
    "open the garage door.",
    "what is the weather like today?",
    "play some jazz in the kitchen.",
    "set a timer for ten minutes.",
    "add butter to my shopping list.",
]
LATER = "remind me to water the plants."


class Device:
    def __init__(self, stored=None, **settings):
        self.engine = Engine(Config(**settings), models("none"), stored)

    def hear(self, *parts):
        return self.engine.feed(scene(0.5, *parts, 9))

    def names(self, voice, text=LATER):
        (user,) = {each.user for each in self.hear(say(text, voice)) if hasattr(each, "user")}
        return user

    def wait_s(self, voice, text=LATER):
        start_s = self.engine.t
        (respond,) = only("respond", self.hear(say(text, voice)))
        return respond.t - start_s - seconds(0.5, say(text, voice))

    def hesitate(self, voice, number):
        self.hear(say(REQUESTS[number % 5], voice), 0.85, say(REQUESTS[number % 3], voice))

    def enrol(self, user, voice):
        self.engine.control(Enrol(user))
        for text in REQUESTS:
            assert self.names(voice, text) == user
        return self.engine.status.enrolment.result


def live_together(device):
    for number in range(5):
        device.hesitate(BEN, number)
        device.wait_s(ADA, REQUESTS[number])


def test_a_hesitant_person_gets_their_time_and_slows_nobody_also_after_a_restart(tmp_path):
    new_s = {voice: Device().wait_s(voice) for voice in (ADA, BEN)}
    with ProfileStore(tmp_path) as profiles:
        live_together(device := Device(profiles))
        waits_s = [(device.wait_s(ADA), device.wait_s(BEN))]
    restarted = Device(ProfileStore(tmp_path))
    for brisk_s, hesitant_s in [*waits_s, (restarted.wait_s(ADA), restarted.wait_s(BEN))]:
        assert brisk_s <= 1.15 * new_s[ADA]
        assert hesitant_s >= 1.5 * new_s[BEN]
    (file,) = (path for path in tmp_path.rglob("*") if path.is_file())
    voices = json.loads(file.read_bytes())["profile"]["voices"]
    assert {tuple(voice) for voice in voices} == {tuple(vars(Profile()))}


def test_with_identify_off_they_share_one_tempo():
    live_together(device := Device(voices=VoiceSettings(identify=False)))
    assert device.wait_s(ADA) > 1.5 * Device().wait_s(ADA)
    with pytest.raises(EdgeturnError, match="identify is off"):
        device.engine.control(Enrol("ada"))


def test_a_fluent_voice_gives_back_a_stored_tempo_that_is_not_its_own():
    slow = Profile().with_turn([1.5]).with_turn([1.5]).with_turn([1.5])
    device, new_s = Device({"default": slow}), Device().wait_s(ADA)
    waits_s = [device.wait_s(ADA) for _ in range(7)]
    assert waits_s[0] > 2 * new_s
    assert median(waits_s) <= 1.15 * new_s


def test_forgetting_the_shared_user_drops_every_voices_tempo(tmp_path):
    live_together(device := Device(profiles := ProfileStore(tmp_path)))
    profiles.close()
    with ProfileStore(tmp_path) as elsewhere:
        elsewhere.forget("default")
    assert device.wait_s(BEN) == pytest.approx(Device().wait_s(BEN), abs=0.1)


def test_with_learning_off_a_profile_applies_but_never_changes():
    profiles = {"default": (slow := Profile().with_turn([1.5, 1.5, 1.5]))}
    device = Device(profiles, profiles=ProfileSettings(learn=False))
    assert device.wait_s(ADA) > 2 * Device().wait_s(ADA)
    device.hesitate(ADA, 0)
    assert profiles == {"default": slow}


@pytest.fixture
def home(tmp_path):
    with ProfileStore(tmp_path) as profiles:
        device = Device(profiles)
        assert [device.enrol("ada", ADA), device.enrol("ben", BEN)] == ["enrolled"] * 2
        device.profiles = profiles
        yield device


def test_members_are_named_a_guest_is_not_and_a_command_wins(home):
    assert [home.names(voice) for voice in (ADA, GUEST, BEN)] == ["ada", "default", "ben"]
    assert (home.engine.status.user, home.engine.status.speaker) == ("default", "ben")
    home.engine.control(SetUser("carla"))
    assert home.names(ADA) == "carla"
    home.engine.control(SetUser("default"))
    assert home.names(ADA) == "ada"


def test_a_members_profile_applies_to_that_very_turn(home):
    before_s = home.wait_s(BEN), home.wait_s(ADA)
    home.profiles["ben"] = home.profiles["ben"].with_turn([1.5] * 6)
    assert home.wait_s(BEN) > 2 * before_s[0]
    assert home.wait_s(ADA) == pytest.approx(before_s[1], abs=0.1)


def test_forget_erases_the_voiceprint_at_once(home, tmp_path):
    assert home.names(ADA) == "ada"
    home.engine.control(Forget("ada"))
    assert not any(b"ada" in path.read_bytes() for path in (tmp_path / "voices").iterdir())
    assert home.engine.status.speaker == "default"
    assert [home.names(ADA), home.names(BEN)] == ["default", "ben"]


def test_a_turn_does_not_bring_back_a_member_who_is_forgotten_meanwhile(home, tmp_path):
    audio = scene(0.5, say(LATER, ADA), 9)
    paused = round(seconds(0.5, say(LATER, ADA), 0.5) * RATE)
    assert not only("commit", home.engine.feed(audio[:paused]))
    with ProfileStore(tmp_path) as elsewhere:
        elsewhere.forget("ada")
    assert only("commit", home.engine.feed(audio[paused:]))
    assert "ada" not in home.profiles


def test_another_networks_voiceprint_is_never_read(home, caplog):
    retrained = replace(models("none"), voiceprint_network="0" * 16)
    home.engine = Engine(models=retrained, profiles=home.profiles)
    assert [home.names(ADA), home.names(ADA)] == ["default"] * 2
    assert caplog.text.count("ada enrolled with another voiceprint network") == 1


def test_an_enrolment_that_is_left_or_muted_enrols_nobody(tmp_path):
    device = Device(ProfileStore(tmp_path))
    device.engine.control(Enrol("ada"))
    device.hear(say(LATER, ADA), 55)
    assert device.engine.status.enrolment.result == "nobody spoke for 60 s"
    assert device.names(GUEST) == "default"
    device.engine.control(Enrol("ada"))
    device.engine.control(Mute())
    assert "muted" in device.engine.status.enrolment.result
    with pytest.raises(EdgeturnError, match="muted"):
        device.engine.control(Enrol("ada"))
    assert not (tmp_path / "voices").exists()
