"""Who is speaking: naming enrolled people, and a tempo for each voice when nobody has enrolled.

The people are `speechocean` speakers. Every turn comes from another place in the room, with noise
20 to 40 dB under it. No recognizer runs.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.adaptation import SLOW, stretched
from benchmarks.household import Household, household
from benchmarks.markdown import ms, table
from benchmarks.playing import grouped, load_models, out_of
from edgeturn.audio import RATE, Samples
from edgeturn.config import Config, VoiceSettings
from edgeturn.controls import Enrol
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import Score
from edgeturn.events import Commit, Event
from edgeturn.turns.engine import Engine
from edgeturn.turns.speakers import Speakers
from edgeturn.users.profile import DEFAULT_USER, Profile
from models.training.noises import coloured
from models.training.playback import through
from models.training.rooms import clipped, gain, speech_of
from models.training.workers import in_parallel

MEMBERS, GUESTS, ENROLMENT_TURNS, TURNS_EACH = 4, 4, 5, 8
LEARNING_TURNS, SCORED_TURNS = 10, 8
SHORT_S = 1.0
_TAIL_S = 7.0  # for the slowest user's wait

Heard = tuple[Recording, Samples]


@cache
def people(home: Household) -> list[list[Recording]]:
    turns = (turn for turn in home.turns if turn.corpus == "speechocean")
    everyone = grouped(turns, lambda turn: turn.speaker).values()
    return [each for each in everyone if len(each) >= ENROLMENT_TURNS + TURNS_EACH]


def in_the_room(home: Household, heard: Heard, rng: np.random.Generator) -> Heard:
    turn, samples = heard
    sound = through(home.room(rng), np.pad(samples, (0, round(_TAIL_S * RATE))))
    sound = sound / speech_of(sound, turn.speech).std()
    noise = coloured(len(sound), rng) * gain(-rng.uniform(20, 40))
    return turn, clipped((sound + noise) * rng.uniform(500, 2500))


def _play(engine: Engine, samples: Samples) -> list[Event]:
    return engine.feed(samples) + engine.finish()


def _opening(turn: Recording) -> Heard:
    start_s, end_s = max(turn.speech, key=lambda span: span[1] - span[0])
    end_s = min(end_s, start_s + SHORT_S)
    samples = turn.samples()[round(start_s * RATE) : round(end_s * RATE)]
    return replace(turn, speech=((0.5, 0.5 + end_s - start_s),)), np.pad(samples, (RATE // 2, 0))


def name_a_household(home: Household, seed: int) -> Counter[tuple[bool, bool, str]]:
    """Counts by whether the turn was short, whether it was a member's, and how it was named."""
    rng, everyone, models = np.random.default_rng([17, seed]), people(home), load_models("none")
    chosen = [everyone[at] for at in rng.choice(len(everyone), MEMBERS + GUESTS, replace=False)]
    chosen = [[turns[at] for at in rng.permutation(len(turns))] for turns in chosen]
    speakers, counts = Speakers(Config(), models), Counter[tuple[bool, bool, str]]()
    for turns in chosen[:MEMBERS]:
        engine = Engine(models=models, speakers=speakers)
        engine.control(Enrol(turns[0].speaker, ENROLMENT_TURNS))
        for turn in turns:
            if (enrolment := engine.status.enrolment) and not enrolment.result:
                _play(engine, in_the_room(home, (turn, turn.samples()), rng)[1])
    for number in range(1, TURNS_EACH + 1):
        for at, turn in enumerate(turns[-number] for turns in chosen):
            for is_short, heard in enumerate([(turn, turn.samples()), _opening(turn)]):
                engine = Engine(models=models, speakers=speakers)
                events = _play(engine, in_the_room(home, heard, rng)[1])
                commits = [event for event in events if isinstance(event, Commit)]
                if commit := max(commits, key=lambda each: each.end - each.start, default=None):
                    verdicts = {turn.speaker: "right", DEFAULT_USER: "shared"}
                    counts[bool(is_short), at < MEMBERS, verdicts.get(commit.user, "wrong")] += 1
    return counts


