"""What a profile gains: each speaker's turns in order, against a new user for every turn.

The first 10 turns only teach the profile. The rest are scored, pooled, while it goes on learning.
Slow users are the same speakers with their pauses stretched 2.5 times, with room tone. Brisk users
are those whose first 10 turns have no pause over 0.4 s. `--every` picks among speakers.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.markdown import ms, table
from benchmarks.playing import (
    chosen_turns,
    grouped,
    models_for_a_turn,
    out_of,
    play,
    turn_parser,
)
from edgeturn.audio import RATE, Samples
from edgeturn.audio.room_tone import room_tone
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import TAIL_S, Score
from edgeturn.users.profile import Profile
from models.training.workers import in_parallel

LEARNING_TURNS = 10
AS_RECORDED, SLOW = 1.0, 2.5
BRISK_PAUSE_S = 0.4


@dataclass(frozen=True)
class Speaker:
    corpus: str
    brisk: bool
    scores: dict[tuple[float, bool], Score]  # by stretch, and whether it was adapted


def stretched(turn: Recording, samples: Samples, factor: float) -> tuple[Recording, Samples]:
    """With room tone put in the middle of each pause."""
    pieces, speech, taken, shift_s = [], [turn.speech[0]], 0, 0.0
    for pause_s, (start_s, end_s) in zip(turn.pauses_s, turn.speech[1:], strict=True):
        middle, added_s = round((start_s - pause_s / 2) * RATE), pause_s * (factor - 1)
        pieces += [samples[taken:middle], room_tone(samples, added_s)[: round(added_s * RATE)]]
        taken, shift_s = middle, shift_s + added_s
        speech.append((start_s + shift_s, end_s + shift_s))
    return replace(turn, speech=tuple(speech)), np.concatenate([*pieces, samples[taken:]])


def follow(turns: Sequence[Recording], mode: str) -> Speaker:
    profiles: dict[float, dict[str, Profile]] = {AS_RECORDED: {}, SLOW: {}}
    scores = defaultdict(list)
    for number, turn in enumerate(turns):
        samples, models = turn.samples(TAIL_S), models_for_a_turn([mode])[mode]
        for factor, known in profiles.items():
            played = stretched(turn, samples, factor)
            adapted = play(*played, models, profiles=known)
            if number >= LEARNING_TURNS:
                scores[factor, True].append(adapted.score)
                scores[factor, False].append(play(*played, models).score)
    pauses_s = [pause_s for turn in turns[:LEARNING_TURNS] for pause_s in turn.pauses_s]
    brisk = max(pauses_s, default=0) <= BRISK_PAUSE_S
    return Speaker(
        turns[0].corpus, brisk, {key: Score.pooled(each) for key, each in scores.items()}
    )


def adaptation_table(sittings: list[list[Recording]], mode: str) -> str:
    speakers = in_parallel(follow, [(turns, mode) for turns in sittings], "speakers")
    corpora = grouped(speakers, lambda speaker: speaker.corpus)
    groups = [
        ("All, as recorded", speakers, AS_RECORDED),
        ("Brisk", [speaker for speaker in speakers if speaker.brisk], AS_RECORDED),
        ("Slow", speakers, SLOW),
        *((f"{corpus}, as recorded", part, AS_RECORDED) for corpus, part in corpora.items()),
        *((f"{corpus}, slow", part, SLOW) for corpus, part in corpora.items()),
    ]
    rows = [[name, *_cells(part, factor)] for name, part, factor in groups if part]
    header = [
        "Users",
        "Speakers",
        "Turns",
        "Cut-offs unadapted",
        "Adapted",
        "Wait unadapted",
        "Adapted",
    ]
    return table(f"Adaptation, {mode}", header, rows)


def _cells(speakers: list[Speaker], factor: float) -> list[str]:
    both = [
        Score.pooled(speaker.scores[factor, adapted] for speaker in speakers)
        for adapted in (False, True)
    ]
    cut_offs = [out_of(score.cut_offs, score.pauses) for score in both]
    return [str(len(speakers)), str(both[0].turns), *cut_offs, *(ms(each.wait_s) for each in both)]


def main() -> None:
    args = turn_parser("adaptation", __doc__).parse_args()
    speakers = grouped(chosen_turns(args), lambda each: f"{each.corpus}/{each.speaker}")
    sittings = [turns for turns in speakers.values() if len(turns) > LEARNING_TURNS][:: args.every]
    if not sittings:
        raise SystemExit(f"no speaker has more than {LEARNING_TURNS} turns")
    for mode in args.recognizer:
        print(adaptation_table(sittings, mode), end="\n\n")


if __name__ == "__main__":
    main()
