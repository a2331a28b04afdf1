"""The sounds that the satellite makes without Home Assistant."""

import numpy as np

from edgeturn.audio import RATE


def _notes(pitches_hz: tuple[int, ...], note_s: float, amplitude: int) -> bytes:
    t = np.arange(round(note_s * RATE)) / RATE
    swell = amplitude * np.sin(np.pi * t / note_s) ** 0.5
    notes = [swell * np.sin(2 * np.pi * pitch * t) for pitch in pitches_hz]
    return np.concatenate(notes).astype(np.int16).tobytes()


LISTENING = _notes((1319,), 0.08, 3000)
DONE = _notes((659, 988), 0.1, 6000)
TROUBLE = _notes((523, 392, 311), 0.18, 8000)
