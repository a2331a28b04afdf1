from types import SimpleNamespace

import pytest

from edgeturn.decision.judge import Judgement
from edgeturn.decision.rules import is_a_users_speech
from edgeturn.recognizers.base import Transcript


@pytest.mark.parametrize(
    ("confidence", "certainty", "noise", "is_speech"),
    [
        (0.9, 0.25, False, True),
        (0.1, 0.25, False, False),
        (0.1, 1, False, True),
        (None, 0.25, False, True),
        (0.9, 0, False, False),
        (0.9, 1, True, False),
    ],
)
def test_a_sound_that_may_be_the_playback_needs_clear_words(
    confidence, certainty, noise, is_speech
):
    cues = SimpleNamespace(transcript=Transcript("stop", confidence=confidence))
    assert is_a_users_speech(Judgement(cues, 0.0, noise=noise), certainty) == is_speech
