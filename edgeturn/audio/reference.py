"""Per-sample work on blocks of the loudspeaker's signal."""

import numpy as np

from edgeturn.audio._native import ffi, lib

REACH: int = lib.ET_DELAY_REACH  # samples that `delayed` needs on either side of its block
SILENT_RANGE = 48  # a reference that stays within it, -63 dBFS, is not playing

_BLOCK: int = lib.ET_BLOCK
_STEPS = 64  # of a sample

_at = np.arange(-REACH, REACH + 1) + np.linspace(0, 1, _STEPS + 1)[:, None]
_SINCS = [
    ffi.new("float[]", taps.tolist())
    for taps in np.sinc(_at) * np.cos(np.pi / 2 * _at / (REACH + 1)) ** 2
]


def sample_range(block: bytes) -> int:
    assert len(block) == 2 * _BLOCK
    return lib.et_block_range(block)


def delayed(audio: bytes, fraction: float) -> bytes:
    """The block in the middle of `audio`, later by that fraction of a sample, as floats."""
    assert len(audio) == 2 * (_BLOCK + 2 * REACH)
    block = ffi.new("float[]", _BLOCK)
    lib.et_delay_block(audio, _SINCS[round(fraction * _STEPS)], block)
    return ffi.buffer(block)[:]
