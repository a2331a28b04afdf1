"""Installs models. Files are prepared in a hidden folder and moved into place only when whole."""

import hashlib
import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edgeturn.downloads.moonshine_weights import convert
from edgeturn.downloads.published import RELEASES, TOKENIZER
from edgeturn.downloads.transfer import download, unpack
from edgeturn.durable import locked, move_into_place
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers.store import VOSK_SITE, WEIGHTS, is_vosk_model


def install(name: str, models_dir: Path, source: Path | None = None) -> bool:
    """Downloads the model, or takes it from a zip or folder. False if it was there already."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise EdgeturnError(
            f"{name[:100]!r} is not a model's name; give a zip or folder with --from"
        )
    target = models_dir / name
    if _is_whole(target):
        return False
    with _staging(models_dir) as staging:
        if _is_whole(target):  # another fetch held the lock
            return False
        (_install_moonshine if name in RELEASES else _install_vosk)(target, source, staging)
    return True


def _is_whole(folder: Path) -> bool:
    if folder.name in RELEASES:
        return not _first_wrong(folder, RELEASES[folder.name].converted)
    return is_vosk_model(folder)


def _install_moonshine(target: Path, source: Path | None, staging: Path) -> None:
    release, files = RELEASES[target.name], staging / "files"
    if source:
        unpack(source, files)
    else:
        for file in release.published:
            download(f"{release.site}/{file}", files / file)
    if converted := _folder_with(files, WEIGHTS):
        _verify(converted, release.converted, source)
    else:
        published = _folder_with(files, TOKENIZER) or files
        _verify(published, release.published, source or release.site)
        convert(target.name, published, converted := staging)
    target.mkdir(exist_ok=True)
    for file in release.converted:
        move_into_place(converted / file, target / file)


def _install_vosk(target: Path, source: Path | None, staging: Path) -> None:
    if target.exists():
        raise EdgeturnError(f"{target} is in the way and is not a Vosk model; remove it")
    if not source:
        if not target.name.startswith("vosk-model-"):
            raise EdgeturnError(
                f"no model is called {target.name}; "
                f"choose {' or '.join(RELEASES)}, or a name from {VOSK_SITE}"
            )
        source = staging / f"{target.name}.zip"
        download(f"{VOSK_SITE}/{source.name}", source)
    files = staging / "files"
    unpack(source, files)
    models = [files] if is_vosk_model(files) else [*filter(is_vosk_model, files.iterdir())]
    if len(models) != 1:
        raise EdgeturnError(
            f"{source.name} holds {len(models)} Vosk models (am/final.mdl), not one"
        )
    move_into_place(models[0], target)


def _folder_with(folder: Path, file: str) -> Path | None:
    return next((path.parent for path in folder.rglob(file)), None)


def _verify(folder: Path, checksums: dict[str, str], source: object) -> None:
    if file := _first_wrong(folder, checksums):
        raise EdgeturnError(f"{file} from {source} is missing, damaged or another version")


def _first_wrong(folder: Path, checksums: dict[str, str]) -> str | None:
    for name, checksum in checksums.items():
        if not (folder / name).is_file():
            return name
        with (folder / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != checksum:
                return name
    return None


@contextmanager
def _staging(models_dir: Path) -> Iterator[Path]:
    """An empty folder on the same disk, for one install at a time."""
    with ExitStack() as stack:
        stack.callback(os.umask, os.umask(0o022))  # the service reads models as another user
        models_dir.mkdir(parents=True, exist_ok=True)
        stack.enter_context(locked(models_dir, timeout_s=math.inf))
        staging = models_dir / ".staging"
        shutil.rmtree(staging, ignore_errors=True)  # left by a power cut
        staging.mkdir()
        stack.callback(shutil.rmtree, staging)
        yield staging
