"""Whether a user who is alone loses words to `voices.one_per_turn`, as a rate over many turns.

Each turn is changed in a way that could be taken for a second, softer voice, by an amount drawn
from a range, and played in a room with the setting off and on. No recognizer runs.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.household import Household, household, recorded
from benchmarks.markdown import table
from benchmarks.other_voices import (
    OFF_AND_ON,
    START_S,
    Scene,
    lone_turns,
    raising_the_voice,
    turning_away,
)
from benchmarks.playing import out_of
from edgeturn.audio import RATE
from edgeturn.evaluation.scores import TAIL_S
from edgeturn.events import Commit, Event, Respond
from models.training.rooms import gain
from models.training.talk_scenes import bump
from models.training.workers import in_parallel

LOST_S = 0.1

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _somewhere_s(sound: np.ndarray, rng: np.random.Generator) -> float:
    return len(sound) / RATE * rng.uniform(0.2, 0.8)


def _shaped(sound: np.ndarray, times_s: list[float], decibels: list[float]) -> np.ndarray:
    return sound * gain(np.interp(np.arange(len(sound)) / RATE, times_s, decibels))


def _soft_first_word(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    word_s = rng.uniform(0.2, 0.7)
    return _shaped(sound, [word_s, word_s + 0.05], [-rng.uniform(6, 20), 0])


def _soft_last_word(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _soft_first_word(sound[::-1], rng)[::-1]


def _loud_syllable(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    at_s, decibels = rng.choice([0, _somewhere_s(sound, rng)]), rng.uniform(8, 20)
    return _shaped(sound, [at_s - 0.02, at_s, at_s + 0.2, at_s + 0.22], [0, decibels, decibels, 0])


def _trailing_off(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _shaped(sound, [_somewhere_s(sound, rng), len(sound) / RATE], [0, -rng.uniform(8, 24)])


def _as_recorded(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return sound


BUMP_BEFORE, BUMP_INSIDE = (f"A bump or cough {x}, 6 to 24 dB over" for x in ("before", "inside"))
CHANGES: dict[str, Change] = {
    "As recorded": _as_recorded,
    BUMP_BEFORE: _as_recorded,
    BUMP_INSIDE: _as_recorded,
    "One syllable 8 to 20 dB louder": _loud_syllable,
    "The first word 6 to 20 dB softer": _soft_first_word,
    "The last word 6 to 20 dB softer": _soft_last_word,
    "Trailing off by 8 to 24 dB": _trailing_off,
    "Turning away": lambda sound, rng: turning_away(sound, _somewhere_s(sound, rng)),
    "Raising the voice": lambda sound, rng: raising_the_voice(sound, _somewhere_s(sound, rng)),
}


def staged(home: Household, seed: int, change: str) -> tuple[Scene, np.ndarray]:
    scene = Scene(home, seed, lone_turns(home), TAIL_S)
    rng = scene.rng
    sound = scene.user(CHANGES[change](recorded(scene.turn), rng))
    times_s = {BUMP_BEFORE: (START_S - 0.7, START_S), BUMP_INSIDE: (START_S, scene.placed.end_s)}
    if change in times_s:
        heard = scene.track(np.pad(bump(rng), 80), rng.uniform(*times_s[change]))
        sound = sound + heard[: len(sound)] * gain(rng.uniform(6, 24))
    return scene, sound


def compare(home: Household, seed: int, change: str) -> tuple[bool, bool]:
    """Whether speech is lost with the setting on, and whether any answer differs."""
    scene, sound = staged(home, seed, change)
    off, on = (scene.play(sound, "none", each) for each in OFF_AND_ON)
    times_s = np.concatenate([np.arange(*span, 0.01) for span in scene.placed.speech])
    lost_s = 0.01 * np.sum(_committed(off, times_s) & ~_committed(on, times_s))
    return bool(lost_s > LOST_S), _answers(off) != _answers(on)


def _committed(events: list[Event], times_s: np.ndarray) -> np.ndarray:
    found = np.zeros(len(times_s), bool)
    for event in events:
        if isinstance(event, Commit):
            found |= (event.start <= times_s) & (times_s <= event.end)
    return found


def _answers(events: list[Event]) -> list[tuple[float, float, float]]:
    return [(each.t, each.start, each.end) for each in events if isinstance(each, Respond)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.lone_user", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--scenes", type=int, default=500, help="for each row")
    args = parser.parse_args()
    home, rows = household(args.data, args.split), []
    for change in CHANGES:
        results = in_parallel(
            compare, [(home, seed, change) for seed in range(args.scenes)], change
        )
        rows.append([change, *(out_of(sum(x), len(x)) for x in zip(*results, strict=True))])
    print(table("A lone user", ["The user", "Words lost", "Any answer differs"], rows))


if __name__ == "__main__":
    main()
