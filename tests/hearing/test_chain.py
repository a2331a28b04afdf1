import pytest
from edgeturn.hearing.echo_probe import EchoProbe

from edgeturn.decision.bundle import Bundle
from edgeturn.hearing.attribution import Attribution
from edgeturn.hearing.blocks import BlockCutter
from edgeturn.hearing.chain import Hearing
from edgeturn.hearing.history import History
from edgeturn.languages import ENGLISH
from examples.rig.speech import recording


def test_a_restart_hears_skipped_speech_as_the_named_users_and_nothing_before_it():
    history = History(6)
    attribution = Attribution("ada", EchoProbe(history, ENGLISH, None))
    hearing = Hearing(Bundle.load().network("gate"), history, attribution)
    for block, _ in BlockCutter().cut(recording(2.0, "open the door", 1.0)[:64_000], None):
        history.append(block)
        hearing.skip(block)
    preroll = hearing.restart(preroll_s=history.end_s - 1.5)
    *_, ipu = (ipu for block in preroll for ipu in hearing.hear(block, None))
    assert (ipu.user, ipu.in_progress) == ("ada", False)
    assert (ipu.start_s, ipu.clean_span[0]) == pytest.approx((2, 1.5), abs=0.06)
