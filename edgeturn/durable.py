"""Writing that survives a power cut: lock the folder, prepare a draft, sync it, rename it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOCK_TIMEOUT_S = 2.0


def write_atomically(path: Path, data: bytes) -> None:
    """Leaves either the old content or all of `data`, in a file that only its owner can read."""
    with locked(path.parent):
        replace_file(path, data)


@contextmanager
def locked(folder: Path, timeout_s: float | None = None) -> Iterator[None]:
    """Keeps other writers out of `folder`, which is made, private, if it is missing."""
    make_folder(folder)
    deadline = time.monotonic() + (timeout_s or LOCK_TIMEOUT_S)
    with _opened(folder) as descriptor:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"another process keeps {folder} locked") from None
                time.sleep(0.005)
        yield


def replace_file(path: Path, data: bytes) -> None:
    """`write_atomically` for a caller that has locked the folder."""
    draft = path.with_name(".draft")  # one name, so that interrupted saves don't pile up
    draft.unlink(missing_ok=True)
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            _hand_to_folder_owner(draft)
            file.write(data)
        move_into_place(draft, path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def move_into_place(draft: Path, path: Path) -> None:
    """Renames a file or a whole folder, so that a power cut leaves no name without its content."""
    for each in draft, *draft.rglob("*"):
        _sync(each)
    draft.replace(path)
    _sync(path.parent)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _hand_to_folder_owner(folder)
        _sync(folder.parent)


def _hand_to_folder_owner(path: Path) -> None:
    """What root makes in the service's folder must stay usable by the service."""
    folder = path.parent.stat()
    if os.geteuid() == 0 != folder.st_uid:
        os.lchown(path, folder.st_uid, folder.st_gid)


def _sync(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
