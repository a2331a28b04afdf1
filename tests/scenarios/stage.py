"""Scenes for the engine, in a natural voice that no model was trained on."""

import re
from functools import cache

import numpy as np
import soxr

from edgeturn import Config, Engine, Models
from edgeturn.audio import RATE
from edgeturn.config import RecognizerSettings, TurnSettings
from examples.rig.speech import recording
from models.training.voices import VOICE_RATE, piper
from tests.scenarios import script
from tests.turns.invariants import check_invariants

USER, ASSISTANT = "en_GB-cori-high", "en_US-john-medium"
SCRIPTED = ["scripted", "scripted moonshine"]


def say(text, voice=USER):
    """The words alone, at -24 dBFS. A closing comma gives an unfinished tune."""
    return script.said.setdefault((text, voice), _synthesised(text, voice))


@cache
def _synthesised(text, voice):
    (sound,) = piper([text], voice, 1.0, np.random.default_rng(0))
    sound = soxr.resample(sound, VOICE_RATE, RATE)
    audible = np.flatnonzero(np.abs(sound) > 0.02)
    sound = sound[audible[0] : audible[-1]]
    return sound / sound.std() * 2000


def scene(*parts):
    return recording(*(say(part) if isinstance(part, str) else part for part in parts))


def seconds(*parts):
    return len(scene(*parts)) / RATE


@cache
def models(recognizer="moonshine"):
    """With "scripted moonshine", Moonshine decides, and the script tells what each turn held."""
    if recognizer.startswith("scripted"):
        other = models().recognizer if recognizer.endswith("moonshine") else None
        return Models.load(recognizer=script.Scripted(other))
    return Models.load(Config(recognizer=RecognizerSettings(recognizer)))


def play(audio, *controls, recognizer="moonshine", profiles=None, user="default", **settings):
    """The events of a scene. Each control is a time and a command."""
    engine = Engine(Config(turns=TurnSettings(**settings)), models(recognizer), profiles, user)
    events, position = [], 0
    for t, control in controls:
        events += engine.feed(audio[position : round(t * RATE)]) + engine.control(control)
        position = round(t * RATE)
    events += engine.feed(audio[position:]) + engine.finish()
    check_invariants(events)
    return events


def kinds(events):
    return [event.event_type for event in events]


def answers(events):
    """The kinds of event, leaving out how long each pause was held."""
    return [kind for kind in kinds(events) if kind != "hold"]


def respond_time(*parts, **settings):
    return only("respond", play(scene(*parts, 4), **settings))[0].t


def only(kind, events):
    return [event for event in events if event.event_type == kind]


def committed(events):
    return [" ".join(re.findall(r"\w+", each.text.lower())) for each in only("commit", events)]
