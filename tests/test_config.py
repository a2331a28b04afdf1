import re
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.config import MAX_FILE_BYTES, Config, load_config
from edgeturn.errors import EdgeturnError
from edgeturn.schema import build

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "config/edgeturn.toml"


def flat(settings):
    tables = {name: table for name, table in settings.items() if isinstance(table, dict)}
    inner = {f"{name}.{key}": table[key] for name, table in tables.items() for key in table}
    return {key: settings[key] for key in settings.keys() - tables.keys()} | inner


DEFAULTS = flat(asdict(Config()))


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "edgeturn.toml").write_text(text, encoding)
        return load_config(tmp_path / "edgeturn.toml")

    return load


def test_the_example_changes_nothing_as_it_stands():
    assert load_config(EXAMPLE) == Config()


def test_the_example_shows_every_setting_and_the_true_defaults(load):
    text = EXAMPLE.read_text()
    everything = re.sub(r"^#(?=\w)", "", text, flags=re.M)
    assert flat(tomllib.loads(everything)).keys() == DEFAULTS.keys()
    defaults_only = re.sub(r"^#(?=\w)(?!.*# for example)", "", text, flags=re.M)
    assert load(defaults_only) == Config()


def test_the_manual_has_every_setting():
    manual = (ROOT / "docs/configuration.md").read_text()
    assert not [name for name in DEFAULTS if f"`{name}`" not in manual]


def test_a_file_as_people_type_and_save_it(load):
    config = load('[turns]\r\nmode = "On-Request"\r\npatience = 2\r\n', "utf-8-sig")
    assert config.turns == replace(Config().turns, mode="on_request", patience=2)


def test_paths_start_at_the_file_or_at_home(load, tmp_path):
    config = load('state_dir = "state"\nrecognizer.models_dir = "~/models"')
    assert config.state_dir == tmp_path / "state"
    assert config.recognizer.models_dir == Path.home() / "models"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[turns]\npatiense = 2", "unknown key 'turns.patiense'; did you mean patience?"),
        ("patience = 2", "unknown key 'patience'"),
        ("turns.patience = 0", "turns.patience must be between 0.1 and 10, not 0"),
        ("turns.patience = nan", "turns.patience must be between"),
        ("turns.patience = true", "turns.patience must be a number"),
        ('turns.restore = "no"', "turns.restore must be true or false"),
        ('turns.mode = "never"', "turns.mode must be one of always, on_request"),
        ("turns = 1", "turns must be a table"),
        ('name = "a/b"', "name must be"),
        ('state_dir = ""', "state_dir must be a path"),
        ('words.room = "attic"', "words.room must be a list"),
        ('microphone.device = "a\\u0000"', "microphone.device must be an ALSA name"),
        ('mqtt.ca_file = "ca.pem"', "mqtt.ca_file has no effect unless mqtt.tls is set"),
        ("name = ", "line 1|end of document"),
        pytest.param("a = " + "[" * 5000, "recursion", id="deep"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "larger than", id="huge"),
    ],
)
def test_what_is_wrong_is_named(load, text, cause):
    with pytest.raises(EdgeturnError, match=f"edgeturn.toml: .*({cause})"):
        load(text)


values = st.recursive(st.booleans() | st.integers() | st.floats() | st.text(), st.lists)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sampled_from(sorted(DEFAULTS)), values)
def test_any_value_is_taken_or_refused_by_name_in_one_line(name, value):
    for key in reversed(name.split(".")):
        value = {key: value}
    try:
        build(Config, value)
    except EdgeturnError as error:
        (line,) = str(error).splitlines()
        assert name in line
