"""The loudspeaker's signal in the live service: from a channel, or from a device of its own."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edgeturn.audio import RATE
from edgeturn.service.reference import Pairing
from examples.rig import FakeMicrophone, wait_until
from tests.echo.scenes import echo_scene, talk
from tests.scenarios.stage import scene, seconds
from tests.service.spoken import command, serve, serve_from_the_first_sample

SAID = (4, "open the garage door.")


def leads_ms(drift, period, seed, is_playing=True):
    """How much later each reference sample is than its partner. Both carry their own time."""
    rng, pairing, leads = np.random.default_rng(seed), Pairing(), []
    phase_s, given = rng.uniform(0, period / RATE), 0
    for block in range(1, 6000):
        late = rng.random() < 0.01  # a read that comes late finds more of the reference
        now_s = block / 50 + late * rng.uniform(0, 0.2)
        due = max(int((now_s - phase_s) * RATE * (1 + drift)) // period * period, given)
        played_ms = 1000 * (np.arange(given, due) / RATE / (1 + drift) + phase_s)
        heard_ms, given = np.arange(320 * block - 320, 320 * block) / 16, due
        stamps = (
            (each % 20_000 + 1000).astype(np.int16).tobytes() for each in (heard_ms, played_ms)
        )
        heard, played = np.frombuffer(pairing.pair(*stamps), np.int16).reshape(-1, 2).T.astype(int)
        leads += ((played - heard + 10_000) % 20_000 - 10_000)[played > 0][:1].tolist()
    return np.array(leads)


@pytest.mark.parametrize("drift", [0, -1e-3, 1e-3])
@pytest.mark.parametrize("period", [80, 320, 341])
def test_the_reference_always_comes_a_little_before_its_echo(drift, period):
    leads = leads_ms(drift, period, seed=period)[50:]
    assert -2 <= leads.min() <= leads.max() < 160
    assert (np.abs(np.diff(leads)) > 2).sum() <= (6 if drift else 1)  # it seldom slips


def test_no_sample_of_the_microphone_is_lost_while_the_reference_comes_and_goes():
    rng, pairing, paired = np.random.default_rng(0), Pairing(), b""
    sound = rng.integers(-9000, 9000, (3000, 320), np.int16)
    for at, block in enumerate(sound):
        is_there = at % 500 in range(100, 400)
        paired += pairing.pair(block.tobytes(), bytes(2 * rng.integers(640)) * is_there)
    assert paired and (np.frombuffer(paired, np.int16)[::2] == sound.ravel()).all()


def only_the_users_turn(assistant):
    commit = assistant.await_event("commit")
    assert commit["end"] - commit["start"] == pytest.approx(seconds(SAID[1]), abs=0.3)
    assert len(assistant.events("speech")) == 1


def test_a_reference_channel_cancels_the_echo(rig, assistant):
    played = echo_scene(talk(9), 5, scene(*SAID), delay_s=0.01)
    rig.microphone = FakeMicrophone(rig.folder, 48000, 2, speed=3)
    both = np.c_[played.microphone, played.reference]
    serve_from_the_first_sample(rig, assistant, both, "--reference-channel", "1")
    only_the_users_turn(assistant)
    assert assistant.latest("health")["reference"] == "ok"


def test_a_reference_device_cancels_the_echo(rig, assistant):
    played = echo_scene(np.pad(talk(9), (RATE, 0)), 5, scene(1, *SAID), delay_s=0.25, drift=1e-4)
    rig.microphone = FakeMicrophone(rig.folder)
    FakeMicrophone(rig.folder, 48000, 2, name="loopback").play(played.reference)
    serve_from_the_first_sample(rig, assistant, played.microphone, "--reference-device", "loopback")
    only_the_users_turn(assistant)


def test_a_reference_that_is_missing_or_stops_costs_no_turn(rig, assistant):
    loopback = FakeMicrophone(rig.folder, speed=3, name="loopback")
    loopback.unplug()
    service = serve(rig, assistant, "--reference-device", "loopback")

    def hears_a_turn_while(problem):
        wait_until(lambda: problem in assistant.latest("health")["reference"])
        turns = len(assistant.events("commit"))
        rig.microphone.play(command())
        assistant.await_event("commit", turns + 1)

    hears_a_turn_while("No such file")
    loopback.plug_in()
    hears_a_turn_while("ok")
    loopback.stall()
    hears_a_turn_while("stalled")
    assert len(service.lines_with("no echo is cancelled")) == 2
    assert assistant.payloads("availability") == ["online"]


def test_mute_closes_the_reference_too(rig, assistant):
    loopback = FakeMicrophone(rig.folder, speed=3, name="loopback")
    service = serve(rig, assistant, "--reference-device", "loopback")
    wait_until(lambda: loopback.is_open_in(service.pid))
    assistant.send("mute")
    wait_until(lambda: not loopback.is_open_in(service.pid))


PLAY = """
import alsaaudio
print(*alsaaudio.pcms(alsaaudio.PCM_CAPTURE))
pcm = alsaaudio.PCM(rate=22050, channels=1, periodsize=441)
for _ in range(50):
    pcm.write(b"\\0\\x10" * 441)
pcm.close()
"""


def test_the_documented_recipes_load_and_play_to_both_cards(tmp_path):
    """With files in place of the two sound cards, which `dmix` would need."""
    manual = Path(__file__).parents[2].joinpath("docs/echo.md").read_text()
    recipes = "\n".join(re.findall(r"```alsa\n(.*?)```", manual, re.DOTALL))
    for name in "speaker", "loopback":
        recipes += (
            f'pcm.!{name} {{ type file; slave.pcm {{ type null }}; file "{tmp_path / name}" }}\n'
        )
    (tmp_path / "alsa.conf").write_text(recipes)
    environment = {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}
    listed = subprocess.check_output([sys.executable, "-c", PLAY], env=environment, text=True)
    assert {"reference", "shared_microphone"} <= set(listed.split())
    speaker, loopback = (np.fromfile(tmp_path / name, np.int16) for name in ("speaker", "loopback"))
    assert np.median(speaker) == np.median(loopback) == pytest.approx(4096, abs=40)
