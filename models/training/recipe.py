"""How much of everything training does. What ships has the defaults."""

import zlib
from dataclasses import dataclass

from edgeturn.evaluation.recordings import Recording
from models.training.synthesis import TRAINING_VOICES


@dataclass(frozen=True)
class Recipe:
    voices: tuple[str, ...] = TRAINING_VOICES
    synthetic_turns: int = 7000
    gate_scenes: int = 22_000
    gate_steps: int = 6000
    word_requests: int = 200_000
    word_steps: int = 7000
    trigram_requests: int = 30_000
    noise_scenes: int = 4000
    takes: int = 5  # of each recorded turn: as it is, twice in made-up rooms, then with hesitations
    folds: int = 4  # and so the members of the committee
    state_steps: int = 1000
    voice_steps: int = 7000
    known_commands: int = 640
    echo_scenes: int = 3000
    suppressor_steps: int = 10_000
    voice_clips: int = 60_000
    voiceprint_steps: int = 14_000
    talk_scenes: int = 44_000
    talk_steps: int = 22_000


def hashed(name: str) -> int:
    return zlib.crc32(name.encode())


def is_held_out(recording: Recording) -> bool:
    """From the suppressor and the networks for voices, so that thresholds can be chosen on it."""
    return hashed(recording.speaker) % 8 == 0
