"""The cross-built package, installed by dpkg and run as a Cortex-A53. `make test-arm` runs this."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import soundfile

from edgeturn.audio import RATE
from edgeturn.recognizers.store import find_model
from examples.rig.speech import recording
from tests.audio.test_files import encode
from tests.echo.scenes import echo_scene, talk
from tests.packaging.tools import (
    CHECKOUT,
    REQUEST,
    built,
    conversation,
    rebuild_microphone,
    replayed,
    run,
)

PYTHONS = ["3.11", "3.13"]
# Sums round differently on ARM, and Moonshine's 8-bit kernels more so. All else must be equal.
TOLERANCES = {
    "none": {"t": 0.021, "wait": 0.021, "probability": 0.01},
    "moonshine": {"t": 0.101, "wait": 0.101, "probability": 0.05, "confidence": 0.05},
}


class Device:
    """A folder that stands for a Pi's disk."""

    def __init__(self, root):
        self.root = root
        self.config = root / "etc/edgeturn/edgeturn.toml"
        self.state = root / "var/lib/edgeturn"
        (root / "var/lib/dpkg").mkdir(parents=True)
        self.dpkg("--install", built("*_arm64.deb"))

    def dpkg(self, *arguments):
        forced = "--force-architecture,depends,script-chrootless,confdef"
        options = [f"--root={self.root}", f"--log={self.root}/dpkg.log", forced]
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        run("fakeroot", "dpkg", *options, *arguments, env=environment)

    def edgeturn(self, version):
        return [*python(version), self.root / "usr/bin/edgeturn"]


def sysroot(version):
    return CHECKOUT / f"build/arm64/sysroot-{version}"


def python(version):
    qemu = ["qemu-aarch64-static", "-cpu", "cortex-a53", "-L", sysroot(version)]
    return [*qemu, sysroot(version) / f"usr/bin/python{version}", "-IS"]


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    return Device(tmp_path_factory.mktemp("device"))


def assert_replays_as_here(command, folder, recognizer):
    file = conversation(folder)
    expected = replayed([sys.executable, "-m", "edgeturn"], file, recognizer)
    assert expected[-1]["event_type"] == "commit"
    for event in expected:
        for key in event.keys() & TOLERANCES[recognizer].keys():
            event[key] = pytest.approx(event[key], abs=TOLERANCES[recognizer][key])
    assert replayed(command, file, recognizer) == expected


def test_the_wheel_holds_neon_code(tmp_path):
    with zipfile.ZipFile(built("*-cp311-abi3-linux_aarch64.whl")) as wheel:
        library = wheel.extract("edgeturn/audio/_native.abi3.so", tmp_path)
    assert re.search(r"fmla\s+v\d+\.4s", run("aarch64-linux-gnu-objdump", "-d", library))


@pytest.mark.parametrize("version", PYTHONS)
def test_replay_gives_the_same_events_as_here(device, tmp_path, version):
    assert_replays_as_here(device.edgeturn(version), tmp_path, "none")


@pytest.mark.parametrize("version", PYTHONS)
def test_debians_decoder_reads_what_phones_and_browsers_record(device, tmp_path, version):
    files = [encode(tmp_path / name) for name in ("a.m4a", "a.webm", "a.mp3")]
    output = run(*device.edgeturn(version), "replay", "--recognizer", "none", *files)
    assert output.count(" commit\n") == len(files)


def test_the_echo_is_cancelled_with_debians_speexdsp(device, tmp_path):
    played = echo_scene(talk(7), 5, recording(3.0, REQUEST), delay_s=0.1)
    soundfile.write(tmp_path / "a.wav", np.c_[played.microphone, played.reference], RATE)
    options = "--json", "--recognizer", "none", "--reference-channel", "1"
    lines = run(*device.edgeturn("3.11"), "replay", *options, tmp_path / "a.wav").splitlines()
    (commit,) = (event for event in map(json.loads, lines) if event["event_type"] == "commit")
    assert commit["start"] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("version", PYTHONS)
