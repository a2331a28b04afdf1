"""Tries a Vosk model in a process of its own, since libvosk crashes on some damaged files."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers.libvosk import Decoder, Model, damaged, library

_MOST_CPU_S = 30


def require_sound_model(folder: Path) -> None:
    library()  # if that is missing, the model is not to blame
    trial = subprocess.run(
        [sys.executable, "-P", "-m", __name__, folder],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if trial.returncode == -signal.SIGKILL:
        raise EdgeturnError(f"loading the Vosk model in {folder} was killed; is memory short?")
    if trial.returncode:
        raise damaged(folder)


def _decode_noise(folder: Path) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    decoder = Decoder(Model(folder))
    signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_S)  # some damage makes it loop for ever
    decoder.accept(np.random.default_rng(0).normal(0, 2000, RATE // 2).astype(np.float32))
    decoder.words_so_far()
    decoder.end_utterance()


if __name__ == "__main__":
    _decode_noise(Path(sys.argv[1]))
