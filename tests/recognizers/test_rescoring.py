"""The model of requests, and what it does to Moonshine's close calls."""

import math
from itertools import product

import numpy as np
import pytest

from edgeturn.languages.wording import word_errors
from edgeturn.recognizers.moonshine_network import Trunk
from edgeturn.recognizers.rescoring import rescored
from edgeturn.recognizers.trigrams import Trigrams
from examples.rig.speech import mix
from models.training.trigrams import count_trigrams
from tests.scenarios.stage import ASSISTANT, USER, models, say

REQUESTS = (
    *("Turn off the lights.", "Close the blinds.", "Is it going to snow?", "Pause the film."),
    *("Who is calling?", "Start the washer.", "Don't lock the gate.", "Unlock the van."),
)


def readings(text, voice, noise, seed=0):
    """As Moonshine decodes it, and rescored."""
    sound = np.pad(say(text, voice), (3200, 2560))
    samples = mix(sound, np.random.default_rng(seed).normal(0, noise, len(sound)))
    network = models().recognizer.network
    trunk = Trunk(network.encode(samples))
    reading = network.read(samples, trunk)
    return reading, rescored(network, reading, trunk)


def test_requests_in_noise_lose_a_fifth_of_their_errors():
    errors = np.zeros(2)
    for text, voice, seed in product(REQUESTS, (USER, ASSISTANT), range(3)):
        errors += [word_errors(text, each.text)[0] for each in readings(text, voice, 900, seed)]
    assert errors[0] > 15
    assert errors[1] < 0.8 * errors[0]


@pytest.mark.parametrize(
    "text", ["Don't turn on the lights.", "Turn on the giraffe.", "Please turn on the,"]
)
def test_clear_speech_is_not_made_into_a_commoner_request(text):
    assert word_errors(text, readings(text, ASSISTANT, 8)[1].text)[0] == 0


def test_a_dictated_number_is_left_as_it_was_decoded():
    decoded, chosen = readings("Five, nine, two, six.", USER, 900)
    assert chosen is decoded


def test_the_probabilities_after_any_words_sum_to_at_most_one(tmp_path):
    texts = ["turn on the fan", "turn on the light", "turn off the light", "stop the fan"] * 2
    (tmp_path / "a.txt").write_text("\n".join([*texts, "Call Maria"]))
    (tmp_path / "model.npy").write_bytes(count_trigrams(tmp_path, drawn=0))
    model, vocabulary = (
        Trigrams(tmp_path / "model.npy"),
        {*" ".join(texts).split(), "call", "maria"},
    )
    for context in [], ["turn"], ["turn", "on"], ["fan", "the"], ["unheard"]:
        scores = [model.log_probabilities([*context, word])[-2] for word in vocabulary]
        total = sum(map(math.exp, [*scores, model.log_probabilities(context)[-1]]))
        assert (
            0.4 < total <= 1.01
        )  # the rest is for unknown words, of which a tiny text leaves many
    seen, unseen = (
        sum(model.log_probabilities(each.split())) for each in (texts[0], "fan on turn")
    )
    assert seen > unseen + 5
