"""The spectra behind echo suppression: cues for a network, and audio under its gains."""

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio._native import ffi, lib

BANDS: int = lib.ET_MASK_BANDS
# For each band, in tens of decibels: the residual's level; how far it is over the echo's estimate;
# how much the filter removed; the reference's level. Then the shares of the residual that the
# estimate and the reference explain.
CUES: int = lib.ET_MASK_CUES
LATENCY: int = lib.ET_MASK_LATENCY  # samples

_BLOCK_BYTES = 2 * lib.ET_BLOCK


class Masker:
    def __init__(self) -> None:
        self._masker = ffi.gc(lib.et_masker_new(), lib.et_masker_free)
        if not self._masker:
            raise MemoryError
        self.cues: NDArray[np.float32] = np.zeros((CUES, BANDS), np.float32)
        self.gains: NDArray[np.float32] = np.ones(BANDS, np.float32)
        self._cues, self._gains = (ffi.from_buffer("float[]", x) for x in (self.cues, self.gains))
        self._masked = ffi.new("char[]", _BLOCK_BYTES)
        self._view = ffi.buffer(self._masked)

    def analyse(self, heard: bytes, residual: bytes, played: bytes) -> None:
        """Fills `cues` from a block of each. `played` holds floats."""
        assert 2 * len(heard) == 2 * len(residual) == len(played) == 2 * _BLOCK_BYTES
        floats = ffi.from_buffer("float[]", played)
        lib.et_masker_analyse(self._masker, heard, residual, floats, self._cues)

    def masked(self) -> bytes:
        """The block that was analysed, LATENCY samples late and under `gains`."""
        lib.et_masker_apply(self._masker, self._gains, self._masked)
        return self._view[:]
