"""Reads any recording that FFmpeg can decode, at any rate, width or channel count."""

import logging
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import Samples
from edgeturn.audio.convert import RATES, Converter
from edgeturn.audio.lengths import Length, check_length
from edgeturn.errors import EdgeturnError

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

log = logging.getLogger(__name__)

STANDARD_INPUT = "-"
# What a folder's recordings are called. A file's name plays no part in how it is decoded.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".mp4", ".aac", ".webm", ".weba"),
    *(".mka", ".aif", ".aiff", ".caf", ".amr", ".3gp", ".wma"),
)
MAX_PIPED_MB = 256
_BLOCK_FRAMES = 1 << 15
_MAX_FLOAT = 100  # times full scale; more is damage, or integers stored as floats
_EXACT_FORMATS = ("flac", "mov")  # they state their duration; of others, FFmpeg may guess it
_CODEC_PADDING_S = 0.2


def read_blocks(path: Path | str, reference_channel: int | None = None) -> Iterator[Samples]:
    """The file as 16 kHz mono, a few seconds at a time.

    With a `reference_channel`, that is a second column. The path `-` is standard input.
    """
    try:
        import av  # here, as it is large and the service has no use for it
    except ImportError:
        raise EdgeturnError("reading recordings needs PyAV: sudo apt install python3-av") from None
    try:
        with _opened(path) as file, _demuxed(file, path) as media:
            yield from _converted(_decoded(media, path), reference_channel)
    except av.FFmpegError as error:
        raise EdgeturnError(f"{path}: not a whole audio file ({error.strerror})") from None
    except OSError as error:
        raise EdgeturnError(f"{path}: {error.strerror}") from None
    except EdgeturnError as error:
        raise EdgeturnError(f"{path}: {error}") from None


def read_audio(path: Path | str) -> Samples:
    return np.concatenate(list(read_blocks(path)))


def _opened(path: Path | str) -> BinaryIO:
    if str(path) == STANDARD_INPUT:
        return BytesIO(_standard_input())
    if Path(path).is_fifo():
        with Path(path).open("rb") as pipe:
            return BytesIO(_drained(pipe))
    return Path(path).open("rb")


@cache  # so that it can be read twice, like a file
def _standard_input() -> bytes:
    return _drained(sys.stdin.buffer)


def _drained(pipe: BinaryIO) -> bytes:
    """A pipe is read to its end first, since some formats keep their index there."""
    if len(content := pipe.read((MAX_PIPED_MB << 20) + 1)) > MAX_PIPED_MB << 20:
        raise EdgeturnError(f"more than {MAX_PIPED_MB} MB in a pipe; name a file instead")
    return content


def _demuxed(file: BinaryIO, path: Path | str) -> "InputContainer":
    import av

    length = check_length(file)
    file.seek(0)
    if length is Length.CUT:
        raise EdgeturnError("the file is cut short")
    if length is Length.INTERRUPTED:
        log.warning("%s: the recording was interrupted; reading what there is", path)
    options = {
        "protocol_whitelist": "none",  # else a playlist could name other files and hosts
        "ignore_length": "1" if length is Length.OUTGROWN else "0",
    }
    # Debian's PyAV must be told to bear tags that are not UTF-8. From 19 on, it has no such option.
    tags: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
    with warnings.catch_warnings(action="ignore"):  # that only WAV files know `ignore_length`
        return av.open(file, "r", container_options=options, **tags)


def _decoded(media: "InputContainer", path: Path | str) -> Iterator["AudioFrame"]:
    from av import InvalidDataError

    if not media.streams.audio:
        raise EdgeturnError("not a whole audio file (it has no audio stream)")
    stream, decoded_s, skipped = media.streams.audio[0], 0.0, 0
    for packet in media.demux(stream):
        try:
            frames = packet.decode()
        except InvalidDataError:  # such as a tag between joined MP3 files, or half a last sample
            frames, skipped = [], skipped + 1
        for frame in frames:
            decoded_s += frame.samples / frame.rate
            yield frame
    stated_s = (stream.duration or 0) * (stream.time_base or 0)
    if media.format.name.startswith(_EXACT_FORMATS) and stated_s - decoded_s > _CODEC_PADDING_S:
        raise EdgeturnError("the file is cut short")
    if not decoded_s:
        raise EdgeturnError("the file holds no audio")
    if skipped:
        log.warning("%s: %d of its packets could not be decoded, and are left out", path, skipped)


def _converted(frames: Iterator["AudioFrame"], reference_channel: int | None) -> Iterator[Samples]:
    """Rate and channels may change on the way, as they do in joined MP3 files."""
    from av import AudioResampler

    for (rate, *_), run in groupby(frames, attrgetter("rate", "format.name", "layout.name")):
        if rate not in RATES:
            raise EdgeturnError(f"a rate of {rate} Hz is not between 1 and 768 kHz")
        to_floats = AudioResampler("flt", frame_size=_BLOCK_FRAMES)
        converter = Converter(rate, reference_channel)
        for frame in chain(run, [None]):
            if frame:
                frame.pts = None  # gaps in a recorder's timestamps are no part of the sound
            for block in to_floats.resample(frame):
                yield converter.convert(_columns(block))
        yield converter.flush()


def _columns(block: "AudioFrame") -> NDArray[np.float32]:
    samples = block.to_ndarray()
    if not np.abs(samples).max() < _MAX_FLOAT:
        raise EdgeturnError("it holds samples that are not numbers, or far beyond full scale")
    return samples.astype(np.float32, copy=False).reshape(block.samples, -1)
