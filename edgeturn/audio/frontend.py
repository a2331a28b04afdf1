"""Pitch, voicing, intensity and the log-mel spectrum, every 10 ms."""

import numpy as np

from edgeturn.audio import HOP, Frames, Samples
from edgeturn.audio._native import ffi, lib
from edgeturn.audio.pcm import pcm_bytes

F0: int = lib.ET_F0  # Hz, from 60 to 600; 0 when unvoiced
VOICING: int = lib.ET_VOICING  # periodicity from 0 to 1, also when unvoiced
INTENSITY: int = lib.ET_INTENSITY  # dBFS over the last 25 ms, at least -100
COLUMNS: int = lib.ET_COLUMNS
MEL = slice(lib.ET_MEL, COLUMNS)  # dBFS in 40 bands from 60 to 7600 Hz, at least -120


class Frontend:
    """Turns a stream into frames, without lookahead. How the stream is cut changes nothing.

    With `spectrum=False` the mel columns are not measured, and hold 0.
    """

    def __init__(self, spectrum: bool = True) -> None:
        self._frontend = ffi.gc(lib.et_frontend_new(spectrum), lib.et_frontend_free)
        if not self._frontend:
            raise MemoryError
        self._waiting = 0

    def process(self, samples: Samples | bytes) -> Frames:
        """Return a row for each hop that these samples complete."""
        audio = pcm_bytes(samples)
        count = len(audio) // 2
        frames = np.empty(((self._waiting + count) // HOP, COLUMNS), np.float32)
        self._waiting = lib.et_frontend_process(
            self._frontend, audio, count, ffi.from_buffer("float[]", frames)
        )
        return frames

    def reset(self) -> None:
        """Forget everything heard so far."""
        lib.et_frontend_reset(self._frontend)
        self._waiting = 0
