"""Writes a dialogue while it goes on, so that its files are whole at any moment."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from edgeturn.audio import Samples
from edgeturn.maptask.dialogue import AUDIO, EVENTS, POINTER, SETTING, Setting, open_wav, write_json


class Recorder:
    def __init__(self, path: Path, setting: Setting) -> None:
        write_json(path / SETTING, setting)
        self.path = path
        self._unplayed: Samples = np.empty(0, np.int16)
        with ExitStack() as stack:
            self._files = {
                name: stack.enter_context((path / name).open("xb", buffering=0))
                for name in (AUDIO, EVENTS, POINTER)
            }
            for file in self._files.values():
                os.fchmod(file.fileno(), 0o600)
                stack.callback(os.fsync, file)
            # It corrects the file's header after each write.
            self._audio = stack.enter_context(open_wav(self._files[AUDIO], channels=2))
            self._audio.writeframes(b"")
            self.close = stack.pop_all().close

    def add_audio(self, user: Samples) -> None:
        listener, self._unplayed = np.split(self._unplayed, [len(user)])
        listener = np.pad(listener, (0, len(user) - len(listener)))
        self._audio.writeframes(np.column_stack([user, listener]).tobytes())

    def play(self, listener: Samples) -> None:
        """From now on, this is the listener's channel, and then silence."""
        self._unplayed = listener

    def add_event(self, event: dict[str, Any]) -> None:
        self._add_line(EVENTS, event)

    def add_pointer(self, t: float, x: float, y: float) -> None:
        self._add_line(POINTER, {"t": t, "x": round(x), "y": round(y)})

    def _add_line(self, name: str, values: dict[str, Any]) -> None:
        self._files[name].write(json.dumps(values).encode() + b"\n")
