"""What the service tests say, and what the engine alone makes of it."""

import soundfile

from edgeturn.audio import RATE
from edgeturn.config import Config, RecognizerSettings
from edgeturn.turns.engine import Engine
from edgeturn.turns.replay import replay
from examples.rig.speech import recording

STAMPS = {"time", "expires", "run", "seq"}


def command():
    return recording(0.5, "open the garage door.", 5.0)


def conversation():
    """Two turns, the first with a pause inside."""
    return recording(0.5, "remind me to", 0.6, "water the plants.", 5.0, "thank you.", 5.0)


def monologue():
    """Long enough to be interrupted, however loaded the machine is."""
    return recording(0.5, "and then we walked along the river and over the bridge " * 10)


def engine(recognizer="none"):
    return Engine(Config(recognizer=RecognizerSettings(recognizer)))


def replayed(audio, folder, recognizer="none"):
    soundfile.write(folder / "replayed.wav", audio, RATE)
    return [event.to_dict() for event in replay(folder / "replayed.wav", engine(recognizer))]


def unstamped(events):
    return [{key: event[key] for key in event.keys() - STAMPS} for event in events]


def serve_from_the_first_sample(rig, assistant, audio, *options, **more):
    """Plugs the microphone in only when the service has reached the broker."""
    rig.microphone.unplug()
    service = rig.run(*options, **more)
    assistant.await_availability("offline")
    rig.microphone.plug_in(audio)
    return service


def serve(rig, assistant, *options, **more):
    service = rig.run(*options, **more)
    assistant.await_availability("online")
    return service
