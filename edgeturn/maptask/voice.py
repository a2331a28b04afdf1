"""The listener's voice. It is made here, not in the browser, so that it can be recorded too."""

import shutil
import subprocess
from functools import lru_cache
from tempfile import NamedTemporaryFile

import numpy as np

from edgeturn.audio import Samples
from edgeturn.audio.files import read_audio
from edgeturn.errors import EdgeturnError

_PROGRAM = "espeak-ng"


def check_voice() -> None:
    if not shutil.which(_PROGRAM):
        raise EdgeturnError(f"the listener's voice needs {_PROGRAM}: sudo apt install {_PROGRAM}")


@lru_cache(maxsize=256)
def speak(text: str) -> Samples:
    """With no silence around it, which would count as the listener's delay."""
    with NamedTemporaryFile(suffix=".wav") as file:
        command = [_PROGRAM, "-v", "en-gb+f3", "-s", "165", "-a", "70", "-w", file.name, "--", text]
        if (espeak := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise EdgeturnError(f"{_PROGRAM} failed: {espeak.stderr.strip() or espeak.returncode}")
        return np.trim_zeros(read_audio(file.name))
