"""Files that hold more or less than they say, which FFmpeg passes over in silence."""

import os
import struct
from enum import Enum, auto
from typing import BinaryIO

_UNKNOWN_LENGTH = 0x7F00_0000  # a recorder that writes to a pipe claims 2 GB or more
_LONGEST_OGG_PAGE = 65_307
_OGG_HEADER = 27  # its last byte counts the segments, whose sizes follow


class Length(Enum):
    AS_STATED = auto()
    OUTGROWN = auto()  # a WAV's audio goes on past its stated end, where tags would else be
    INTERRUPTED = auto()  # a WAV's recorder stopped before the length that it had planned
    CUT = auto()


def check_length(file: BinaryIO) -> Length:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    kind = file.read(12)[:4]
    if kind == b"RIFF":
        return _check_wav(file, size)
    if kind == b"OggS":
        return _check_ogg(file, size)
    return Length.AS_STATED if size else Length.CUT


def _check_wav(file: BinaryIO, file_size: int) -> Length:
    while len(header := file.read(8)) == 8 and not header.startswith((b"ID3", b"TAG")):
        name, size = struct.unpack("<4sI", header)
        fits = file.tell() + size <= file_size
        if name == b"data" and not fits and size < _UNKNOWN_LENGTH:
            return Length.INTERRUPTED
        if name != b"data" and not (fits and name.isascii() and name.decode().isprintable()):
            return Length.OUTGROWN
        file.seek(size + size % 2, os.SEEK_CUR)
    return Length.AS_STATED


def _check_ogg(file: BinaryIO, file_size: int) -> Length:
    file.seek(max(file_size - _LONGEST_OGG_PAGE, 0))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    body = _OGG_HEADER + sum(page[_OGG_HEADER - 1 : _OGG_HEADER])
    return Length.CUT if len(page) < body + sum(page[_OGG_HEADER:body]) else Length.AS_STATED
