from itertools import pairwise

import numpy as np
import pytest

from edgeturn.decision.bundle import Bundle
from edgeturn.decision.policy import LONGEST_WAIT_S, SHORTEST_WAIT_S
from edgeturn.users.profile import Profile

policy = Bundle.load().policy
ODDS = np.linspace(-40, 40, 801)
NEW = Profile()
SLOW = NEW.with_pauses([1.3] * 10)


def after_switching_pauses(pause_s):
    profile = NEW
    for _ in range(30):
        profile = profile.with_switching_pause(pause_s)
    return profile


def test_the_wait_falls_smoothly_from_the_longest_hold_to_almost_nothing():
    waits_s = [policy.wait_s(odds, NEW, patience=1) for odds in ODDS]
    assert waits_s[0] == pytest.approx(LONGEST_WAIT_S, abs=0.01)
    assert waits_s[-1] == pytest.approx(SHORTEST_WAIT_S, abs=0.01)
    assert all(0 <= longer - shorter < 0.1 for longer, shorter in pairwise(waits_s))


@pytest.mark.parametrize("odds", [-8, -2, 0, 2])
def test_more_patience_waits_longer(odds):
    waits_s = [policy.wait_s(odds, NEW, patience) for patience in np.geomspace(0.1, 10, 50)]
    assert waits_s == sorted(waits_s)
    assert waits_s[-1] > 2 * waits_s[0]


def test_a_slow_user_gets_longer_holds_windows_and_restores():
    assert policy.wait_s(0, SLOW, 1) > 2 * policy.wait_s(0, NEW, 1)
    assert policy.window_s(5, SLOW) > 2 * policy.window_s(5, NEW)
    assert policy.should_restore(-1, 1.5, SLOW, whole=True)
    assert not policy.should_restore(-1, 1.5, NEW, whole=True)


def test_a_slow_pace_counts_again_once_earlier_turns_have_shown_it():
    assert policy.wait_s(5, SLOW, 1, before=NEW) == policy.wait_s(5, SLOW, 1)
    assert policy.wait_s(5, SLOW, 1, before=SLOW) > 2 * policy.wait_s(5, SLOW, 1)
    assert policy.wait_s(-5, SLOW, 1, before=SLOW) == policy.wait_s(-5, SLOW, 1)


def test_tempo_guides_until_the_users_own_pauses_are_known():
    brisk, leisurely = after_switching_pauses(-0.5), after_switching_pauses(3.0)
    assert 0 < policy.pace(brisk) < policy.pace(NEW) < policy.pace(leisurely)
    assert policy.pace(brisk.with_pauses([1.3] * 20)) > 2


def test_a_turn_can_always_be_restored_for_a_second():
    brisk = NEW.with_pauses([0.2] * 80)
    assert min(policy.window_s(odds, brisk) for odds in ODDS) >= 1


def test_a_switching_pause_out_of_range_is_not_tempo():
    assert NEW.with_switching_pause(6.5) == NEW.with_switching_pause(-4) == NEW
