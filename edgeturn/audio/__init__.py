"""Sound as samples and frames: the C core, formats and audio files."""

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
HOP = 160  # samples in a frame
FRAME_S = HOP / RATE

Samples = NDArray[np.int16]  # mono, at RATE
Frames = NDArray[np.float32]  # a row for each frame
