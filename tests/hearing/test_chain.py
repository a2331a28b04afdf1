import pytest

from edgeturn.decision.bundle import Bundle
from edgeturn.hearing.blocks import BlockCutter
from edgeturn.hearing.chain import Hearing
from examples.rig.speech import recording


def test_a_restart_hears_skipped_speech_as_the_named_users_and_nothing_before_it():
    hearing = Hearing(Bundle.load().hearing_networks(), "ada")
    for block in BlockCutter().cut(recording(2.0, "open the door", 1.0)[:64_000], None):
        hearing.skip(hearing.take(*block))
    preroll = hearing.restart(preroll_s=hearing.history.end_s - 1.5)
    *_, ipu = (ipu for block in preroll for ipu in hearing.hear(block))
    assert (ipu.user, ipu.in_progress) == ("ada", False)
    assert (ipu.start_s, ipu.clean_span[0]) == pytest.approx((2, 1.5), abs=0.06)