def test_the_package_carries_the_wake_words(device, tmp_path, version):
    soundfile.write(
        tmp_path / "a.wav", recording(1.0, REQUEST, 1.0, "hey Jarvis", 0.6, REQUEST), RATE
    )
    options = "--json", "--recognizer", "moonshine", "--wake-word", "hey_jarvis"
    command = *device.edgeturn(version), "replay", *options, tmp_path / "a.wav"
    lines = run(*command, env={"EDGETURN_MODELS": find_model("moonshine").parent}).splitlines()
    kinds = [json.loads(line)["event_type"] for line in lines]
    assert (kinds[0], kinds.count("commit")) == ("wake", 1)


def test_moonshine_installs_offline_and_hears_the_same_as_here(device, tmp_path):
    edgeturn = device.edgeturn("3.13")
    run(*edgeturn, "models", "fetch", "moonshine", "--from", find_model("moonshine"), env={})
    assert (device.state / "models/moonshine").is_dir()
    assert_replays_as_here(edgeturn, tmp_path, "moonshine")


@pytest.mark.parametrize("version", PYTHONS)
def test_the_optional_libraries_load(device, version):
    script = (
        "import sys; sys.path.insert(0, sys.argv[1]);"
        "import rich.live, edgeturn.integrations.wyoming.server, edgeturn.transcribers.openai;"
        "import cffi, hassil, home_assistant_intents, edgeturn.cli.setup;"
        "ffi = cffi.FFI(); ffi.cdef('void vosk_set_log_level(int);');"
        "ffi.dlopen(sys.argv[1] + '/vosk/libvosk.so').vosk_set_log_level(0)"
    )
    run(*python(version), "-c", script, device.root / f"usr/lib/edgeturn/python{version}")


@pytest.mark.parametrize("version", PYTHONS)
def test_the_service_hears_a_microphone_and_tells_the_broker(device, rig, assistant, version):
    rebuild_microphone(rig.folder, "aarch64-linux-gnu-gcc", f"--sysroot={sysroot(version)}")
    rig.microphone.plug_in(recording(0.5, REQUEST, 4))
    command = [*device.edgeturn(version), "run", *rig.options()]
    service = rig.enter_context(subprocess.Popen(command, env=rig.microphone.environment))
    rig.callback(service.kill)
    assistant.await_event("commit")
    service.terminate()
    assert service.wait(60) == 0


def test_an_upgrade_keeps_settings_and_profiles_and_a_purge_leaves_nothing(tmp_path):
    device = Device(tmp_path / "device")
    device.config.write_text(settings := 'name = "kitchen"\n' + device.config.read_text())
    shutil.copytree(CHECKOUT / "tests/users/format-1", device.state / "profiles")
    profiles = {path: path.read_bytes() for path in device.state.glob("profiles/*")}

    newer = tmp_path / "newer"
    run("dpkg-deb", "--raw-extract", built("*_arm64.deb"), newer)
    run("sed", "-i", "s/^Version: .*/&.1/", newer / "DEBIAN/control")
    run("sed", "-i", "$a # A new setting.", newer / "etc/edgeturn/edgeturn.toml")
    run("dpkg-deb", "--root-owner-group", "-Znone", "--build", newer)
    device.dpkg("--install", tmp_path / "newer.deb")
    assert device.config.read_text() == settings
    assert "A new setting" in device.config.with_suffix(".toml.dpkg-dist").read_text()
    assert any(device.root.glob("usr/lib/edgeturn/*/edgeturn/__pycache__/config.*.pyc"))

    device.dpkg("--remove", "edgeturn")
    assert profiles
    assert all(path.read_bytes() == content for path, content in profiles.items())

    device.dpkg("--purge", "edgeturn")
    assert not list(device.root.rglob("*edgeturn*"))
