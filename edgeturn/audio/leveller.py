"""Brings any microphone to the level at which webrtcvad tells speech from steady noise."""

from edgeturn.audio._native import ffi, lib
from edgeturn.errors import EdgeturnError

BLOCK_BYTES: int = 2 * lib.ET_BLOCK


class Leveller:
    """Removes DC, and holds the noise floor between -56 and -48 dBFS, adding at most 40 dB."""

    def __init__(self) -> None:
        self._leveller = ffi.gc(lib.et_leveller_new(), lib.et_leveller_free)
        if not self._leveller:
            raise MemoryError
        self._levelled = ffi.new("char[]", BLOCK_BYTES)
        self._view = ffi.buffer(self._levelled)
        self._level_db = -100.0

    @property
    def level_db(self) -> float:
        """The level of the last block before the gain, in dBFS."""
        return self._level_db

    def process(self, block: bytes) -> bytes:
        """Level the next 20 ms."""
        if len(block) != BLOCK_BYTES:
            raise EdgeturnError(f"a block to level has {BLOCK_BYTES} bytes, not {len(block)}")
        self._level_db = lib.et_leveller_process(self._leveller, block, self._levelled)
        return self._view[:]
