"""Cut-offs and waits beside Smart Turn v3.2 and a silence timer, each turn a new user's.

The peers are flattered: they know the labelled spans exactly, and their threshold, delay and
timeout are tuned on the very turns of each row. Compute time counts for nobody. A ratio compares
a peer's wait at our share of cut-offs, or its cut-offs at our wait, with ours. Ratios mean little
unless our cut-offs are between 3 and 7%; with none, they are worked out as for one.

Vosk-like words are Moonshine's with a full 25% of errors added on top of its own.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import smart_turn
from benchmarks.conditions import far_field, telephone
from benchmarks.markdown import ms, table
from benchmarks.playing import (
    MODES,
    Setup,
    Take,
    by_corpus,
    chosen_turns,
    out_of,
    play_all,
    pooled,
    turn_parser,
)
from benchmarks.smart_turn import Probabilities
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import calibration_error, silence_timer
from edgeturn.languages.wording import word_errors

CONDITIONS = {"telephone band": telephone, "far field": far_field}
PATIENCES = (0.35, 0.6, 1.0, 1.7, 3.0, 6.0)
UNTRAINED = ("barista", "dictation")  # corpora that have no training turns

_END_TOLERANCE_S = 0.25
_COLUMNS = [
    *("Cut-offs", "Wait", "Unanswered"),
    *("Smart Turn's wait", "Its cut-offs", "Timer's wait", "Its cut-offs"),
]


def comparison(takes: list[Take], peer: Probabilities) -> list[str]:
    """The cells of one row."""
    score, recordings = pooled(takes), [take.recording for take in takes]
    cells = [
        out_of(score.cut_offs, score.pauses),
        ms(score.wait_s),
        out_of(score.unanswered, score.turns),
    ]
    if not score.pauses:
        return cells + [""] * 4
    share = max(score.cut_offs, 1) / score.pauses
    for frontier in smart_turn.frontier(recordings, peer), silence_timer(recordings):
        wait_s, their_share = frontier.wait_for(share), frontier.cut_offs_at(score.wait_s)
        cells.append(f"{ms(wait_s)} ({wait_s / score.wait_s:.2f}x)")
        cells.append(f"{their_share:.1%} ({their_share / share:.2f}x)")
    return cells


def pause_calibration_error(takes: list[Take]) -> float:
    probabilities, over = np.transpose([pause for take in takes for pause in _labelled(take)])
    return calibration_error(probabilities, over)


def word_error_rate(takes: list[Take]) -> float | None:
    """Of the committed text against the manifest's, where it has any."""
    counts = [
        word_errors(take.recording.text, " ".join(commit.text for commit in take.commits))
        for take in takes
        if take.recording.text
    ]
    return (
        sum(errors for errors, _ in counts) / sum(words for _, words in counts) if counts else None
    )


def corpus_table(recordings: list[Recording], modes: Sequence[str], peer: Probabilities) -> str:
    rows = []
    for setup, takes in play_all(recordings, [*map(Setup, modes)]).items():
        for corpus, part in by_corpus(takes).items():
            errors = None if setup.mode == "none" else word_error_rate(part)
            quality = [
                f"{pause_calibration_error(part):.3f}",
                "" if errors is None else f"{errors:.0%}",
            ]
            name = f"{corpus} (not trained on)" if corpus in UNTRAINED else corpus
            rows.append([setup.mode, name, *comparison(part, peer), *quality])
    header = ["Recognizer", "Corpus", *_COLUMNS, "Calibration error", "Word errors"]
    return table("As recorded", header, rows)


def condition_table(recordings: list[Recording], modes: Sequence[str]) -> str:
    rows = []
    for name, condition in CONDITIONS.items():
        peer = smart_turn.probabilities(recordings, condition)
        for setup, takes in play_all(recordings, [*map(Setup, modes)], condition).items():
            rows.append(
                [
                    setup.mode,
                    name,
                    *comparison(takes, peer),
                    f"{pause_calibration_error(takes):.3f}",
                ]
            )
    header = ["Recognizer", "Condition", *_COLUMNS, "Calibration error"]
    return table("In simulated conditions", header, rows)


def draw(path: Path, recordings: list[Recording], modes: Sequence[str], peer: Probabilities) -> str:
    """Also gives the table of what was drawn."""
    from edgeturn.evaluation.curve_picture import draw_curves

    played = play_all(recordings, [Setup(mode, each) for mode in modes for each in PATIENCES])
    curves = {
        f"edgeturn, {mode}": {each: pooled(played[Setup(mode, each)]) for each in PATIENCES}
        for mode in modes
    }
    peers = {
        "Silence timer": silence_timer(recordings),
        "Smart Turn v3.2": smart_turn.frontier(recordings, peer),
    }
    pauses = sum(len(recording.pauses_s) for recording in recordings)
    title = f"Cut-offs against waiting: {len(recordings):,} turns, {pauses:,} pauses"
    path.parent.mkdir(parents=True, exist_ok=True)
    draw_curves(path, title, curves, peers, limits=(1.1, 0.4), marked=1.0)
    rows = [
        [name, *(f"{score.cut_off_share:.1%} at {ms(score.wait_s)}" for score in curve.values())]
        for name, curve in curves.items()
    ]
    return table("By patience", ["", *(f"{each:g}" for each in PATIENCES)], rows)


def _labelled(take: Take) -> Iterator[tuple[float, bool]]:
    """Each judged pause of the turn: the probability, and whether the turn was over."""
    speech = take.recording.speech
    first_s, (last_start_s, end_s) = speech[0][0], speech[-1]
    for pause_s, verdict in take.verdicts.items():
        if not verdict.noise and first_s < pause_s < end_s + _END_TOLERANCE_S:
            yield verdict.probability, pause_s > max(last_start_s, end_s - _END_TOLERANCE_S)


def main() -> None:
    parser = turn_parser("decisions", __doc__, MODES)
    parser.add_argument("--peer", type=Path, help="Smart Turn's scores as recorded, as JSON")
    parser.add_argument("--picture", type=Path, help="sweep the patience, and draw the curves")
    parser.add_argument(
        "--conditions-every",
        type=int,
        default=3,
        metavar="N",
        help="play every Nth of the turns in the other conditions; 0 for none (default: 3)",
    )
    args = parser.parse_args()
    recordings, modes = chosen_turns(args)[:: args.every], args.recognizer
    peer = json.loads(args.peer.read_text()) if args.peer else smart_turn.probabilities(recordings)
    if args.picture:  # first, as it plays all that the next table needs
        print(draw(args.picture, recordings, modes, peer), end="\n\n")
    print(corpus_table(recordings, modes, peer), flush=True)
    if args.conditions_every:
        print("", condition_table(recordings[:: args.conditions_every], modes), sep="\n")


if __name__ == "__main__":
    main()
