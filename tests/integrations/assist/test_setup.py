"""`edgeturn setup` and `doctor`, on a device with two microphones and two loudspeakers."""

import os
import pty
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from edgeturn.config import Config, load_config
from edgeturn.doctor.assist import check_assist
from edgeturn.doctor.settings_file import change_settings
from examples.rig import FakeLoudspeaker, FakeMicrophone
from examples.rig.speech import recording
from tests.integrations.assist.stand_in import TOKEN

SHIPPED = Path(__file__).parents[3] / "config/edgeturn.toml"
SPEED = 2


@pytest.fixture
def devices(tmp_path):
    """The environment that has them. Only `usb` hears, and only `jack` is heard."""
    dead = FakeMicrophone(tmp_path, speed=8, ticks=False)
    FakeMicrophone(tmp_path, speed=SPEED, name="usb", in_room=True, repeats=True).play(recording(9))
    FakeLoudspeaker(tmp_path, "hdmi", speed=8, in_room=False)
    FakeLoudspeaker(tmp_path, "jack", speed=SPEED)
    return {**dead.environment, "XDG_STATE_HOME": str(tmp_path / "state")}


def converse(command, environment, answers):
    """On a terminal. Each answer follows its question. Returns the status and the output."""
    ours, its = pty.openpty()
    process = subprocess.Popen(
        command, stdin=its, stdout=its, stderr=its, env=environment, start_new_session=True
    )
    os.close(its)
    shown, read_to = "", 0
    with os.fdopen(ours, "r+b", buffering=0) as terminal:
        try:
            while True:
                shown += terminal.read(4096).decode()
                if answers and answers[0][0] in shown[read_to:]:
                    read_to = len(shown)
                    terminal.write(f"{answers.pop(0)[1]}\n".encode())
        except OSError:
            return process.wait(), shown


def test_it_asks_three_things_finds_the_rest_and_the_doctor_agrees(
    home, devices, tmp_path, edgeturn
):
    folder, token = tmp_path / "etc", home.settings.token_file.read_text()
    folder.mkdir()
    (path := folder / "edgeturn.toml").write_text(SHIPPED.read_text())
    environment = {**devices, "CREDENTIALS_DIRECTORY": str(folder)}  # as under the package's sudo
    status, shown = converse(
        [sys.executable, "-m", "edgeturn", "setup", "--config", str(path)],
        {**os.environ, **environment},
        [
            ("address", f"{home.settings.url}/lovelace/0"),
            ("paste it", "a.mistyped.token"),
            ("paste it", token),
            ("Which area", "kitchen"),
        ],
    )
    assert status == 0, shown
    assert token not in shown + path.read_text()
    assert {name: table for name, table in tomllib.loads(path.read_text()).items() if table} == {
        "assist": {"url": home.settings.url, "area": "kitchen"},
        "microphone": {"device": "usb"},
        "playback": {"device": "jack"},
    }
    assert set(SHIPPED.read_text().splitlines()) <= set(path.read_text().splitlines())
    assert (folder / "edgeturn.toml.1").read_text() == SHIPPED.read_text()
    assert (folder / "home-assistant-token").stat().st_mode & 0o777 == 0o600

    result = edgeturn("doctor", "--config", path, "--seconds", "0.5", **environment)
    report = {line.split()[1]: line for line in result.stdout.splitlines()}
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert "broker" not in report
    assert report["area"].split() == ["ok", "area", "Kitchen"]
    assert "12 of entities, 6 of areas" in report["names"]
    assert "takes the token" in report["assist"]
    assert "begins in" in report["speech"]
    assert "the echo is" in report["loudspeaker"]


def test_a_failure_names_its_cause_and_writes_nothing(stand_in, devices, tmp_path, edgeturn):
    before = set(tmp_path.iterdir())
    options = ["--assist", stand_in.settings.url, "--token-file", stand_in.settings.token_file]
    result = edgeturn("setup", *options, "--area", "Attic", **devices)
    assert result.returncode == 1
    assert "no area called 'Attic'" in result.stderr
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff# mine\r\nname = "pi"\r\n[assist]\r\narea = "Hall"  # here\r\ntoken_file = "a"\r\n',
        '# mine\nname = "pi"\nassist.area = "Hall"\nassist.token_file = "a"',
        '# mine\nname = "pi"\nassist = { area = "Hall", token_file = "a" }\n',
    ],
)
def test_a_users_file_keeps_all_else_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "edgeturn.toml").write_bytes(text.encode())
    path.chmod(0o640)
    odd = 'hw:CARD=a"\\b,DEV=0'
    changes = {"assist.url": "http://a", "assist.token_file": None, "microphone.device": odd}
    copy = change_settings(path, changes)
    config = load_config(path)
    assert (config.name, config.microphone.device) == ("pi", odd)
    assert config.assist == replace(Config().assist, url="http://a", area="Hall")
    assert "# mine" in path.read_text()
    assert (copy.read_bytes(), path.stat().st_mode & 0o777) == (text.encode(), 0o640)
    assert change_settings(path, changes) is None
    assert change_settings(path, {"name": "hall"}) != copy


def test_the_doctor_names_each_fault(stand_in, monkeypatch, tmp_path):
    monkeypatch.setattr("edgeturn.doctor.assist.check_loudspeaker", lambda *_: None)

    def failures(**settings):
        findings = filter(None, check_assist(Config(assist=replace(stand_in.settings, **settings))))
        return {each.subject: str(each) for each in findings if each.verdict == "FAIL"}

    assert not failures()
    (tmp_path / "old").write_text(TOKEN[:-1])
    assert "refuses the token" in failures(token_file=tmp_path / "old")["assist"]
    assert "needs a token" in failures(token_file=None)["assist"]
    assert "it has 'Home Assistant'" in failures(pipeline="Jeeves")["assist"]
    stand_in.is_admin, stand_in.pipeline["tts_engine"] = False, None
    assert failures(area="Attic").keys() == {"area", "names", "speech"}
    assert not (stand_in.runs or stand_in.devices)
    stand_in.stop()
    assert "Connection refused" in failures()["assist"]
    stand_in.start()
