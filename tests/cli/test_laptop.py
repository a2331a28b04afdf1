"""As on a Mac, which has neither pyalsaaudio nor Vosk."""

import subprocess
import sys

import pytest
import soundfile

from edgeturn.audio import RATE
from edgeturn.cli import main
from tests.scenarios.stage import scene

WITHOUT = (
    "import sys; sys.modules.update(alsaaudio=None, vosk=None); "
    "from edgeturn.cli import main; sys.exit(main())"
)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["replay", "a.wav"], "commit"),
        (["evaluate", "."], "patience"),
        (["wyoming", "-h"], "--uri"),
    ],
)
def test_files_and_streams_need_neither_alsa_nor_vosk(arguments, shown, tmp_path):
    soundfile.write(tmp_path / "a.wav", scene(0.5, "open the garage door.", 1), RATE)
    command = [sys.executable, "-c", WITHOUT, *arguments]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert shown in run.stdout.lower()


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_the_microphone_is_said_to_need_linux(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert main([command]) == 1
    assert "needs Linux" in capsys.readouterr().err
