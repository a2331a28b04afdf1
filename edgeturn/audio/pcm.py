"""Audio as the C core takes it."""

import numpy as np

from edgeturn.audio import Samples
from edgeturn.errors import EdgeturnError


def pcm_bytes(audio: Samples | bytes) -> bytes:
    """Return the bytes of whole 16-bit samples, and refuse what C would misread."""
    if isinstance(audio, np.ndarray):
        if audio.dtype != np.int16 or audio.ndim != 1:
            raise EdgeturnError(f"audio must be mono int16, not {audio.dtype} {audio.shape}")
        return audio.tobytes()
    data = bytes(audio)
    if len(data) % 2:
        raise EdgeturnError(f"{len(data)} bytes of audio are not whole 16-bit samples")
    return data
