"""The systemd units, as systemd's own tools read them. `under_systemd.py` runs them."""

import pytest

from tests.packaging.tools import CHECKOUT, run

pytestmark = pytest.mark.parametrize("name", ["edgeturn.service", "edgeturn-wyoming.service"])


def test_systemd_finds_nothing_wrong(name, tmp_path):
    unit = (CHECKOUT / "systemd" / name).read_text()
    (tmp_path / name).write_text(unit.replace("/usr/bin/edgeturn", "/bin/true"))  # it has to exist
    run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / name)


def test_the_exposure_is_at_most_two_and_a_half(name):
    unit = CHECKOUT / "systemd" / name
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
