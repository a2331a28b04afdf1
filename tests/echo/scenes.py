"""A device that plays something, in a simulated room."""

from types import SimpleNamespace

import numpy as np

from edgeturn.audio import RATE
from models.training.playback import EchoPath, simulated_room
from models.training.rooms import clipped
from tests.scenarios import sounds
from tests.scenarios.stage import ASSISTANT, say

NEWS = (
    "The roads around the harbour will stay closed until Friday, while the bridge is painted.",
    "Buses are running as usual, and the ferry leaves every twenty minutes.",
)


def talk(seconds):
    said = np.concatenate([np.pad(say(text, ASSISTANT), (0, RATE // 5)) for text in NEWS])
    return np.resize(said, round(seconds * RATE))


def music(seconds):
    length = round(seconds * RATE)
    return sounds.noise(sounds.music, length) + sounds.noise(sounds.dishes, length) / 3


def echo_scene(played, decibels=0, user=(), room=0, **path):
    """The echo is so much over a user at the scenarios' level. `path` is as EchoPath has it."""
    rng = np.random.default_rng(room)
    echo = EchoPath(simulated_room(rng, direct_db=(4, 12)), **path).echo_of(played)
    echo *= 2000 * 10 ** (decibels / 20) / echo.std()
    rest = np.pad(user, (0, len(played) - len(user))) + rng.normal(0, 10, len(played))
    reference = clipped(played / np.abs(played).max() * 20_000)
    return SimpleNamespace(microphone=clipped(echo + rest), reference=reference)
