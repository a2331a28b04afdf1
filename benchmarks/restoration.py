"""Whether turns end whole, separate requests stay apart, and the restore classifier earns its keep.

Separate requests are a speaker's consecutive turns, joined with room tone. Each pair is a new
user's.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from benchmarks.markdown import table
from benchmarks.playing import (
    Setup,
    by_corpus,
    chosen_turns,
    grouped,
    load_models,
    models_for_a_turn,
    out_of,
    play,
    play_all,
    turn_parser,
)
from edgeturn.audio import RATE, Samples
from edgeturn.audio.room_tone import room_tone
from edgeturn.decision.bundle import Bundle
from edgeturn.decision.cues import Cues
from edgeturn.decision.judge import Judge, Judgement
from edgeturn.decision.policy import SHORTEST_WAIT_S, Policy
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import TAIL_S
from edgeturn.turns.models import Models
from edgeturn.users.profile import Profile
from models.training.workers import in_parallel

REQUESTS_APART_S = (1.0, 2.0)
_PAIRS_EVERY = 3  # of the pairs of requests, for the sake of time
_MARGIN_S = 0.3  # of a turn's own silence that is kept at a joint
_LEAD_S = 0.15  # the same for every fragment, lest it give away where one was cut from

Pair = tuple[Recording, Recording]


@dataclass(frozen=True)
class LogOdds:
    """The log odds that two fragments are one turn, the interval aside."""

    at_onset: float
    at_pause: float  # once the second fragment's first IPU is whole

    def restores(self, policy: Policy, interval_s: float) -> bool:
        stages = (self.at_onset, False), (self.at_pause, True)
        return any(
            policy.should_restore(odds, interval_s, Profile(), whole) for odds, whole in stages
        )


@dataclass(frozen=True)
class Contrast:
    """A turn split at a pause, against that turn followed by the speaker's next."""

    pause_s: float
    one_turn: LogOdds
    two_turns: LogOdds


def consecutive_turns(recordings: Sequence[Recording]) -> list[Pair]:
    speakers = grouped(recordings, lambda each: f"{each.corpus}/{each.speaker}")
    return [pair for turns in speakers.values() for pair in pairwise(turns)]


def is_merged(first: Recording, second: Recording, mode: str) -> bool:
    gap_s, start_s = random.Random(first.id).uniform(*REQUESTS_APART_S), second.speech[0][0]
    before = _cut(first.samples(TAIL_S), 0, first.end_s + _MARGIN_S)
    after = _cut(second.samples(TAIL_S), start_s - _MARGIN_S, second.end_s + TAIL_S)
    tone = room_tone(first.samples(), gap_s - _MARGIN_S - min(_MARGIN_S, start_s))
    take = play(first, np.concatenate([before, tone, after]), load_models(mode))
    return any(each.start < first.end_s and each.end > first.end_s + gap_s for each in take.commits)


def contrast(turn: Recording, following: Recording, mode: str) -> Contrast | None:
    """None if the engine hears nothing in one of the four fragments."""
    models, split = (
        models_for_a_turn([mode])[mode],
        random.Random(turn.id).randrange(1, len(turn.speech)),
    )
    fragments = (turn, 0, split), (turn, split, split + 1), (turn, 0, None), (following, 0, 1)
    judged = [each for fragment in fragments if (each := _judgement(models, *fragment))]
    if len(judged) < len(fragments):
        return None
    odds = models.judge.log_odds_of_one_turn
    one, two = (
        LogOdds(odds(first, None), odds(first, second))
        for first, second in (judged[:2], judged[2:])
    )
    return Contrast(turn.pauses_s[split - 1], one, two)


