"""The CPU that telling voices apart takes, in quiet and over talk 15 dB under the user.

It is process time for one turn, with `voices.one_per_turn` and `voices.identify` both off and both
on: the median of several rounds, which take turns so that other load weighs on both alike.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean, median

from benchmarks.household import Household, household
from benchmarks.markdown import table
from benchmarks.other_voices import OFF_AND_ON, START_S, Scene
from benchmarks.playing import load_models
from edgeturn.audio import RATE, Samples
from edgeturn.config import Config, VoiceSettings
from edgeturn.turns.engine import Engine
from models.training.rooms import clipped, gain

TURNS, ROUNDS, TALK_AROUND_S = 40, 5, 2.0


def sounds(scenes: list[Scene], home: Household, has_talk: bool) -> list[Samples]:
    found = []
    for scene in scenes:
        sound = scene.user() + scene.hiss
        if has_talk:
            from_s, until_s = START_S - TALK_AROUND_S, scene.placed.end_s + TALK_AROUND_S
            talk = scene.talk(from_s, until_s, home.turns)[0]
            talk[round(until_s * RATE) :] = 0
            sound += talk * gain(-15)
        found.append(clipped(sound * scene.level))
    return found


def cpu_ms(turns: list[Samples], mode: str, is_on: bool) -> float:
    engine = Engine(Config(voices=VoiceSettings(is_on, is_on)), load_models(mode))
    started = time.process_time()
    for samples in turns:
        engine.feed(samples)
    return 1000 * (time.process_time() - started) / len(turns)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.voices_cost", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    home, rows = household(parser.parse_args().data, "dev"), []
    scenes = [Scene(home, seed, home.turns, tail_s=4) for seed in range(TURNS)]
    for name, mode in ("Quiet", "none"), ("Talk", "none"), ("Talk", "moonshine"):
        turns = sounds(scenes, home, name == "Talk")
        rounds = [[cpu_ms(turns, mode, each) for each in OFF_AND_ON] for _ in range(ROUNDS)]
        figures = *map(median, zip(*rounds, strict=True)), median(on - off for off, on in rounds)
        rows.append([name, mode, *(f"{each:.1f} ms" for each in figures)])
    title = f"CPU for a turn of {fmean(each.placed.end_s - START_S for each in scenes):.1f} s"
    print(table(title, ["Room", "Recognizer", "Off", "On", "Added"], rows))


if __name__ == "__main__":
    main()
