import argparse
from pathlib import Path

import pytest

from edgeturn.cli.options import RECOGNITION, add_options, config_from
from edgeturn.errors import EdgeturnError


def config_for(*arguments):
    parser = argparse.ArgumentParser()
    add_options(parser, *RECOGNITION)
    return config_from(parser.parse_args(map(str, arguments)))


@pytest.mark.parametrize("name", ["moonshine-base", "moonshine_base", "Moonshine-Base"])
def test_a_recognizer_is_named_as_in_the_settings(name):
    assert config_for("--recognizer", name).recognizer.name == "moonshine_base"


def test_an_unknown_recognizer_is_refused_with_the_choices():
    with pytest.raises(EdgeturnError, match=r"--recognizer must be one of auto, vosk.*'whisper'"):
        config_for("--recognizer", "whisper")


def test_repeated_sentences_together_replace_the_setting(tmp_path):
    (settings := tmp_path / "edgeturn.toml").write_text('sentences = ["old.txt"]')
    assert config_for("--config", settings).sentences == (tmp_path / "old.txt",)
    config = config_for("--sentences", "a.txt", "--config", settings, "--sentences", "~/b.yaml")
    assert config.sentences == (Path("a.txt"), Path.home() / "b.yaml")