def error_shares(contrasts: list[Contrast], one_s: np.ndarray, two_s: np.ndarray) -> list[float]:
    """Of the best fixed interval, the classifier alone, and the classifier with the interval."""
    policy = Bundle.load().policy
    fixed = min((one_s > limit).sum() + (two_s <= limit).sum() for limit in {0, *one_s})
    alone = sum((each.one_turn.at_pause <= 0) + (each.two_turns.at_pause > 0) for each in contrasts)
    both = sum(
        (not each.one_turn.restores(policy, pause_s)) + each.two_turns.restores(policy, gap_s)
        for each, pause_s, gap_s in zip(contrasts, one_s, two_s, strict=True)
    )
    return [errors / (2 * len(contrasts)) for errors in (fixed, alone, both)]


def whole_table(recordings: list[Recording], pairs: list[Pair], mode: str) -> str:
    takes = play_all(recordings, [Setup(mode)])[Setup(mode)]
    merged = in_parallel(is_merged, [(*pair, mode) for pair in pairs], "pairs") if pairs else []
    rows = []
    for corpus, part in by_corpus(takes).items():
        own = [
            each
            for (first, _), each in zip(pairs, merged, strict=True)
            if corpus in (first.corpus, "all")
        ]
        rows.append(
            [
                corpus,
                out_of(sum(take.is_whole for take in part), len(part)),
                out_of(sum(own), len(own)),
            ]
        )
    header = ["Corpus", "Turns committed whole", "Requests 1 to 2 s apart merged"]
    return table(f"Whole and separate turns, {mode}", header, rows)


def classifier_table(pairs: list[Pair], mode: str) -> str:
    found = in_parallel(contrast, [(*pair, mode) for pair in pairs], "fragments")
    contrasts, rng = [each for each in found if each], np.random.default_rng(0)
    own_s = np.array([each.pause_s for each in contrasts])
    drawn_s, apart_s = (rng.uniform(*span, len(own_s)) for span in ((0.3, 2.0), REQUESTS_APART_S))
    intervals = {
        "The same for both: the turn's own pause": (own_s, own_s),
        "The same for both: drawn from 0.3 to 2 s": (drawn_s, drawn_s),
        "The turn's own pause, against 1 to 2 s": (own_s, apart_s),
    }
    rows = [
        [name, *(f"{share:.1%}" for share in error_shares(contrasts, *both))]
        for name, both in intervals.items()
    ]
    header = ["Intervals", "Best fixed interval", "Classifier alone", "Classifier and interval"]
    return table(f"Errors on {2 * len(contrasts)} pairs of fragments, {mode}", header, rows)


class _Witness:
    """Keeps the judge's last judgement, and tells the engine that the turn goes on."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.last: Judgement | None = None

    def judge(self, cues: Cues) -> Judgement:
        self.last = self._judge.judge(cues)
        return replace(self.last, log_odds=-30.0)

    def log_odds_of_one_turn(self, first: Judgement, second: Judgement | None) -> float:
        return 30.0


def _judgement(models: Models, turn: Recording, first: int, stop: int | None) -> Judgement | None:
    """What the engine makes of some of the turn's spans, heard alone."""
    spans, samples, witness = turn.speech[first:stop], turn.samples(TAIL_S), _Witness(models.judge)
    fragment = _cut(samples, spans[0][0] - _LEAD_S, spans[-1][1] + SHORTEST_WAIT_S)
    tone = room_tone(samples, _MARGIN_S)
    play(turn, np.concatenate([tone, fragment, tone]), replace(models, judge=witness))
    return witness.last


def _cut(samples: Samples, start_s: float, end_s: float) -> Samples:
    return samples[max(round(start_s * RATE), 0) : round(end_s * RATE)]


def main() -> None:
    args = turn_parser("restoration", __doc__).parse_args()
    recordings = chosen_turns(args)
    pairs = consecutive_turns(recordings)
    hesitant = [pair for pair in pairs if pair[0].pauses_s][:: args.every]
    for mode in args.recognizer:
        print(
            whole_table(recordings[:: args.every], pairs[:: _PAIRS_EVERY * args.every], mode),
            end="\n\n",
        )
        if hesitant:
            print(classifier_table(hesitant, mode), end="\n\n")


if __name__ == "__main__":
    main()
