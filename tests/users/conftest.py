import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

NOBODY = 65534


@pytest.fixture
def files(tmp_path):
    """What is on disk now, in a form that changes with every write."""
    return lambda: {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


@pytest.fixture
def service_account():
    """A state folder, and a context in which the test is its unprivileged owner."""
    me = os.geteuid()
    owner = me or NOBODY

    @contextmanager
    def as_owner():
        os.seteuid(owner)
        try:
            yield
        finally:
            os.seteuid(me)

    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to others
        os.chown(folder, owner, -1)
        yield Path(folder), as_owner
