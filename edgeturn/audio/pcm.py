"""Raw audio: as devices and clients give it, and as the C core takes it."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import Samples
from edgeturn.errors import EdgeturnError


@dataclass(frozen=True)
class SampleFormat:
    width: int  # bytes
    bits: int  # of an integer, which are the lowest of its bytes
    kind: str = "S"  # S for signed, U for unsigned, or FLOAT
    big_endian: bool = False

    @classmethod
    def as_in_wav(cls, width: int) -> Self:
        return cls(width, 8 * width, "U" if width == 1 else "S")

    @classmethod
    def as_in_alsa(cls, name: str, physical_bits: int, nominal_bits: int) -> Self:
        if not (linear := re.fullmatch(r"(S|U|FLOAT)\d*(_3?[LB]E)?", name)):
            raise EdgeturnError(f"the format {name} needs a plughw device")
        return cls(physical_bits // 8, nominal_bits, linear[1], name.endswith("BE"))

    def decode(self, data: bytes, channels: int) -> NDArray[np.float32]:
        """Whole frames, with a column for each channel and a full scale of 1."""
        if self == _USUAL:  # by a shorter way
            return np.frombuffer(data, "<i2").reshape(-1, channels) * np.float32(2**-15)
        raw = np.frombuffer(data, np.uint8).reshape(-1, self.width)
        if self.big_endian:
            raw = raw[:, ::-1].copy()
        if self.kind == "FLOAT":
            samples = np.nan_to_num(raw.view(f"<f{self.width}"))
        else:
            words = np.zeros((len(raw), 4), np.uint8)
            words[:, : self.width] = raw
            topmost = words.view("<u4") << (32 - self.bits)
            if self.kind == "U":
                topmost ^= 1 << 31
            samples = topmost.view(np.int32) / 2**31
        return samples.astype(np.float32).reshape(-1, channels)


_USUAL = SampleFormat.as_in_wav(2)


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
