"""SpeexDSP's adaptive filter (Valin 2007), which learns the path from loudspeaker to microphone."""

from functools import cache
from typing import Any, Self

import cffi
import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import RATE
from edgeturn.audio._native import ffi, lib
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.blocks import BLOCK, BLOCK_BYTES

TAIL = 10 * BLOCK  # how much of the room's response it models

# The microphone's samples, and the floats that the loudspeaker played just before their echo.
AlignedBlock = tuple[bytes, bytes]

_SET_SAMPLING_RATE, _GET_IMPULSE_RESPONSE = 24, 29
_REFERENCE_OVER_ECHO = 2.0
_USUAL_PEAK, _HIGHEST_PEAK = 6000, 23_000  # beyond that, it takes itself for broken
_LEAST_MICROPHONE_GAIN = 1 / 16
_TAP_SCALE = 32767 * 2 * BLOCK

_ffi = cffi.FFI()
_ffi.cdef("""
    void *speex_echo_state_init(int frame_size, int filter_length);
    void speex_echo_state_destroy(void *state);
    int speex_echo_ctl(void *state, int request, void *value);
    void speex_echo_cancellation(void *state, const void *heard, const void *played, void *out);
""")


@cache
def library() -> Any:
    try:
        return _ffi.dlopen("libspeexdsp.so.1")
    except OSError:
        raise EdgeturnError("echo cancellation needs SpeexDSP: apt install libspeexdsp1") from None


class AdaptiveFilter:
    """It learns best where the reference is a little louder than its echo, so both are scaled."""

    def __init__(self, reference_gain: float, microphone_gain: float = 1.0) -> None:
        self.is_overdriven = False  # by a reference that has grown much louder
        speex = library()
        self._state = _ffi.gc(
            speex.speex_echo_state_init(BLOCK, TAIL), speex.speex_echo_state_destroy
        )
        speex.speex_echo_ctl(self._state, _SET_SAMPLING_RATE, _ffi.new("int *", RATE))
        self._cancel = speex.speex_echo_cancellation
        self._reference_gain, self._microphone_gain = reference_gain, microphone_gain
        self._heard, self._played, self._left = (ffi.new("char[]", BLOCK_BYTES) for _ in range(3))
        self._view = ffi.buffer(self._left)

    @classmethod
    def suited_to(cls, blocks: list[AlignedBlock]) -> Self:
        heard, played = (b"".join(each) for each in zip(*blocks, strict=True))
        echo, reference = np.frombuffer(heard, np.int16), np.frombuffer(played, np.float32)
        wanted = float(_REFERENCE_OVER_ECHO * (echo.std() + 1) / (reference.std() + 1))
        gain = min(wanted, _USUAL_PEAK / (float(np.abs(reference).max()) + 1))
        return cls(gain, max(gain / wanted, _LEAST_MICROPHONE_GAIN))

    def cancel(self, heard: bytes, played: bytes) -> bytes:
        assert 2 * len(heard) == len(played) == 2 * BLOCK_BYTES
        floats, gain = ffi.from_buffer("float[]", played), self._reference_gain
        self.is_overdriven |= lib.et_scale_floats(floats, gain, _HIGHEST_PEAK, self._played)
        lib.et_scale_samples(heard, self._microphone_gain, self._heard)
        self._cancel(self._state, self._heard, self._played, self._left)
        lib.et_scale_samples(self._left, 1 / self._microphone_gain, self._left)
        return self._view[:]

    def impulse_response(self) -> NDArray[np.float32]:
        """From the reference to its echo."""
        taps = np.zeros(TAIL, np.int32)
        library().speex_echo_ctl(self._state, _GET_IMPULSE_RESPONSE, _ffi.from_buffer(taps))
        return taps.astype(np.float32) * (self._reference_gain / self._microphone_gain / _TAP_SCALE)
