"""Draws cut-offs against the wait. The nearer a curve is to the corner, the better."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter

from edgeturn.evaluation.canvas import AMBER, BLUE, GREEN, GREY, PURPLE, picture, printable
from edgeturn.evaluation.scores import Frontier
from edgeturn.evaluation.sweep import Curve


def draw_curves(
    path: Path,
    title: str,
    curves: Mapping[str, Curve],
    peers: Mapping[str, Frontier],
    limits: tuple[float, float],
    marked: float,
) -> None:
    """`limits` are the longest wait and the highest share. The `marked` patience stands out."""
    longest_s, highest = limits
    with picture(path, 7.5, 4.6) as figure:
        axes = figure.subplots()
        for (name, curve), colour in zip(curves.items(), (BLUE, GREEN, PURPLE), strict=False):
            points = {p: (score.wait_s * 1000, score.cut_off_share) for p, score in curve.items()}
            axes.plot(
                *np.transpose([*points.values()]), "o-", c=colour, lw=2, ms=4, label=name, zorder=3
            )
            axes.plot(*points[marked], "o", c=colour, mfc="white", mew=2, ms=9, zorder=4)
        axes.plot([], "o", c=GREY, mfc="white", mew=2, ms=9, label=f"patience {marked:g}")
        for (name, peer), colour in zip(peers.items(), (GREY, AMBER), strict=False):
            waits_s = np.arange(peer.waits_s.min(), longest_s, 0.005)
            axes.plot(waits_s * 1000, [*map(peer.cut_offs_at, waits_s)], c=colour, lw=2, label=name)
        axes.set(
            title=printable(title), xlim=(150, longest_s * 1000), ylim=(-highest / 50, highest)
        )
        axes.set(xlabel="Mean wait after the turn, in ms", ylabel="Mid-turn pauses cut off")
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid()
        axes.legend(loc="upper right")
