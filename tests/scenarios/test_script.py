"""The scripted recognizer must notice every way in which the engine could spoil a turn."""

import numpy as np

from tests.scenarios.script import words_in
from tests.scenarios.stage import ASSISTANT, say, scene


def test_it_hears_just_what_is_in_the_audio():
    request, reply = say("turn off the lights"), say("certainly", ASSISTANT)
    say("turn on the lights")
    assert words_in(scene(0.2, request, 0.2)) == "turn off the lights"
    assert words_in(request[len(request) // 5 :]) == "off the lights"
    assert words_in(request[: -len(request) // 5]) == "turn off the"
    assert words_in(np.concatenate([request, request])) == "turn off the lights turn off the lights"
    assert words_in(np.concatenate([request, reply / 10])) == "turn off the lights certainly"
    assert words_in(scene(1)) == ""
