import json
import os

import pytest

from edgeturn.cli import main
from edgeturn.users.profile import Profile
from edgeturn.users.record import key_of
from edgeturn.users.store import ProfileStore

ANNA = Profile(turns=12).with_pauses([0.5, 2.0])


@pytest.fixture
def users(tmp_path, capsys):
    """Runs the command on a store that holds Anna and Bob."""
    with ProfileStore(tmp_path) as store:
        store.update(anna=ANNA, bob=Profile(turns=1))

    def run(*words, status=0):
        assert main(["users", *words, "--state-dir", str(tmp_path)]) == status
        return "".join(capsys.readouterr())

    return run


def test_list_show_and_export_read_without_writing(users, files):
    before = files()
    rows = [line.split() for line in users().splitlines()[1:]]
    assert rows == [["anna", "12", "1.00", "s", "-"], ["bob", "1", "-", "-"]]
    assert users("list") == users()
    assert "own pause        1.00 s" in users("show", "anna")
    assert list(json.loads(users("export"))["users"]) == ["anna", "bob"]
    assert json.loads(users("export", "anna"))["users"]["anna"]["log_pause_s"]["count"] == 2
    assert files() == before


def test_both_spellings_of_an_accent_are_one_user(users, tmp_path):
    with ProfileStore(tmp_path) as store:
        store["Zo\u00eb"] = ANNA
    assert users("show", "Zoe\u0308") == users("show", "Zo\u00eb")


@pytest.mark.parametrize(("uid", "hinted"), [(0, False), (1000, True)])
def test_only_those_who_are_not_root_are_sent_to_sudo(tmp_path, capsys, monkeypatch, uid, hinted):
    monkeypatch.setattr("edgeturn.cli.users.SYSTEM_CONFIG", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    assert main(["users", "--state-dir", str(tmp_path)]) == 0
    assert capsys.readouterr().out.endswith("use sudo\n") == hinted


def test_options_may_come_before_the_action(users, tmp_path, capsys):
    assert main(["users", "--state-dir", str(tmp_path), "show", "anna"]) == 0
    assert "12" in capsys.readouterr().out


@pytest.mark.parametrize("action", ["show", "export", "forget"])
@pytest.mark.parametrize(("user", "cause"), [("Anna", "no profile"), ("../x", "must be")])
def test_an_unknown_or_bad_id_is_one_line_and_changes_nothing(users, files, action, user, cause):
    before = files()
    (line,) = users(action, user, status=1).splitlines()
    assert cause in line
    assert files() == before


def test_a_damaged_file_is_named_and_can_be_forgotten(users, tmp_path, caplog):
    path = tmp_path / "profiles" / f"{key_of('anna')}.json"
    path.write_bytes(path.read_bytes()[:-9])
    assert "bob" in users("list", status=1)
    assert f"{path} is damaged" in caplog.text
    users("forget", "anna")
    assert not any(b"anna" in path.read_bytes() for path in tmp_path.rglob("*.json"))


def test_a_running_service_does_not_write_a_forgotten_profile_back(users, tmp_path):
    with ProfileStore(tmp_path) as service:
        service["anna"] = Profile(turns=13)  # not saved yet
        mid_turn = service["anna"]
        users("forget", "anna")
        assert "anna" not in service
        service["anna"] = Profile(turns=mid_turn.turns + 1)
        service.close()
        assert list(service) == list(ProfileStore(tmp_path)) == ["bob"]
        service["anna"] = Profile(turns=1)
    assert ProfileStore(tmp_path)["anna"] == Profile(turns=1)


def test_in_a_fleet_a_user_known_only_elsewhere_can_be_forgotten(users, tmp_path):
    (tmp_path / "fleet.toml").write_text("fleet.share_profiles = true")
    users("forget", "carla", "--config", str(tmp_path / "fleet.toml"))
    assert ProfileStore(tmp_path).record(key_of("carla")).forgets


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_writes_stays_usable_by_the_service(service_account, caplog):
    state_dir, as_service = service_account
    with ProfileStore(state_dir) as store:
        store["anna"] = ANNA
    assert main(["users", "forget", "anna", "--state-dir", str(state_dir)]) == 0
    with as_service():
        with ProfileStore(state_dir) as service:
            service["anna"] = Profile(turns=1)
        assert ProfileStore(state_dir)["anna"] == Profile(turns=1)
    assert not caplog.messages
