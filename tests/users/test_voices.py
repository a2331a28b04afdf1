"""Where voiceprints are kept, and that `forget` reaches them by every way."""

import json
import stat

import pytest

from edgeturn.errors import EdgeturnError
from edgeturn.users.profile import MAX_VOICES, Profile, SharedProfile
from edgeturn.users.record import Record, key_of
from edgeturn.users.store import ProfileStore
from edgeturn.users.voices import MAX_ENROLLED, EnrolledVoice

ANNA = EnrolledVoice("anna", "network", 5.0, 4.0, (0.6, 0.8))


@pytest.fixture
def store(tmp_path):
    with ProfileStore(tmp_path) as store:
        store.voices["anna"] = ANNA
        yield store


@pytest.fixture
def file(store, tmp_path):
    return tmp_path / "voices" / f"{key_of('anna')}.json"


def test_a_voiceprint_is_private_and_in_no_record(store, file, tmp_path):
    store["anna"] = Profile(turns=1)
    assert dict(ProfileStore(tmp_path).voices) == {"anna": ANNA}
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "0.6" not in repr(ANNA) + store.record(key_of("anna")).to_bytes().decode()


def test_another_devices_forget_erases_it_but_not_a_later_enrolment(store, file):
    store.merge(Record(key_of("anna")).forgotten())
    assert "anna" not in store.voices
    store.flush_if_due()
    assert not file.exists()
    store.forget("anna")
    store.voices["anna"] = ANNA
    store.flush_if_due()
    assert "anna" in store.voices


def test_one_that_cannot_be_erased_is_out_of_use_until_it_can(service_account, caplog):
    state_dir, as_service = service_account
    with as_service():
        store = ProfileStore(state_dir)
        store.voices["anna"] = ANNA
        (folder := state_dir / "voices").chmod(0o500)
        del store.voices["anna"]
        assert "not erased yet" in caplog.text
        assert not store.voices
        folder.chmod(0o700)
        store.flush_if_due()
        assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "change",
    [{"voiceprint": [0.123, 9]}, {"voiceprint": [0.123, "x"]}, {"format": 2}, {"user": "b"}],
)
def test_a_damaged_file_is_named_once_and_never_quoted(store, file, caplog, change):
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert not store.voices
    assert not store.voices
    assert caplog.text.count(f"{file} is damaged") == 1
    assert "0.123" not in caplog.text
    del store.voices["anna"]
    assert not file.exists()


def test_only_so_many_can_enrol(store):
    for number in range(MAX_ENROLLED - 1):
        store.voices[f"user {number}"] = ANNA
    store.voices["anna"] = ANNA
    with pytest.raises(EdgeturnError, match="forget one first"):
        store.voices["one more"] = ANNA


def test_the_tempos_of_a_shared_profile_are_stored_and_checked():
    def stored(*voices):
        record = Record(key_of("default")).updated("default", SharedProfile(3, voices=voices))
        return Record.from_bytes(record.to_bytes()).profile

    slow = Profile().with_turn([1.2, 0.9])
    assert stored(*[slow] * MAX_VOICES).voices == (slow,) * MAX_VOICES
    for voices in [slow] * (MAX_VOICES + 1), [Profile(turns=-1)], [SharedProfile()]:
        with pytest.raises(EdgeturnError):
            stored(*voices)


def test_pooled_profiles_are_what_one_would_have_learned():
    first, second = Profile().with_turn([0.3, 1.0]), Profile().with_turn([2.0])
    both = first.with_turn([2.0])
    assert first.pooled(second).turns == both.turns
    assert vars(first.pooled(second).log_pause_s) == pytest.approx(vars(both.log_pause_s))
