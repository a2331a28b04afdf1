import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from examples.rig.witness import Witness
from tests.integrations.assist.stand_in import StandIn

REAL = os.environ.get("HOME_ASSISTANT_PYTHON")


@cache
def real_voice():
    from benchmarks.assist.voice import Voice
    from edgeturn.recognizers import load_recognizer

    return Voice(load_recognizer("none"))


def running(server):
    server.start()
    yield server
    server.stop()


@pytest.fixture
def stand_in(tmp_path):
    """For tests of faults that the real one cannot be made to have."""
    if REAL:
        pytest.skip("it needs the stand-in")
    yield from running(StandIn(tmp_path / "stand-in"))


@pytest.fixture
def home(request, tmp_path):
    """The stand-in, or with `make assist` the real Home Assistant."""
    if REAL and "stand_in" not in request.fixturenames:
        from benchmarks.assist.server import RealHomeAssistant

        yield from running(RealHomeAssistant(Path(REAL), tmp_path / "core", real_voice().port))
    else:
        yield request.getfixturevalue("stand_in")


@pytest.fixture
def witness(home):
    with Witness(home.settings) as witness:
        yield witness


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack
