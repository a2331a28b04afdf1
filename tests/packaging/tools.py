"""What the packaging tests share."""

import json
import subprocess
from pathlib import Path

import soundfile

from edgeturn.audio import RATE
from examples.rig.speech import recording

CHECKOUT = Path(__file__).resolve().parents[2]
REQUEST = "Turn on the lights in the kitchen."


def run(*command, **options):
    """Its standard output. It has to succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built(pattern):
    paths = list((CHECKOUT / "dist").glob(pattern))
    assert len(paths) == 1, f"run `make arm64` for dist/{pattern}"
    return paths[0]


def pinned():
    """The versions of the .deb's libraries, by name."""
    lines = (CHECKOUT / "packaging/requirements.txt").read_text().splitlines()
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def conversation(folder):
    """A recording of a request with a hesitation, and of a fluent one."""
    samples = recording(0.5, "Set a timer for", 0.7, "ten minutes.", 4, REQUEST, 3)
    soundfile.write(folder / "conversation.wav", samples, RATE)
    return folder / "conversation.wav"


def replayed(command, file, recognizer, **options):
    output = run(*command, "replay", "--json", "--recognizer", recognizer, file, **options)
    return [json.loads(line) for line in output.splitlines()]


def rebuild_microphone(folder, *compiler):
    """Gives the FakeMicrophone in `folder` a plugin of its own there."""
    source, plugin = CHECKOUT / "examples/rig/fakemic.c", folder / "fakemic.so"
    run(*compiler, "-O2", "-shared", "-fPIC", "-DPIC", source, "-o", plugin, "-lasound")
    with (folder / "alsa.conf").open("a") as settings:
        settings.write(f'pcm_type.fakemic.!lib "{plugin}"\n')
