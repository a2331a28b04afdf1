"""The .deb and its units under a real systemd. It needs root, so `make test` leaves it out:

packaging/with-systemd.sh .venv/bin/python -m pytest tests/packaging/under_systemd.py
"""

import asyncio
import importlib.metadata
import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info

from benchmarks.wyoming import upload
from edgeturn.audio import _native
from edgeturn.recognizers.store import find_model
from examples.rig import FakeLoudspeaker, FakeMicrophone, Mosquitto, Subscriber, wait_until
from examples.rig.speech import recording
from tests.integrations.assist.stand_in import StandIn
from tests.packaging.tools import REQUEST, built, pinned, rebuild_microphone, run
from tests.scenarios.stage import scene
from tests.transcribers.servers import TEXT, OpenAiServer

UNITS = Path("/run/units")
FOLDER = Path("/run/rig")  # the service cannot see /tmp
LOG = FOLDER / "log"
CONFIG = Path("/etc/edgeturn/edgeturn.toml")
PASSWORD = Path("/etc/edgeturn/mqtt-password")
KEY = Path("/etc/edgeturn/transcriber-key")
LIBRARIES = Path("/usr/lib/edgeturn", Path("/usr/bin/python3").resolve().name)
TEST_SETTINGS = f"""
[Service]
WatchdogSec=3
TimeoutStartSec=20
RestartSec=0.1
StandardOutput=append:{LOG}
Environment=ALSA_CONFIG_PATH={FOLDER}/alsa.conf
ReadWritePaths={FOLDER}
"""


def install():
    """The package, with this machine's compiled code in place of arm64's."""
    run("dpkg", "--force-architecture,depends", "--install", built("*_arm64.deb"))
    shutil.copy(_native.__file__, LIBRARIES / "edgeturn/audio")
    for name in pinned():
        for file in importlib.metadata.files(name):
            if file.parts[0] != ".." and file.suffix != ".pyc":
                (LIBRARIES / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), LIBRARIES / file)
    run("/usr/bin/python3", "-m", "compileall", "-q", LIBRARIES)


@pytest.fixture(scope="module")
def installed():
    assert os.getppid() == 1 and UNITS.is_dir(), "run this through packaging/with-systemd.sh"
    for name in "edgeturn.service", "edgeturn-wyoming.service":
        (UNITS / name).symlink_to(f"/usr/lib/systemd/system/{name}")
        (UNITS / f"{name}.d").mkdir()
        (UNITS / f"{name}.d/test.conf").write_text(TEST_SETTINGS)
    install()
    return CONFIG.read_text()


@pytest.fixture(autouse=True)
def microphone(installed):
    FOLDER.mkdir()
    microphone = FakeMicrophone(FOLDER, speed=3)
    rebuild_microphone(FOLDER, "cc")
    shutil.chown(FOLDER / "microphone.raw", group="audio")
    (FOLDER / "microphone.raw").chmod(0o660)
    CONFIG.write_text('name = "kitchen"\n' + installed)
    run("/usr/bin/edgeturn", "models", "fetch", "moonshine", "--from", find_model("moonshine"))
    yield microphone
    run("systemctl", "stop", "edgeturn", "edgeturn-wyoming")
    print(LOG.read_text())
    shutil.rmtree(FOLDER)


@pytest.fixture
def assistant():
    """On a broker that wants the password in /etc/edgeturn."""
    run("mosquitto_passwd", "-c", "-b", FOLDER / "passwords", "pi", "secret")
    PASSWORD.touch(0o600)
    PASSWORD.write_text("secret\n")
    broker = Mosquitto(FOLDER, f"password_file {FOLDER}/passwords")
    settings = f'[mqtt]\nbroker = "{broker.address}"\nusername = "pi"\n'
    CONFIG.write_text(CONFIG.read_text().replace("[mqtt]\n", settings))
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set("pi", "secret")
    broker.start()
    with closing(Subscriber(broker.port, "kitchen", client)) as assistant:
        yield assistant
    broker.stop()
    PASSWORD.unlink()


def show(name, unit="edgeturn"):
    return run("systemctl", "show", "--value", "--property", name, unit).strip()


def await_another_process(pid, unit="edgeturn"):
    wait_until(lambda: show("MainPID", unit) != pid and show("SubState", unit) == "running")