def naming_table(home: Household, count: int) -> str:
    jobs = [(home, seed) for seed in range(count)]
    counts = sum(in_parallel(name_a_household, jobs, "households"), Counter())

    def share(is_short: bool, is_member: bool, verdict: str) -> str:
        total = sum(counts[is_short, is_member, each] for each in ("right", "wrong", "shared"))
        return out_of(counts[is_short, is_member, verdict], total)

    columns = (True, "right"), (True, "wrong"), (True, "shared"), (False, "wrong")
    rows = [
        [name, *(share(is_short, *column) for column in columns)]
        for name, is_short in (("Whole", False), (f"Cut to {SHORT_S:g} s or less", True))
    ]
    header = ["Turns", "Named rightly", "As another member", "Unsure", "A guest as a member"]
    return table(f"Households of {MEMBERS}", header, rows)


def _scores(turns: Sequence[Heard], identify: bool, restart_at: int | None = None) -> list[Score]:
    config, models = Config(voices=VoiceSettings(identify=identify)), load_models("none")
    profiles: dict[str, Profile] = {}
    scores = []
    for number, (turn, samples) in enumerate(turns):
        if number in (0, restart_at):
            speakers = Speakers(config, models, profiles)
        scores.append(Score.of(turn, _play(Engine(config, models, speakers=speakers), samples)))
    return scores


def share_a_device(home: Household, seed: int) -> dict[str, tuple[list[Score], list[Score]]]:
    """The hesitant person's scores and the brisk one's, after both have had their first turns."""
    rng, count = np.random.default_rng([18, seed]), LEARNING_TURNS + SCORED_TURNS
    ranked = sorted(people(home), key=lambda turns: sum(bool(turn.pauses_s) for turn in turns))
    half = len(ranked) // 2
    fluent = [turn for turn in ranked[seed % half] if not turn.pauses_s]
    halting = [turn for turn in ranked[-1 - rng.integers(half * 2 // 3)] if turn.pauses_s]
    hesitant = [stretched(turn, turn.samples(), SLOW) for turn in (halting * count)[:count]]
    brisk = [(turn, turn.samples()) for turn in (fluent * count)[:count]]
    hesitant, brisk = ([in_the_room(home, each, rng) for each in x] for x in (hesitant, brisk))
    by_turns = [each for pair in zip(hesitant, brisk, strict=True) for each in pair]
    first = 2 * LEARNING_TURNS

    def shared(identify: bool, restart_at: int | None = None) -> tuple[list[Score], list[Score]]:
        scores = _scores(by_turns, identify, restart_at)
        return scores[first::2], scores[first + 1 :: 2]

    def apart(identify: bool) -> tuple[list[Score], list[Score]]:
        return _scores(hesitant, identify)[LEARNING_TURNS:], _scores(brisk, identify)[
            LEARNING_TURNS:
        ]

    new = ([_scores([each], False)[0] for each in x[LEARNING_TURNS:]] for x in (hesitant, brisk))
    return {
        "New users": (next(new), next(new)),
        "Each alone, `identify` off": apart(False),
        "Each alone": apart(True),
        "Together, `identify` off": shared(False),
        "Together": shared(True),
        "Together, after a restart": shared(True, first),
    }


def tempo_table(home: Household, count: int) -> str:
    pairs = in_parallel(share_a_device, [(home, seed) for seed in range(count)], "pairs")

    def brisk_s(pair: dict[str, tuple[list[Score], list[Score]]], name: str) -> float:
        return median(score.wait_s for score in pair[name][1])

    rows = []
    for name in pairs[0]:
        hesitant = Score.pooled(score for pair in pairs for score in pair[name][0])
        wait_s = median(score.wait_s for pair in pairs for score in pair[name][1])
        slowed = sum(brisk_s(pair, name) > 1.15 * brisk_s(pair, "Each alone") for pair in pairs)
        cut_offs = out_of(hesitant.cut_offs, hesitant.pauses)
        rows.append([name, ms(wait_s), out_of(slowed, len(pairs)), cut_offs, ms(hesitant.wait_s)])
    header = ["", "Brisk: median wait", "Slowed over 15%", "Hesitant: cut-offs", "Mean wait"]
    return table("A hesitant and a brisk person, neither enrolled", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speakers", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--households", type=int, default=25)
    args = parser.parse_args()
    for make in naming_table, tempo_table:
        print(make(household(args.data, args.split), args.households), end="\n\n")


if __name__ == "__main__":
    main()
