"""Commands drawn from sentence files, and spoken by a synthetic voice."""

import random
from pathlib import Path

import numpy as np
import soxr

from edgeturn.audio import RATE
from edgeturn.config import Config
from edgeturn.sentences import KnownSentences
from edgeturn.sentences.grammar import Grammar
from edgeturn.sentences.sampling import sample
from models.training.noises import unit_level
from models.training.synthesis import ESPEAK
from models.training.voices import VOICE_RATE, espeak, piper

HOME = Path(__file__).with_name("home.yaml")
NEAR_MISSES = Path(__file__).with_name("near-misses.yaml")


def load_grammar(*files: Path) -> Grammar:
    grammar = KnownSentences.load(Config(sentences=files), "en").grammar()
    assert grammar
    return grammar


def draw(file: Path, count: int, rng: random.Random, intent: str | None = None) -> list[str]:
    """Each template is as likely as any other."""
    templates = load_grammar(file).automata[0].templates.values()
    bodies = [each.body for each in templates if intent in (None, each.meaning.intent)]
    return [sample(rng.choice(bodies), rng) for _ in range(count)]


def spoken(text: str, voice: str, rng: np.random.Generator) -> np.ndarray:
    """At unit level, with no silence around it."""
    size = rng.uniform(0.88, 1.15)
    slowness = rng.uniform(0.95, 1.25) * size
    (sound,) = (
        espeak([text], "en-us", slowness)
        if voice == ESPEAK
        else piper([text], voice, slowness, rng)
    )
    sound = soxr.resample(sound, VOICE_RATE * size, RATE)
    audible = np.flatnonzero(np.abs(sound) > np.abs(sound).max() / 40)
    return unit_level(sound[audible[0] : audible[-1]])
