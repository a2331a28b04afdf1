"""The people, voices and rooms of the benchmarks in which the device makes sound too.

`dev` has turns held out of the suppressor's and the voiceprints' training, in simulated rooms.
`test` has the test speakers, other synthetic voices and music, and the measured office.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import soxr

from edgeturn.audio import RATE
from edgeturn.audio.files import read_audio
from edgeturn.evaluation.recordings import Recording, load_manifest
from models.training.noises import unit_level
from models.training.playback import simulated_room
from models.training.recipe import is_held_out
from models.training.voices import VOICE_RATE, piper

_VOICES = {
    "dev": ("en_US-john-medium", "en_US-kristin-medium"),
    "test": ("en_GB-cori-high", "en_US-ljspeech-medium", "en_US-bryce-medium"),
}


@dataclass(frozen=True)
class Household:
    data: Path
    split: str

    @property
    def voices(self) -> tuple[str, ...]:
        return _VOICES[self.split]

    @cached_property
    def turns(self) -> list[Recording]:
        turns = load_manifest(self.data / f"turns/{self._source}.jsonl")
        return [turn for turn in turns if self.split == "test" or is_held_out(turn)]

    @cached_property
    def words(self) -> list[Recording]:
        return load_manifest(self.data / f"commands/words-{self._source}.jsonl")

    @cached_property
    def orders(self) -> list[Recording]:
        return load_manifest(self.data / f"commands/orders-{self.split}.jsonl")

    @cached_property
    def music(self) -> list[np.ndarray]:
        folder = self.data / "music" / self._source
        return [read_audio(file).astype(np.float32) for file in sorted(folder.glob("*.opus"))]

    def room(self, rng: np.random.Generator) -> np.ndarray:
        """An impulse response that starts with the direct sound."""
        if self.split == "dev":
            return simulated_room(rng, direct_db=(0, 16))
        response = self._office[rng.integers(len(self._office))]
        return response[np.abs(response).argmax() - 16 :] / np.linalg.norm(response)

    @property
    def _source(self) -> str:
        return "test" if self.split == "test" else "train"

    @cached_property
    def _office(self) -> list[np.ndarray]:
        return [read_audio(file).astype(float) for file in sorted(self.data.glob("rooms/*.flac"))]


household = cache(Household)


@cache
def synthesised(text: str, voice: str) -> np.ndarray:
    """At unit level, with no silence around it."""
    (sound,) = piper([text], voice, 1.0, np.random.default_rng(0))
    audible = np.flatnonzero(np.abs(sound) > 0.01)
    return unit_level(soxr.resample(sound[audible[0] : audible[-1]], VOICE_RATE, RATE))


def recorded(turn: Recording) -> np.ndarray:
    """Likewise."""
    return unit_level(turn.samples()[round(turn.speech[0][0] * RATE) : round(turn.end_s * RATE)])
