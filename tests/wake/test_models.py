"""Wake words as users name them, and models as they bring them."""

import json
import shutil
from pathlib import Path

import pytest

from edgeturn import Config, EdgeturnError, Engine, load_config
from edgeturn.config import WakeWordSettings
from edgeturn.wake.models import load_wake_words
from tests.scenarios.stage import models


def load(*names, **settings):
    return load_wake_words(
        WakeWordSettings(tuple(map(Path, names)), **settings), models().recognizer
    )


@pytest.fixture
def manifest(tmp_path):
    (built_in,) = load("hey_jarvis")
    shutil.copy(built_in.file, tmp_path / "butler.tflite")
    content = json.loads(built_in.file.with_suffix(".json").read_text())
    return content | {"wake_word": "Butler", "model": "./butler.tflite"}


@pytest.mark.parametrize("name", ["okay_nabu", "Okay Nabu", "OK-NABU", "ok_nabu", "okay, nabu "])
def test_a_built_in_name_may_be_written_in_any_way(name, tmp_path):
    (tmp_path / "a.toml").write_text(f'[wake_word]\nmodels = ["{name}"]\n')
    (model,) = load_wake_words(load_config(tmp_path / "a.toml").wake_word, models().recognizer)
    assert (model.word, model.threshold) == ("Okay Nabu", 0.85)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("file", ["butler.json", "butler.tflite"])
def test_a_users_model_is_named_by_either_of_its_files(file, encoding, manifest, tmp_path):
    (tmp_path / "butler.json").write_text(json.dumps(manifest, indent=1), encoding, newline="\r\n")
    (model,) = load(tmp_path / file)
    assert (model.word, model.file, model.threshold) == ("Butler", tmp_path / "butler.tflite", 0.97)


def test_without_a_manifest_the_files_name_is_the_word(manifest, tmp_path):
    (model,) = load((tmp_path / "butler.tflite").rename(tmp_path / "hey_butler.tflite"))
    assert model.word == "Hey Butler"


def test_a_threshold_leaves_the_decision_to_the_model():
    (usual,), (strict,) = load("alexa"), load("alexa", threshold=0.99)
    assert (usual.threshold, usual.decides_alone) == (0.9, False)
    assert (strict.threshold, strict.decides_alone) == (0.99, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model": "gone.tflite"}, "gone.tflite is missing"),
        ({"model": "butler.json"}, "is no microWakeWord model"),
        ({"wake_word": 7}, "wake_word must be text"),
        ({"wake_word": " "}, "wake_word must be"),
        ({"micro": {"feature_step_size": 20}}, "only version 2"),
        ({"micro": {"feature_step_size": 10}}, "lacks 'probability_cutoff'"),
        ({"micro": []}, "not a usable"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(change, cause, manifest, tmp_path):
    (tmp_path / "butler.json").write_text(json.dumps(manifest | change))
    with pytest.raises(EdgeturnError, match=cause):
        load(tmp_path / "butler.json")


@pytest.mark.parametrize("size", [0, 6, 100, 30_000, -1000])
def test_a_model_that_was_cut_short_is_refused(size, manifest, tmp_path):
    file = tmp_path / "butler.tflite"
    file.write_bytes(file.read_bytes()[:size])
    with pytest.raises(EdgeturnError, match="damaged"):
        load(file)


def test_an_unknown_name_gets_the_known_ones():
    with pytest.raises(EdgeturnError, match="okay_nabu, hey_jarvis, hey_mycroft, alexa"):
        load("computer")


def test_models_without_the_wake_word_are_refused_rather_than_deaf():
    with pytest.raises(EdgeturnError, match="wake word"):
        Engine(Config(wake_word=WakeWordSettings((Path("alexa"),))), models("none"))
