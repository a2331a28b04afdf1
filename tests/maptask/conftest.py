import signal

import pytest

from edgeturn.config import Config, RecognizerSettings
from edgeturn.maptask.folder import Folder
from edgeturn.maptask.study import Study
from edgeturn.turns.models import Models
from tests.maptask.served import Server

WORDLESS = Config(recognizer=RecognizerSettings(name="none"))


@pytest.fixture(scope="package")
def models():
    return Models.load(WORDLESS)


@pytest.fixture
def open_study(tmp_path, models):
    """On the folder that `serve` uses."""

    def open_(max_mb=100, longest_s=600, only="trained"):
        (tmp_path / "out").mkdir(exist_ok=True)
        folder = Folder(tmp_path / "out", max_mb, models.networks)
        return Study(WORDLESS, models, folder, longest_s, only)

    return open_


@pytest.fixture
def study(open_study):
    return open_study()


def serving(folder):
    servers = []

    def serve(*options, **details):
        servers.append(Server(folder, *options, **details))
        return servers[-1]

    yield serve
    for server in servers:
        server.stop(signal.SIGKILL)
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def serve(tmp_path):
    yield from serving(tmp_path)


@pytest.fixture(scope="module")
def serve_for_all(tmp_path_factory):
    yield from serving(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def server(serve_for_all):
    """Shared by a module's tests, so each takes a name of its own."""
    return serve_for_all()
