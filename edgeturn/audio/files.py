"""Reads WAV, FLAC, Ogg and MP3 files at any rate, width or channel count."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from edgeturn.audio import RATE, Samples
from edgeturn.audio.convert import Converter
from edgeturn.errors import EdgeturnError

RATES = range(1_000, 768_001)
_BLOCK_SAMPLES = 1 << 16
_MAX_FLOAT = 100  # times full scale; more is damage, or integers stored as floats
# A recorder that writes to a pipe cannot know the length, and claims 2 GB or more.
_UNKNOWN_LENGTH = 0x7F00_0000


class _ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # else soundfile seeks after each read, which garbles MP3


def read_blocks(path: Path | str) -> Iterator[Samples]:
    """The file as 16 kHz mono, a few seconds at a time. Channels are averaged."""
    try:
        with Path(path).open("rb") as raw, _ForwardFile(os.dup(raw.fileno())) as file:
            yield from _blocks(file)
    except OSError as error:
        raise EdgeturnError(f"{path}: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".")
        raise EdgeturnError(f"{path}: not a whole WAV, FLAC, Ogg or MP3 file ({cause})") from None
    except EdgeturnError as error:
        raise EdgeturnError(f"{path}: {error}") from None


def read_audio(path: Path | str) -> Samples:
    return np.concatenate(list(read_blocks(path)))


def _blocks(file: soundfile.SoundFile) -> Iterator[Samples]:
    if file.samplerate not in RATES:
        raise EdgeturnError(f"a rate of {file.samplerate} Hz is not between 1 and 768 kHz")
    if _cut_short(file):
        raise EdgeturnError("the file is cut short")
    ready = (file.samplerate, file.channels, file.subtype) == (RATE, 1, "PCM_16")
    converter = Converter(file.samplerate)
    size, count = _BLOCK_SAMPLES // file.channels, 0
    while len(frames := file.read(size, "int16" if ready else "float32", always_2d=True)):
        count += len(frames)
        if not (ready or np.abs(frames).max() < _MAX_FLOAT):
            raise EdgeturnError("it holds samples that are not numbers, or far beyond full scale")
        yield frames[:, 0] if ready else converter.convert(frames)
    if not count:
        raise EdgeturnError("the file holds no audio")
    if file.format == "FLAC" and count < file.frames < _UNKNOWN_LENGTH:
        raise EdgeturnError("the file is cut short")
    if file.samplerate != RATE:
        yield converter.convert(frames, last=True)


def _cut_short(file: soundfile.SoundFile) -> bool:
    """libsndfile reads what there is, and tells of the rest only in its log."""
    if sizes := re.search(r"^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", file.extra_info, re.M):
        claimed, found = map(int, sizes.groups())
        return found < claimed < _UNKNOWN_LENGTH
    return "Junk after the last page" in file.extra_info and "end-of-stream" in file.extra_info
