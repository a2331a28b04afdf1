"""Commands for the small home, spoken across a measured room."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

from benchmarks.sentences import VOICES
from edgeturn.audio import RATE, Samples
from edgeturn.audio.files import read_audio
from models.training.noises import unit_level
from models.training.rooms import clipped
from models.training.voices import VOICE_RATE, piper

LEAD_S, TAIL_S = 1.0, 4.2
SNR_DB = 20
PAUSES_S = (0.5, 1.5)
_LEVEL = 1500  # RMS

# What is said, and the one thing that must happen. The device is in the kitchen.
HARMLESS = {
    "turn on the lights": "turn_on light.ceiling_light",
    "turn off the lights": "turn_off light.ceiling_light",
    "turn on the floor lamp": "turn_on light.floor_lamp",
    "switch off the floor lamp": "turn_off light.floor_lamp",
    "turn the desk lamp on": "turn_on light.desk_lamp",
    "turn off the office lights": "turn_off light.desk_lamp",
    "turn on the lights in the bedroom": "turn_on light.reading_lamp",
    "turn off the reading lamp": "turn_off light.reading_lamp",
    "switch on the night light": "turn_on light.night_light",
    "set the floor lamp brightness to fifty percent": "turn_on light.floor_lamp",
    "set the bedroom brightness to twenty percent": "turn_on light.reading_lamp",
    "set the ceiling fan speed to thirty percent": "turn_on fan.ceiling_fan",
}
FINAL = {
    "lock the front door": "lock lock.front_door",
    "unlock the back door": "unlock lock.back_door",
    "open the garage door": "open_cover cover.garage_door",
    "close the garage door": "close_cover cover.garage_door",
}
HESITANT = {
    "turn on the | floor lamp": "turn_on light.floor_lamp",
    "turn off | the reading lamp": "turn_off light.reading_lamp",
    "switch on the lights in the | office": "turn_on light.desk_lamp",
    "turn off the lights | in the bedroom": "turn_off light.reading_lamp",
    "turn on the lights | in the living room": "turn_on light.floor_lamp",
    "set the desk lamp brightness to | forty percent": "turn_on light.desk_lamp",
    "set the | floor lamp brightness to ten percent": "turn_on light.floor_lamp",
    "set the ceiling fan speed | to sixty percent": "turn_on fan.ceiling_fan",
    "lock the | back door": "lock lock.back_door",
    "open | the garage door": "open_cover cover.garage_door",
}


@dataclass(frozen=True)
class Command:
    text: str
    action: str
    samples: Samples
    last_part_s: float  # when the words after its pause begin
    end_s: float


def spoken_commands(actions: dict[str, str], data: Path) -> Iterator[Command]:
    """Each by each voice. A `|` is a pause."""
    rng = np.random.default_rng(0)
    rooms = [read_audio(file).astype(float) for file in sorted(data.glob("rooms/*.flac"))]
    noise = unit_level(read_audio(data / "noise/running-tap.opus").astype(float))
    for voice, (text, action) in product(VOICES, actions.items()):
        *first, last = map(_trimmed, piper(f"{text}.".split(" | "), voice, 1.1, rng))
        pause = np.zeros(round(rng.uniform(*PAUSES_S) * RATE) * len(first))
        speech, room = np.concatenate([*first, pause, last]), rooms[rng.integers(len(rooms))]
        sound = signal.fftconvolve(speech, room[np.abs(room).argmax() :])
        sound /= sound[: len(speech)][speech != 0].std()
        sound = np.pad(sound, (round(LEAD_S * RATE), round(TAIL_S * RATE)))
        sound = sound[: len(speech) + round((LEAD_S + TAIL_S) * RATE)]
        start = rng.integers(len(noise) - len(sound))
        sound += noise[start : start + len(sound)] * 10 ** (-SNR_DB / 20)
        end_s = LEAD_S + len(speech) / RATE
        yield Command(text, action, clipped(sound * _LEVEL), end_s - len(last) / RATE, end_s)


def _trimmed(sound: np.ndarray) -> np.ndarray:
    audible = np.flatnonzero(np.abs(sound) > 1 / 40)
    return soxr.resample(sound[audible[0] : audible[-1]], VOICE_RATE, RATE)
