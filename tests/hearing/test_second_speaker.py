"""Who speaks after a pause, with no network in the way."""

import pytest

from edgeturn.hearing.second_speaker import Pauses
from edgeturn.hearing.stretch import Block, Stretch
from edgeturn.hearing.voiceprint import Voiceprints
from tests.hearing.test_attribution import ASSISTANT, USER, USER_DB, PitchPrints, frames


def log_odds(voice=ASSISTANT, level_db=USER_DB, pause_s=0.6, probability=0.99):
    heard = frames((0, 1.5, USER_DB, USER), (1.5 + pause_s, 3.5, level_db, voice), until_s=3.7)
    turn = Stretch([Block(x, x.log_odds > 0, 0.02) for x in heard], Voiceprints(PitchPrints))
    pauses = Pauses()
    pauses.note(1.5, probability)
    return pauses.second_speaker(turn, has_paused=True).log_odds


@pytest.mark.parametrize("pause_s", [0.25, 0.6])
def test_only_another_voice_is_a_second_speaker(pause_s):
    assert log_odds(USER, pause_s=pause_s) < 0 < log_odds(ASSISTANT, pause_s=pause_s)


def test_more_is_asked_after_an_unfinished_sentence():
    assert log_odds(probability=0.2) < log_odds() - 2


@pytest.mark.parametrize("decibels", [-10, 10])
def test_more_is_asked_of_one_who_may_have_turned_away_or_spoken_up(decibels):
    assert log_odds(level_db=USER_DB + decibels) < log_odds() - 2
