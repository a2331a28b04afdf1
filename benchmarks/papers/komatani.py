"""Komatani et al. (2017): does a speaker's tempo tell which fragments to restore?"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import correlation, fmean, geometric_mean, linear_regression, mode

import numpy as np
from scipy.stats import binomtest

from benchmarks.markdown import percent, table
from benchmarks.papers.learners import tree
from benchmarks.papers.meena import Corpus
from benchmarks.papers.speakers import FEWEST_PAIRS, Pair, Speaker, fit_threshold

FOLDS = 10
PAPER_THRESHOLD_S = 0.822
HEARD = (1, 5, 10, 20, 40, 80)
_SHORTEST_THRESHOLD_S = 0.1  # the tree divides by it
_POOLED_PAIRS = 2000  # an SVM's cost grows faster than its data

PAPER_ACCURACY = {
    "Majority class": "61.5",
    "No adaptation": "72.1 / 69.5",
    "Online": "75.1 / 76.9",
    "Batch": "78.5 / 84.9 (closed)",
    "Oracle": "85.7 (closed)",
    "Oracle, fitted on the speaker's other pairs": "",
    "The paper's line, batch": "78.5 (closed)",
}
PAPER_CONVERGENCE = {5: "about 70.5 (closed)", 80: "78.5 (closed)"}
PAPER_REGRESSION = {
    "Speakers / pairs": "26 / 390",
    "Mean tempo": "",
    "Threshold for a tempo x": "0.88x - 0.43",
    "r, tempo and threshold": "0.63",
    "r, tempo and own pauses": "",
    "r, own pauses early and late": "",
}

Threshold = Callable[[Speaker, Pair], float]
Hits = dict[str, dict[str, list[bool]]]  # by condition and classifier, which pairs it got right


class Adaptation:
    """The ways to set a pair's threshold, given what `speakers` show."""

    def __init__(self, speakers: Sequence[Speaker]) -> None:
        pairs = [pair for speaker in speakers for pair in speaker.pairs]
        self.common_s = fit_threshold(
            random.Random(0).sample(pairs, min(len(pairs), _POOLED_PAIRS))
        )
        self.slope, self.intercept_s = linear_regression(*_tempos_and_thresholds(speakers))

    def none(self, speaker: Speaker, pair: Pair) -> float:
        return self.common_s

    def online(self, speaker: Speaker, pair: Pair) -> float:
        return self.after(pair.heard, speaker, pair) if pair.heard else self.common_s

    def after(self, heard: int | None, speaker: Speaker, pair: Pair) -> float:
        return self.slope * speaker.tempo_s(heard) + self.intercept_s


def cross_validate(speakers: Sequence[Speaker]) -> Hits:
    """No speaker helps to fit the line or the tree that judges their own pairs."""
    hits: Hits = defaultdict(lambda: defaultdict(list))
    for fold in range(min(FOLDS, len(speakers))):
        test = speakers[fold::FOLDS]
        train = [speaker for number, speaker in enumerate(speakers) if number % FOLDS != fold]
        fitted = Adaptation(train)
        with_tree: dict[str, Threshold] = {
            "No adaptation": fitted.none,
            "Online": fitted.online,
            "Batch": partial(fitted.after, None),
        }
        without: dict[str, Threshold] = {
            "Oracle": lambda speaker, _: speaker.threshold_s,
            "The paper's line, batch": lambda speaker, _: 0.88 * speaker.tempo_s() - 0.43,
            **{f"After {heard}": partial(fitted.after, heard) for heard in HEARD},
        }
        for name, threshold in (with_tree | without).items():
            hits[name]["threshold"] += [
                _is_right(pair, threshold(speaker, pair))
                for speaker in test
                for pair in speaker.pairs
            ]
        for name, threshold in with_tree.items():
            model = tree().fit(*_tree_data(train, threshold))
            rows, labels = _tree_data(test, threshold)
            hits[name]["tree"] += list(model.predict(rows) == labels)
    labels = [pair.restore for speaker in speakers for pair in speaker.pairs]
    majority = mode(labels)
    hits["Majority class"]["threshold"] = [label == majority for label in labels]
    hits["Oracle, fitted on the speaker's other pairs"]["threshold"] = [*_held_out_oracle(speakers)]
    return hits


def regression(speakers: Sequence[Speaker]) -> list[str]:
    tempos_s, thresholds_s = _tempos_and_thresholds(speakers)
    slope, intercept_s = linear_regression(tempos_s, thresholds_s)
    pausing = [speaker for speaker in speakers if len(speaker.own_pauses_s) >= FEWEST_PAIRS]
    own_pauses_s = [speaker.own_pauses_s for speaker in pausing]
    return [
        f"{len(speakers)} / {sum(len(speaker.pairs) for speaker in speakers)}",
        f"{fmean(tempos_s):.2f} s",
        f"{slope:.2f}x {'-' if intercept_s < 0 else '+'} {abs(intercept_s):.2f}",
        _r(tempos_s, thresholds_s),
        _r([speaker.tempo_s() for speaker in pausing], list(map(geometric_mean, own_pauses_s))),
        _steadiness(own_pauses_s),
    ]


