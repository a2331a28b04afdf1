"""Installs models. Files are prepared in a hidden folder and moved into place only when whole."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edgeturn.errors import EdgeturnError
from edgeturn.recognizers.moonshine_weights import convert
from edgeturn.recognizers.store import MOONSHINE, VOCABULARY, VOSK_SITE, WEIGHTS, is_vosk_model
from edgeturn.recognizers.transfer import download, unpack

MOONSHINE_SITE = (
    "https://huggingface.co/onnx-community/moonshine-tiny-ONNX"
    "/resolve/a6da1241cd305dcd64eab1edbd615f2bb9aabb95"
)
_PUBLISHED_SHA256 = {
    "tokenizer.json": "7b913404bdd039af4756783218af4440bc07fb7d6d8258d677e34f95b3ec416f",
    "onnx/encoder_model.onnx": "cbbf580f703b2af2137e0f6d14cd87f31cc67bd858bfd8715403a9489982d1a5",
    "onnx/decoder_model_merged.onnx": (
        "4131cef00b62942e9cdef691101f2cc7dbbcd828d71eee8c6c46c28fd051d6cb"
    ),
}
_CONVERTED_SHA256 = {
    WEIGHTS: "9d549ebe56974f854e0ee4b17e59ceb75861f13d676b736ed0fbee70f7e0d497",
    VOCABULARY: "04575f23495e3cd07403d853314155a44bf2b65fdb5f7d464f027e0e357d0e48",
}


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
        (_install_moonshine if name == MOONSHINE else _install_vosk)(target, source, staging)
    return True


def _is_whole(folder: Path) -> bool:
    if folder.name == MOONSHINE:
        return not _first_wrong(folder, _CONVERTED_SHA256)
    return is_vosk_model(folder)


def _install_moonshine(target: Path, source: Path | None, staging: Path) -> None:
    files = staging / "files"
    if source:
        unpack(source, files)
    else:
        for file in _PUBLISHED_SHA256:
            download(f"{MOONSHINE_SITE}/{file}", files / file)
    if converted := _folder_with(files, WEIGHTS):
        _verify(converted, _CONVERTED_SHA256, source)
    else:
        published = _folder_with(files, "tokenizer.json") or files
        _verify(published, _PUBLISHED_SHA256, source or MOONSHINE_SITE)
        convert(published, converted := staging)
    target.mkdir(exist_ok=True)
    for file in _CONVERTED_SHA256:
        _move_into_place(converted / file, target / file)


def _install_vosk(target: Path, source: Path | None, staging: Path) -> None:
    if target.exists():
        raise EdgeturnError(f"{target} is in the way and is not a Vosk model; remove it")
    if not source:
        if not target.name.startswith("vosk-model-"):
            raise EdgeturnError(
                f"no model is called {target.name}; choose {MOONSHINE} or a name from {VOSK_SITE}"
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
    _move_into_place(models[0], target)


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


def _move_into_place(source: Path, target: Path) -> None:
    """Flushed first, so that a power cut cannot leave a name without its content."""
    for path in [source, *source.rglob("*")]:
        with _opened(path) as descriptor:
            os.fsync(descriptor)
    source.replace(target)


@contextmanager
def _staging(models_dir: Path) -> Iterator[Path]:
    """An empty folder on the same disk, for one install at a time."""
    with ExitStack() as stack:
        stack.callback(os.umask, os.umask(0o022))  # the service reads models as another user
        models_dir.mkdir(parents=True, exist_ok=True)
        fcntl.flock(stack.enter_context(_opened(models_dir)), fcntl.LOCK_EX)
        staging = models_dir / ".staging"
        shutil.rmtree(staging, ignore_errors=True)  # left by a power cut
        staging.mkdir()
        stack.callback(shutil.rmtree, staging)
        yield staging


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
