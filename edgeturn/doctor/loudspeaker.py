"""Plays a sound and listens for it, to check a loudspeaker or to find one and its microphone."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from itertools import product

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.config import MicrophoneSettings
from edgeturn.doctor.finding import Finding
from edgeturn.doctor.reference import LEAST_CANCELLED_DB, cancel_echo
from edgeturn.errors import EdgeturnError
from edgeturn.service.loudspeaker import list_loudspeakers, play
from edgeturn.service.microphone import Microphone, list_microphones
from edgeturn.service.reference import Played

_SUBJECT = "loudspeaker"
_MOST_DEVICES = 6


def check_loudspeaker(device: str, microphone: MicrophoneSettings, sound: bytes) -> Finding:
    try:
        both = _play_and_record(device, microphone, sound)
    except EdgeturnError as error:
        remedy = f"name one with --playback-device: {', '.join(loudspeakers()) or 'there is none'}"
        return Finding("FAIL", _SUBJECT, f"{device}: {error}", remedy)
    if not len(both):
        return Finding("ok", _SUBJECT, f"{device} plays; with no microphone, its echo is unknown")
    if not (cancelled := cancel_echo(both)):
        remedy = "if you heard it, the microphone cancels echo itself; if not, see alsamixer"
        return Finding("note", _SUBJECT, f"the microphone hears nothing of {device}", remedy)
    if cancelled.by_filter_db < LEAST_CANCELLED_DB:
        remedy = "keep quiet, or turn the volume or the microphone's gain down"
        return Finding("note", _SUBJECT, f"{device}: {cancelled}", remedy)
    return Finding("ok", _SUBJECT, f"{device}: {cancelled}")


def microphones() -> list[str]:
    """Those that give sound now."""
    return [name for name in _by_card(list_microphones(), "hw") if _gives_sound(name)]


def loudspeakers() -> list[str]:
    return _by_card(list_loudspeakers(), "plughw")


def find_pair(
    inputs: list[str], outputs: list[str], settings: MicrophoneSettings, sound: bytes
) -> tuple[str, str] | None:
    """The first microphone that hears a loudspeaker, and that one.

    A speakerphone hides its own sound, so failing that, it is a microphone's own card.
    """
    playable = []
    for microphone, loudspeaker in product(inputs, outputs):
        with suppress(EdgeturnError):
            both = _play_and_record(loudspeaker, replace(settings, device=microphone), sound)
            if cancel_echo(both):
                return microphone, loudspeaker
            playable.append((microphone, loudspeaker))
    return next((pair for pair in playable if pair[1] == f"plug{pair[0]}"), None)


def _by_card(names: list[str], plugin: str) -> list[str]:
    """A service cannot reach a desktop's sound server, and a card's name outlasts its number."""
    cards = [name for name in names if name.startswith(f"{plugin}:CARD=")]
    return ([name for name in cards if "Loopback" not in name] or names)[:_MOST_DEVICES]


def _gives_sound(name: str) -> bool:
    heard = b""
    with suppress(EdgeturnError), closing(Microphone(name)) as microphone:
        while len(heard) < 3 * RATE and not any(heard):
            heard += microphone.read()
    return any(heard)


def _play_and_record(device: str, settings: MicrophoneSettings, sound: bytes) -> Samples:
    """A column each for what was heard and played. Empty if the microphone cannot be had."""
    played, both = Played(), bytearray()
    try:
        microphone = Microphone(settings.device, settings.channel)
    except EdgeturnError:
        play(device, sound)
    else:
        with closing(microphone), ThreadPoolExecutor(1) as pool:
            microphone.read()  # which starts it
            playing = pool.submit(play, device, sound, played)
            while not playing.done():
                both += played.paired_with(microphone.read())
            playing.result()
    return np.frombuffer(both, np.int16).reshape(-1, 2)
