"""What `edgeturn evaluate` prints: a table, the curve in characters, and a suggested patience."""

import math
import textwrap

from edgeturn.evaluation.scores import Frontier, Score
from edgeturn.evaluation.sweep import Curve

ACCEPTABLE_CUT_OFFS = 0.05
ENOUGH_PAUSES = 60  # with fewer, even a run without one cut-off can't show a share under 5%

_ROWS, _COLUMNS = 10, 60


def suggest(curve: Curve) -> float | None:
    """The lowest patience from which on cut-offs stay acceptable."""
    suggestion = None
    for patience, score in reversed(curve.items()):
        if score.pauses < ENOUGH_PAUSES or score.cut_off_share > ACCEPTABLE_CUT_OFFS:
            break
        suggestion = patience
    return suggestion


def report(curve: Curve, timer: Frontier, current: float) -> str:
    score = curve[current]
    parts = [f"Turns: {score.turns}. Mid-turn pauses: {score.pauses}."]
    parts += [_table(curve, timer, current), *([_chart(curve, timer)] if score.pauses else [])]
    return "\n\n".join([*parts, textwrap.fill(_advice(curve, current), 78)])


def chart_limits(curve: Curve, timer: Frontier) -> tuple[float, float]:
    """The longest wait and the highest share of cut-offs that are worth drawing."""
    waits_s = [timer.wait_for(ACCEPTABLE_CUT_OFFS), *(score.wait_s for score in curve.values())]
    highest = max(score.cut_off_share for score in curve.values())
    return math.ceil(max(waits_s) * 2.1) / 2, min(math.ceil(highest * 5 + 0.5) / 5, 1)


def _table(curve: Curve, timer: Frontier, current: float) -> str:
    row = "{:>8} {:>11} {:>8} {:>11}   {:>12} {:>12}  {}".format
    lines = [
        row("", "", "", "", "timer's wait", "its cut-offs", ""),
        row("patience", "cut-offs", "wait", "unanswered", "for as few", "at that wait", ""),
    ]
    for patience, score in curve.items():
        cut_offs, timers = str(score.cut_offs), ("", "")
        if score.pauses:
            cut_offs += f" {score.cut_off_share:6.1%}"
            timers = (
                _ms(timer.wait_for(score.cut_off_share)),
                f"{timer.cut_offs_at(score.wait_s):.1%}",
            )
        note = "now" if patience == current else ""
        lines.append(
            row(f"{patience:g}", cut_offs, _ms(score.wait_s), score.unanswered, *timers, note)
        )
    return "\n".join(map(str.rstrip, lines))


def _chart(curve: Curve, timer: Frontier) -> str:
    longest_s, highest = chart_limits(curve, timer)
    grid = [[" "] * (_COLUMNS + 1) for _ in range(_ROWS + 1)]
    points = [(*point, ".") for point in zip(timer.waits_s, timer.cut_off_shares, strict=True)]
    points += [(score.wait_s, score.cut_off_share, "o") for score in curve.values()]
    for wait_s, share, mark in points:
        if wait_s <= longest_s and share <= highest:
            grid[round(share / highest * _ROWS)][round(wait_s / longest_s * _COLUMNS)] = mark
    lines = ["cut-offs     o edgeturn   . silence timer"]
    for number in range(_ROWS, -1, -1):
        label = "" if number % 5 else f"{highest * number / _ROWS:.0%}"
        lines.append(f"{label:>6} |{''.join(grid[number])}".rstrip())
    ticks = "".join(f"{longest_s * quarter / 4:>{_COLUMNS // 4}.2f}" for quarter in (1, 2, 3, 4))
    return "\n".join([*lines, f"{'+':>8}{'-' * (_COLUMNS + 1)}", f"{0:>9} {ticks} s wait"])


def _advice(curve: Curve, current: float) -> str:
    pauses, highest = curve[current].pauses, max(curve)
    if pauses < ENOUGH_PAUSES:
        return (
            f"No patience is suggested: that takes {ENOUGH_PAUSES} mid-turn pauses, and these "
            f"recordings have {pauses}. Add turns in which people hesitate."
        )
    if (patience := suggest(curve)) is None:
        return (
            f"No patience keeps cut-offs within {ACCEPTABLE_CUT_OFFS:.0%}: {highest:g} leaves "
            f"{curve[highest].cut_off_share:.1%}. Check that each file holds only one turn. "
            "Slow speakers get longer waits once their profiles are known."
        )
    score = curve[patience]
    low, high = _likely_shares(score)
    return (
        f"Suggested: patience = {patience:g}, the lowest that keeps cut-offs within "
        f"{ACCEPTABLE_CUT_OFFS:.0%}. Expect a wait of {_ms(score.wait_s)} and, going by "
        f"{pauses} pauses, cut-offs at {low:.0%} to {high:.0%} of them."
    )


def _likely_shares(score: Score, z: float = 1.645) -> tuple[float, float]:
    """Wilson's interval, at 90%."""
    middle = score.cut_offs + z**2 / 2
    spread = z * math.sqrt(score.cut_offs * (1 - score.cut_off_share) + z**2 / 4)
    return max(middle - spread, 0) / (score.pauses + z**2), (middle + spread) / (
        score.pauses + z**2
    )


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"
