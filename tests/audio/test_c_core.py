import subprocess
from pathlib import Path

CSRC = Path(__file__).parents[2] / "csrc"


def test_the_c_tests_pass_under_each_sanitizer():
    result = subprocess.run(["make", "-C", CSRC, "test"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("ok two_threads_pass_every_sample_in_order") == 2
