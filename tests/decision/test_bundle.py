import shutil

import pytest

from edgeturn import EdgeturnError
from edgeturn.decision import cues
from edgeturn.decision.bundle import FILES, MANIFEST, Bundle


@pytest.fixture
def copy(tmp_path):
    for name in *FILES, MANIFEST:
        shutil.copy(Bundle.load().folder / name, tmp_path)
    assert Bundle.load(tmp_path).version == Bundle.load().version
    return tmp_path


@pytest.mark.parametrize("name", FILES)
def test_a_file_from_elsewhere_is_refused_by_name(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-1])
    with pytest.raises(EdgeturnError, match=f"does not match its {name}"):
        Bundle.load(copy)


def test_code_that_gathers_other_features_refuses_it(monkeypatch):
    monkeypatch.setattr(cues, "WINDOW_FRAMES", cues.WINDOW_FRAMES + 1)
    with pytest.raises(EdgeturnError, match="does not match its features"):
        Bundle.load()


def test_a_policy_that_was_not_fitted_to_it_is_refused(copy):
    text = (copy / MANIFEST).read_text()
    (copy / MANIFEST).write_text(text.replace('"even_odds_wait_s": ', '"even_odds_wait_s": 1'))
    with pytest.raises(EdgeturnError, match="does not match its version"):
        Bundle.load(copy)


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"policy": {}}'])
def test_a_damaged_manifest_gives_one_line(copy, content):
    (copy / MANIFEST).write_text(content)
    with pytest.raises(EdgeturnError, match=r"bundle\.json cannot be read .*reinstall"):
        Bundle.load(copy)
