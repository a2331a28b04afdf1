import importlib
import sys

import pytest

from models.training import checkpoints
from models.training.checkpoints import Stage


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A stage's module, which imports another."""
    (tmp_path / "counting.py").write_text(
        "import weighting\ncalls = []\n"
        "def count(file):\n    calls.append(file)\n    return len(file.read_text())\n"
        "def double(number):\n    return 2 * number\n"
    )
    (tmp_path / "weighting.py").write_text("SCALE = 1\n")
    (tmp_path / "data.txt").write_text("abc")
    monkeypatch.setattr(checkpoints, "ROOT", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    del sys.modules["counting"], sys.modules["weighting"]


def train(project):
    """The result, and how often its first stage has ever run."""
    checkpoints._syntax.cache_clear()  # as in a new run
    counting = importlib.import_module("counting")
    first = Stage(project / "work", counting.count, project / "data.txt")
    return Stage(project / "work", counting.double, first).result(), len(counting.calls)


def test_a_stage_runs_again_only_when_its_data_or_imported_code_changes(project):
    assert train(project) == train(project) == (6, 1)
    (project / "weighting.py").write_text("SCALE = 1  # only a comment\n")
    assert train(project) == (6, 1)
    (project / "weighting.py").write_text("SCALE = 2\n")
    assert train(project) == (6, 2)
    (project / "data.txt").write_text("abcd")
    assert train(project) == (8, 3)
