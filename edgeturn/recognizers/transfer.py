"""Brings a model's files from the network, a zip or a folder, within limits."""

import http.client
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.request import urlopen

from tqdm import tqdm

from edgeturn.errors import EdgeturnError

MAX_BYTES = 8 * 10**9  # downloaded or unpacked
MAX_FILES = 1000
MAX_DEPTH = 10
MAX_EXPANSION = 50  # models hardly compress
_TIMEOUT_S = 30
_CHUNK_BYTES = 1 << 16
_ZIP_ERRORS = (
    OSError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
)

_File = tuple[str, int, Callable[[], IO[bytes]]]  # relative path, size, and how to open it


def download(url: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            if url.startswith("https:") and not response.url.startswith("https:"):
                raise EdgeturnError(f"{url} redirects to an address without HTTPS")
            size = response.length
            _require_room(url, size or 0, target.parent)
            with _progress(target.name, size) as progress:
                if _copy(response, target, progress) < (size or 0):
                    raise EdgeturnError(f"the download of {url} broke off; try again")
    except (OSError, http.client.HTTPException) as error:
        raise EdgeturnError(f"cannot download {url}: {getattr(error, 'reason', error)}") from error


def unpack(source: Path, folder: Path) -> None:
    """Copies plain files only, out of a zip or a folder."""
    if source.is_dir():
        _copy_all(source, _files_in(source), folder)
        return
    if not source.is_file():
        raise EdgeturnError(f"there is no zip or folder at {source}")
    try:
        with zipfile.ZipFile(source) as archive:
            members = [m for m in archive.infolist() if m.filename and not m.is_dir()]
            if sum(member.file_size for member in members) > MAX_EXPANSION * source.stat().st_size:
                raise EdgeturnError(f"{source.name} unpacks to over {MAX_EXPANSION} times its size")
            files = [(m.filename, m.file_size, partial(archive.open, m)) for m in members]
            _copy_all(source, [*files], folder)
    except _ZIP_ERRORS as error:
        raise EdgeturnError(f"cannot unzip {source.name}: {error}") from error


def _files_in(folder: Path) -> list[_File]:
    files: list[_File] = []
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in relative.parts):
            files.append((str(relative), path.stat().st_size, partial(FileIO, path)))
        if len(files) > MAX_FILES:
            break
    return files


def _copy_all(source: Path, files: list[_File], folder: Path) -> None:
    if len(files) > MAX_FILES:
        raise EdgeturnError(f"{source} holds more than {MAX_FILES} files, too many for a model")
    for name, _, _ in files:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or len(path.parts) > MAX_DEPTH:
            raise EdgeturnError(f"{source} holds a path outside it or too deep: {name[:80]!r}")
    total = sum(size for _, size, _ in files)
    folder.mkdir()
    _require_room(source, total, folder)
    with _progress(source.name, total) as progress:
        for name, _, open_file in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with open_file() as file:
                _copy(file, folder / name, progress)


def _copy(source: IO[bytes], target: Path, progress: tqdm) -> int:
    with target.open("wb") as file:
        while chunk := source.read(_CHUNK_BYTES):
            file.write(chunk)
            progress.update(len(chunk))
            if file.tell() > MAX_BYTES:
                raise EdgeturnError(f"{target.name} is larger than {MAX_BYTES // 10**9} GB")
        return file.tell()


def _require_room(source: object, size: int, folder: Path) -> None:
    if size > MAX_BYTES:
        raise EdgeturnError(f"{source} is larger than {MAX_BYTES // 10**9} GB")
    if size > (free := shutil.disk_usage(folder).free):
        raise EdgeturnError(f"{source} needs {size // 10**6} MB, but {free // 10**6} MB are free")


def _progress(name: str, size: int | None) -> tqdm:
    """Shown on a terminal only."""
    return tqdm(desc=name, total=size, unit="B", unit_scale=True, disable=None)
