import shutil
import subprocess
import sys
from typing import get_args

import pytest

from edgeturn.config import RecognizerName, RecognizerSettings
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers import describe, load_recognizer, store
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.registry import RECOGNIZERS
from examples.rig.speech import say


@pytest.fixture
def models(tmp_path, moonshine_folder):
    shutil.copytree(moonshine_folder, tmp_path / "moonshine")
    return tmp_path


def test_none_hears_nothing():
    recognizer = load_recognizer("none")
    stream = recognizer.stream()
    stream.feed(say("hello"))
    assert stream.peek() == stream.finish() == Transcript()
    assert not recognizer.gives_text


def test_none_imports_no_other_recognizer():
    script = "import sys, edgeturn.recognizers as r; r.load_recognizer('none'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "recognizers.none" in modules
    assert "vosk" not in modules and "moonshine" not in modules


def test_auto_takes_vosk_once_it_has_a_model_for_the_language(models, korean_model, caplog):
    caplog.set_level("INFO")
    assert load_recognizer("auto", models).name == "moonshine"
    (models / "vosk-model-small-ko-0.22").symlink_to(korean_model)
    assert load_recognizer("auto", models, language="en_GB").name == "moonshine"
    recognizer = load_recognizer("auto", models)
    assert (recognizer.name, recognizer.language) == ("vosk", "ko")
    assert caplog.messages[1:] == [
        "recognizer: moonshine",
        "recognizer: vosk, with vosk-model-small-ko-0.22",
    ]


def test_a_given_language_overrules_the_model(korean_model):
    assert load_recognizer("auto", vosk_model=str(korean_model), language="EN-us").language == "en"


@pytest.mark.parametrize(
    ("choice", "advice"),
    [
        ({"name": "auto"}, "edgeturn models fetch moonshine --models-dir /"),
        (
            {"name": "vosk"},
            "for English, choose moonshine and run: edgeturn models fetch moonshine",
        ),
        ({"vosk_model": "vosk-model-de-0.21"}, "edgeturn models fetch vosk-model-de-0.21"),
        ({"vosk_model": "no/such/folder"}, "no/such/folder is not a Vosk model folder"),
        ({"name": "moonshine", "language": "de"}, "'de' needs the vosk recognizer"),
        ({"name": "whisper"}, "choose auto or one of none, moonshine, moonshine-base, vosk"),
    ],
)
def test_what_cannot_be_loaded_says_what_to_do(tmp_path, choice, advice):
    with pytest.raises(EdgeturnError, match=advice):
        load_recognizer(models_dir=tmp_path, **choice)


@pytest.mark.parametrize("file", [store.WEIGHTS, store.VOCABULARY])
def test_a_truncated_moonshine_says_how_to_mend_it(models, file, capfd):
    with (models / "moonshine" / file).open("r+b") as content:
        content.truncate(content.seek(0, 2) // 2)
    with pytest.raises(EdgeturnError, match="damaged; run: edgeturn models fetch moonshine"):
        load_recognizer("moonshine", models)
    assert capfd.readouterr().err == ""


def test_the_services_models_are_found_after_the_users_own(models, monkeypatch):
    monkeypatch.setattr(store, "SYSTEM_MODELS", models)
    monkeypatch.delenv("EDGETURN_MODELS", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(models / "data"))
    assert store.find_model("moonshine") == models / "moonshine"
    own = shutil.copytree(models / "moonshine", models / "data/edgeturn/models/moonshine")
    assert store.find_model("moonshine") == own


def test_every_name_of_the_setting_is_described():
    described = [describe(name) for name in get_args(RecognizerName) if name != "auto"]
    assert {each.name for each in described} == set(RECOGNIZERS)


@pytest.mark.parametrize("description", RECOGNIZERS.values(), ids=RECOGNIZERS)
def test_a_recognizer_is_what_its_description_says(description, korean_model):
    recognizer = description.load(RecognizerSettings(vosk_model=str(korean_model)))
    assert describe(recognizer.name) is description
    assert recognizer.gives_text == description.gives_text == bool(description.credit)
    assert recognizer.language == description.language


def test_auto_takes_base_only_without_tiny(models):
    (models / "moonshine-base").symlink_to(store.find_model("moonshine-base"))
    assert load_recognizer("auto", models).name == "moonshine"
    shutil.rmtree(models / "moonshine")
    assert load_recognizer("auto", models).name == "moonshine-base"


@pytest.mark.parametrize(
    ("language", "named", "iso"),
    [
        ("zh", "cn", "zh"),
        ("zh_CN", "cn", "zh"),
        ("cn", "cn", "zh"),
        ("vi", "vn", "vi"),
        ("KK", "kz", "kk"),
        ("fil", "tl-ph", "tl"),
    ],
)
def test_an_iso_code_finds_a_model_that_is_named_for_a_country(tmp_path, language, named, iso):
    for name in "vosk-model-ar-0.22", (wanted := f"vosk-model-small-{named}-0.22"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "final.mdl").touch()
    settings = RecognizerSettings(models_dir=tmp_path, language=language)
    assert store.chosen_vosk_model(settings) == wanted
    assert store.named_language(wanted) == store.iso_language(language) == iso
