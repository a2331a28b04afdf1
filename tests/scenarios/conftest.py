import pytest

from tests.scenarios import script


@pytest.fixture(autouse=True)
def new_script():
    script.said.clear()
