"""Brings a model's files from the network, a zip or a folder, within limits."""

import http.client
import shutil
import zipfile
from itertools import islice
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from edgeturn.errors import EdgeturnError

MAX_BYTES = 8 * 10**9  # downloaded or unpacked
MAX_FILES = 1000
MAX_DEPTH = 10
MAX_EXPANSION = 50  # models hardly compress
_TIMEOUT_S = 30


def download(url: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response, target.open("wb") as file:
            if url.startswith("https:") and not response.url.startswith("https:"):
                raise EdgeturnError(f"{url} redirects to an address without HTTPS")
            _require_room(url, response.length or 0, target.parent)
            size, name = response.length, target.name
            with tqdm(desc=name, total=size, unit="B", unit_scale=True, disable=None) as progress:
                while chunk := response.read(1 << 20):
                    progress.update(file.write(chunk))
                    _require_size(url, file.tell())
            if response.length:
                raise EdgeturnError(f"the download of {url} broke off; try again")
    except (OSError, http.client.HTTPException) as error:
        raise EdgeturnError(f"cannot download {url}: {getattr(error, 'reason', error)}") from error


def unpack(source: Path, folder: Path) -> None:
    """Copies plain files only, out of a zip or a folder."""
    folder.mkdir()
    if source.is_dir():
        _copy(source, folder)
    elif source.is_file():
        _unzip(source, folder)
    else:
        raise EdgeturnError(f"there is no zip or folder at {source}")


def _copy(source: Path, folder: Path) -> None:
    names = (path.relative_to(source) for path in source.rglob("*") if path.is_file())
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    sizes = [(name, (source / name).stat().st_size) for name in islice(visible, MAX_FILES + 1)]
    _require_limits(source, sizes, folder)
    for name, _ in sizes:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)


def _unzip(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            sizes = [(Path(member.filename), member.file_size) for member in archive.infolist()]
            if sum(size for _, size in sizes) > MAX_EXPANSION * source.stat().st_size:
                raise EdgeturnError(f"{source.name} unpacks to over {MAX_EXPANSION} times its size")
            _require_limits(source, sizes, folder)
            archive.extractall(folder)
    except EdgeturnError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise EdgeturnError(f"cannot unzip {source.name}: {error}") from error


def _require_limits(source: Path, sizes: list[tuple[Path, int]], folder: Path) -> None:
    if len(sizes) > MAX_FILES:
        raise EdgeturnError(f"{source} holds more than {MAX_FILES} files, too many for a model")
    for path, _ in sizes:
        if path.is_absolute() or ".." in path.parts or len(path.parts) > MAX_DEPTH:
            raise EdgeturnError(f"{source} holds a path outside it or too deep: {str(path)[:80]!r}")
    _require_room(source, sum(size for _, size in sizes), folder)


def _require_room(source: object, size: int, folder: Path) -> None:
    _require_size(source, size)
    if size > (free := shutil.disk_usage(folder).free):
        raise EdgeturnError(f"{source} needs {size // 10**6} MB, but {free // 10**6} MB are free")


def _require_size(source: object, size: int) -> None:
    if size > MAX_BYTES:
        raise EdgeturnError(f"{source} is larger than {MAX_BYTES // 10**9} GB")