def tables(corpora: Mapping[str, Sequence[Speaker]]) -> Iterator[str]:
    header = ["Paper", *corpora]
    columns = [regression(speakers) for speakers in corpora.values()]
    rows = zip(PAPER_REGRESSION, PAPER_REGRESSION.values(), *columns, strict=True)
    yield table("The tempo regression", ["", *header], rows)

    results = [cross_validate(speakers) for speakers in corpora.values()]

    def ours(condition: str) -> list[str]:
        return [
            " / ".join(percent(fmean(each)) for each in hits[condition].values())
            for hits in results
        ]

    yield table(
        "Restoration accuracy in %: threshold / tree",
        ["Adaptation", *header],
        [
            *([name, theirs, *ours(name)] for name, theirs in PAPER_ACCURACY.items()),
            ["McNemar's p, online against none", "tree: 0.0003", *map(_significance, results)],
        ],
    )
    yield table(
        "Convergence: the threshold's accuracy in %",
        ["Switching pauses heard", *header],
        ([str(n), PAPER_CONVERGENCE.get(n, ""), *ours(f"After {n}")] for n in HEARD),
    )


def recorded_table(pauses_s: Sequence[Sequence[float]], corpus: Corpus) -> str:
    """Single turns have neither switching pauses nor a second utterance, so this is all."""
    restored = [pause_s < PAPER_THRESHOLD_S for own in pauses_s for pause_s in own]
    return table(
        "The recorded turns",
        ["Measure", "Value"],
        [
            [
                f"Mid-turn pauses under the paper's {PAPER_THRESHOLD_S} s",
                f"{percent(fmean(restored))}% of {len(restored)}",
            ],
            [
                "r, own pauses early and late",
                _steadiness([own for own in pauses_s if len(own) >= FEWEST_PAIRS]),
            ],
            [
                "Tree on confidence, F0 range and peak loudness: pause or end?",
                f"{percent(corpus.accuracy('fragment', 'Tree'))}%",
            ],
        ],
    )


def _tempos_and_thresholds(speakers: Sequence[Speaker]) -> tuple[list[float], list[float]]:
    return [each.tempo_s() for each in speakers], [each.threshold_s for each in speakers]


def _is_right(pair: Pair, threshold_s: float) -> bool:
    return (pair.interval_s < threshold_s) == pair.restore


def _tree_data(
    speakers: Sequence[Speaker], threshold: Threshold
) -> tuple[list[list[float]], list[bool]]:
    rows = [
        [pair.interval_s / max(threshold(speaker, pair), _SHORTEST_THRESHOLD_S), pair.first_s]
        for speaker in speakers
        for pair in speaker.pairs
    ]
    return rows, [pair.restore for speaker in speakers for pair in speaker.pairs]


def _held_out_oracle(speakers: Sequence[Speaker]) -> Iterator[bool]:
    """The oracle has seen the labels that it is scored on. This one has not."""
    for speaker in speakers:
        for half in (0, 1):
            threshold_s = fit_threshold(speaker.pairs[1 - half :: 2])
            yield from (_is_right(pair, threshold_s) for pair in speaker.pairs[half::2])


def _significance(hits: Hits) -> str:
    p_values = []
    for classifier, online in hits["Online"].items():
        unadapted = hits["No adaptation"][classifier]
        wins = [new for new, old in zip(online, unadapted, strict=True) if new != old]
        p_values.append(binomtest(sum(wins), len(wins)).pvalue if wins else 1.0)
    return " / ".join(f"{p:.1g}" for p in p_values)


def _steadiness(pauses_s: Sequence[Sequence[float]]) -> str:
    early = [geometric_mean(own[: len(own) // 2]) for own in pauses_s]
    late = [geometric_mean(own[len(own) // 2 :]) for own in pauses_s]
    return _r(early, late)


def _r(xs: Sequence[float], ys: Sequence[float]) -> str:
    """Pearson's r over speakers, with its 95% interval."""
    if len(xs) < 4 or len(set(xs)) == 1 or len(set(ys)) == 1:
        return ""
    r, margin = correlation(xs, ys), 1.96 / (len(xs) - 3) ** 0.5
    low, high = np.tanh(np.arctanh(np.clip(r, -0.999, 0.999)) + np.array([-margin, margin]))
    return f"{r:.2f} ({low:.2f} to {high:.2f})"