def test_it_hears_a_turn_and_saves_the_profile_when_stopped(microphone, assistant):
    run("systemctl", "start", "edgeturn")
    status = Path(f"/proc/{show('MainPID')}/status")
    assert status.owner() == "edgeturn"
    assert "Seccomp:\t2" in status.read_text()
    assistant.await_availability("online")
    for turn in 1, 2:  # the first may be saved at once
        microphone.play(recording(0.5, REQUEST, 4))
        assert assistant.await_event("commit", turn)["text"]

    def saved_turns():
        users = json.loads(run("/usr/bin/edgeturn", "users", "export"))["users"]
        return users.get("default", {}).get("turns")

    assert saved_turns() != 2
    run("systemctl", "stop", "edgeturn")
    assert show("Result") == "success"
    assert saved_turns() == 2


def test_the_doctor_needs_no_options(microphone, assistant):
    microphone.play(recording(REQUEST))
    report = run("/usr/bin/edgeturn", "doctor", env=microphone.environment)
    assert "/var/lib/edgeturn" in report
    LOG.write_text(report)


def test_it_waits_for_a_microphone_and_a_broker(microphone):
    microphone.unplug()
    run("systemctl", "start", "edgeturn")
    pid = show("MainPID")
    time.sleep(7)  # more than two watchdog periods
    assert (show("SubState"), show("MainPID")) == ("running", pid)
    assert "waiting for the microphone" in LOG.read_text()
    assert "waiting for the broker" in LOG.read_text()


@pytest.mark.parametrize("unit", ["edgeturn", "edgeturn-wyoming"])
def test_the_watchdog_replaces_a_frozen_process(unit):
    run("systemctl", "start", unit)
    os.kill(int(pid := show("MainPID", unit)), signal.SIGSTOP)
    await_another_process(pid, unit)


def test_a_crash_is_followed_by_another_start():
    module = LIBRARIES / "edgeturn/cli/run.py"
    source = module.read_text()
    module.write_text("1 / 0")
    run("systemctl", "start", "--no-block", "edgeturn")
    wait_until(lambda: int(show("NRestarts")) > 6)  # past systemd's usual limit
    module.write_text(source)
    await_another_process("0")


def test_without_a_model_it_says_so_once():
    shutil.rmtree("/var/lib/edgeturn/models/moonshine")
    assert subprocess.run(["systemctl", "start", "edgeturn"]).returncode
    time.sleep(1)
    assert show("ActiveState") == "failed"
    [line] = LOG.read_text().splitlines()
    assert line.endswith("run: edgeturn models fetch moonshine")


def test_the_wyoming_server_answers():
    async def describe():
        async with AsyncTcpClient("127.0.0.1", 10300) as client:
            await client.write_event(Describe().event())
            return Info.from_event(await client.read_event())

    run("systemctl", "start", "edgeturn-wyoming")
    assert asyncio.run(describe()).asr[0].name == "edgeturn"


def test_the_transcriber_gets_its_key_from_a_credential():
    KEY.touch(0o600)
    KEY.write_text("secret\n")
    with OpenAiServer() as server:
        settings = f'[transcriber]\nuri = "{server.uri}"\n'
        CONFIG.write_text(CONFIG.read_text().replace("[transcriber]\n", "") + settings)
        run("systemctl", "start", "edgeturn-wyoming")
        assert upload("tcp://127.0.0.1:10300", recording(0.5, REQUEST), "hall") == TEXT
    assert server.requests[-1].headers["Authorization"] == "Bearer secret"


def test_after_setup_it_is_a_satellite_that_answers_aloud(tmp_path):
    microphone, loudspeaker = FakeMicrophone(FOLDER, in_room=True), FakeLoudspeaker(FOLDER)
    rebuild_microphone(FOLDER, "cc")
    home = StandIn(tmp_path / "home")
    home.start()
    options = "--assist", home.settings.url, "--token-file", home.settings.token_file
    run("/usr/bin/edgeturn", "setup", *options, env={**os.environ, **microphone.environment})
    for file in *FOLDER.glob("*.raw"), FOLDER / "air":
        file.chmod(0o666)
    run("systemctl", "start", "edgeturn")
    wait_until(lambda: "knows 12 names" in LOG.read_text(), LOG.read_text)
    earlier = np.count_nonzero(loudspeaker.played)
    microphone.play(scene(1, "Okay Nabu, what time is it?", 2))
    wait_until(lambda: np.count_nonzero(loudspeaker.played) > earlier + 16_000, LOG.read_text)
    assert "half past nine" in home.spoken[-1]
    assert show("StatusText") == "microphone: ok; Home Assistant: ok; loudspeaker: ok"


def test_configuring_the_package_restarts_it():
    run("systemctl", "start", "edgeturn")
    pid = show("MainPID")
    run("dpkg-reconfigure", "edgeturn")
    await_another_process(pid)
