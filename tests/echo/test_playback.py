"""A device that plays speech or music and has it as a reference, through each way in."""

import json

import numpy as np
import pytest
import soundfile
import soxr

from edgeturn import Config, Engine
from edgeturn.audio import RATE
from edgeturn.config import TurnSettings
from edgeturn.controls import Listen, Speaking
from tests.echo.scenes import NEWS, echo_scene, music, talk
from tests.scenarios.stage import committed, models, only, scene, seconds
from tests.turns.invariants import check_invariants

SAID = (4, "open the garage door.")


def talked_over(sound=talk, decibels=0):
    return echo_scene(sound(9), decibels, scene(*SAID), delay_s=0.2, saturation=1)


def hear(played, recognizer="scripted moonshine", step=None):
    engine, step = Engine(models=models(recognizer)), step or len(played.microphone)
    events = [
        event
        for at in range(0, len(played.microphone), step)
        for event in engine.feed(
            played.microphone[at : at + step], played.reference[at : at + step]
        )
    ] + engine.finish()
    check_invariants(events)
    return events


@pytest.mark.parametrize("sound", [talk, music])
@pytest.mark.parametrize("decibels", [-20, 0, 10])
@pytest.mark.parametrize("path", [{}, {"delay_s": 0.45, "drift": 1e-4, "clipping": 0.4}], ids=str)
def test_playback_alone_gives_no_event(sound, decibels, path):
    assert hear(echo_scene(sound(10), decibels, **path), "none") == []


@pytest.mark.parametrize("sound", [talk, music])
@pytest.mark.parametrize("decibels", [0, 10])
def test_a_user_who_talks_over_it_is_heard_at_once_and_whole(sound, decibels):
    events = hear(talked_over(sound, decibels))
    assert 4 < events[0].t <= 4.3
    assert committed(events) == ["open the garage door"]


def test_how_the_audio_is_cut_changes_no_event():
    played = talked_over()
    assert hear(played, "none", step=777) == hear(played, "none")


def test_a_loudspeaker_that_is_not_heard_does_not_hide_the_user():
    assert committed(hear(talked_over(decibels=-100))) == ["open the garage door"]


def test_a_preroll_is_as_free_of_the_playback_as_the_rest():
    played, at = talked_over(), round(4.6 * RATE)
    engine = Engine(Config(turns=TurnSettings(mode="on_request")), models("scripted moonshine"))
    events = engine.feed(played.microphone[:at], played.reference[:at])
    events += engine.control(Listen(preroll=3))
    events += engine.feed(played.microphone[at:], played.reference[at:]) + engine.finish()
    assert committed(events) == ["open the garage door"]


def test_when_the_reference_has_stopped_a_reply_is_still_guarded():
    played = echo_scene(talk(4))
    engine = Engine(models=models())
    engine.feed(played.microphone, played.reference)
    engine.feed(scene(2))
    engine.control(Speaking(NEWS[0]))
    assert engine.feed(played.microphone) + engine.finish() == []


@pytest.fixture
def file(tmp_path):
    """At 48 kHz, with the reference first."""
    played = talked_over()
    both = np.c_[played.reference, played.microphone] / 32768
    soundfile.write(tmp_path / "over.wav", soxr.resample(both, RATE, 48000), 48000)
    return tmp_path / "over.wav"


def test_replay_takes_the_reference_from_a_channel(edgeturn, file):
    lines = edgeturn("replay", "--json", "--reference-channel", 0, file).stdout.splitlines()
    (commit,) = (event for event in map(json.loads, lines) if event["event_type"] == "commit")
    assert (commit["start"], commit["end"]) == pytest.approx((4, seconds(*SAID)), abs=0.2)


def test_evaluate_does_too(edgeturn, file):
    row = {"audio": file.name, "text": "open the garage door"}
    file.with_suffix(".jsonl").write_text(json.dumps(row))
    assert (
        "Texts right: 1 of 1" in edgeturn("evaluate", "--reference-channel", 0, file.parent).stdout
    )


@pytest.mark.parametrize(("channels", "cause"), [(1, "only one channel"), (2, "no channel 2")])
def test_a_file_without_that_channel_is_refused(edgeturn, tmp_path, channels, cause):
    soundfile.write(tmp_path / "a.wav", np.zeros((RATE, channels)), RATE)
    result = edgeturn("replay", "--reference-channel", 2, "a.wav")
    assert (result.returncode, cause in result.stderr) == (1, True)


def test_an_engine_with_no_reference_loads_nothing_for_it(edgeturn, tmp_path):
    soundfile.write(tmp_path / "a.wav", scene(*SAID, 1), RATE)
    imports = edgeturn("replay", "a.wav", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "edgeturn.hearing.chain" in imports
    assert "edgeturn.echo" not in imports


def test_a_turn_during_playback_ends_as_soon_as_in_quiet():
    quiet = only("respond", hear(echo_scene(talk(9), -100, scene(*SAID)), "moonshine"))[-1]
    assert only("respond", hear(talked_over(), "moonshine"))[-1].t < quiet.t + 0.3
