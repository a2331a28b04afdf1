import pytest

from tests.transcribers.servers import OpenAiServer, WyomingServer


@pytest.fixture(params=[WyomingServer, OpenAiServer], ids=["wyoming", "openai"])
def server(request):
    with request.param() as server:
        yield server


@pytest.fixture
def wyoming():
    with WyomingServer() as server:
        yield server


@pytest.fixture
def openai():
    with OpenAiServer() as server:
        yield server
