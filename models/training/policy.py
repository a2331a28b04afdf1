"""Fits the policy's constants to the networks, on speakers that those had not heard.

The policy is played on each judged pause, as the engine would, but without the audio.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean, geometric_mean

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from edgeturn.decision.policy import Policy
from edgeturn.users.profile import Profile
from models.training.pauses import Pause

CUT_OFF_COST_S = 22.0  # one cut-off is as bad as this much waiting, at a patience of 1
MOST_MERGED = 0.045  # of separate requests that come REQUESTS_APART_S after one another
REQUESTS_APART_S = (1.0, 2.0)

_BLUR = 0.1  # of a pause's log length, so that the cost is smooth


@dataclass(frozen=True)
class JudgedPause:
    log_odds: float
    profile: Profile  # as the engine would have it there
    gap_s: float | None  # None where the turn is over


@dataclass(frozen=True)
class JudgedPair:
    """Two fragments, with the log odds that the first is whole and that both are one turn."""

    first_log_odds: float
    log_odds: float
    gap_s: float | None  # None for two separate turns


def fit_policy(pauses: list[Pause], log_odds: list[float], pairs: list[JudgedPair]) -> Policy:
    """`pauses` are of turns as they were recorded: only those say how people pause."""
    turns: dict[tuple[str, int], list[tuple[Pause, float]]] = defaultdict(list)
    for pause, judged in zip(pauses, log_odds, strict=True):
        if pause.ends_or_interrupts_turn:
            turns[pause.recording.id, pause.take].append((pause, judged))
    gaps_s = [[each.gap_s for each, _ in turn if each.label == "hold"] for turn in turns.values()]
    policy = Policy(
        even_odds_wait_s=1.0,
        log_odds_per_log_wait=3.0,
        sure_log_odds=2.5,
        typical_pause_s=geometric_mean(gap_s for turn in gaps_s for gap_s in turn),
        typical_pauses_per_turn=fmean(min(len(turn), 3) for turn in gaps_s),
        log_odds_per_log_pause_rate=0.8,
        restore_threshold_s=1.0,
        log_odds_per_log_interval=4.0,
    )
    policy = _fit_restoring(_fit_waits(policy, _with_profiles(list(turns.values()))), pairs)
    return Policy(**{name: round(value, 2) for name, value in vars(policy).items()})


def waits_and_cut_offs(policy: Policy, pauses: list[JudgedPause]) -> tuple[float, float]:
    """The mean wait, and the cut-offs for each turn."""
    waits_s = np.array([policy.wait_s(each.log_odds, each.profile, 1) for each in pauses])
    gaps_s = np.array([each.gap_s or np.nan for each in pauses])
    over = np.isnan(gaps_s)
    cut_offs = expit(np.log(gaps_s / waits_s)[~over] / _BLUR).sum()
    return waits_s[over].mean(), cut_offs / over.sum()


def split_and_merged(policy: Policy, pairs: list[JudgedPair]) -> tuple[float, float]:
    """The shares of paused turns that become two, and of separate requests that become one."""
    new_user = Profile()

    def joins(pair: JudgedPair, gap_s: float) -> bool:
        wait_s = policy.wait_s(pair.first_log_odds, new_user, 1)
        in_time = gap_s < wait_s + policy.window_s(pair.first_log_odds, new_user)
        restored = in_time and policy.should_restore(pair.log_odds, gap_s, new_user, whole=True)
        return gap_s < wait_s or restored

    separate = [pair for pair in pairs if pair.gap_s is None]
    apart_s = np.linspace(*REQUESTS_APART_S, len(separate))
    split = fmean(not joins(pair, pair.gap_s) for pair in pairs if pair.gap_s is not None)
    return split, fmean(map(joins, separate, apart_s))


def _with_profiles(turns: list[list[tuple[Pause, float]]]) -> list[JudgedPause]:
    """Each turn twice: as a new user's, and after its speaker's earlier turns."""
    profiles: dict[tuple[str, int], Profile] = defaultdict(Profile)
    judged = []
    for turn in turns:
        speaker = turn[0][0].recording.speaker, turn[0][0].take
        gaps_s = [pause.gap_s for pause, _ in turn if pause.label == "hold"]
        for profile, (at, (pause, log_odds)) in product(
            (Profile(), profiles[speaker]), enumerate(turn)
        ):
            gap_s = pause.gap_s if pause.label == "hold" else None
            judged.append(JudgedPause(log_odds, profile.with_pauses(gaps_s[:at]), gap_s))
        profiles[speaker] = profiles[speaker].with_turn(gaps_s)
    return judged


def _fit_waits(start: Policy, pauses: list[JudgedPause]) -> Policy:
    names = "even_odds_wait_s", "log_odds_per_log_wait", "log_odds_per_log_pause_rate"

    def policy_at(logs: np.ndarray) -> Policy:
        return replace(start, **dict(zip(names, np.exp(logs).tolist(), strict=True)))

    def cost_s(logs: np.ndarray) -> float:
        wait_s, cut_offs = waits_and_cut_offs(policy_at(logs), pauses)
        return wait_s + CUT_OFF_COST_S * cut_offs

    logs = np.array([math.log(getattr(start, name)) for name in names])
    options = {"initial_simplex": logs + 0.3 * np.eye(4, 3), "xatol": 0.02, "maxfev": 100}
    policy = policy_at(minimize(cost_s, logs, method="Nelder-Mead", options=options).x)
    wait_s, cut_offs = waits_and_cut_offs(policy, pauses)
    print(f"Held out: a mean wait of {wait_s:.3f} s, and {cut_offs:.1%} of turns cut off")
    return policy


def _fit_restoring(start: Policy, pairs: list[JudgedPair]) -> Policy:
    def cost(policy: Policy) -> float:
        split, merged = split_and_merged(policy, pairs)
        return split + 5 * max(merged - MOST_MERGED, 0)

    grid = product((0.0, 1.0, 2.0, 3.0), np.arange(0.5, 1.35, 0.1).tolist(), (2.0, 4.0, 6.0, 9.0))
    policy = min(
        (
            replace(
                start,
                sure_log_odds=sure,
                restore_threshold_s=threshold_s,
                log_odds_per_log_interval=slope,
            )
            for sure, threshold_s, slope in grid
        ),
        key=cost,
    )
    print(
        "Held out: {:.1%} of pauses split a turn, and {:.1%} of requests are merged".format(
            *split_and_merged(policy, pairs)
        )
    )
    return policy
