import os
import subprocess
import sys

import pytest

from examples.rig import Rig
from tests.scenarios import script


@pytest.fixture(autouse=True)
def new_script():
    """Or the scripted recognizer would also look for the words of earlier tests."""
    script.said.clear()


@pytest.fixture
def rig(tmp_path):
    """A running broker, and a microphone at three times real time."""
    with Rig(tmp_path, speed=3) as rig:
        yield rig
    for service in rig.services:
        print(service.log)  # shown if the test fails
        assert "Traceback" not in service.log


@pytest.fixture
def assistant(rig):
    return rig.subscribe()


@pytest.fixture
def edgeturn(tmp_path):
    """Runs the command line in a new process, in the test's folder."""

    def run(*arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "edgeturn", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "XDG_STATE_HOME": str(tmp_path / "home-state"), **environment},
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run
