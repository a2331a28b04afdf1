"""Where models are kept: each in a folder of its own name, inside a models folder."""

import os
import re
import shlex
from pathlib import Path

from edgeturn.config import RecognizerSettings
from edgeturn.errors import EdgeturnError
from edgeturn.languages import language_code

MOONSHINE = "moonshine"
MOONSHINE_BASE = "moonshine-base"
MOONSHINE_MODELS = (MOONSHINE, MOONSHINE_BASE)
WEIGHTS = "weights-1.bin"
VOCABULARY = "vocabulary-1.txt"  # what each token spells, in hexadecimal UTF-8, a line each
VOSK_SITE = "https://alphacephei.com/vosk/models"
SYSTEM_MODELS = Path("/var/lib/edgeturn/models")  # the packaged service's

# Vosk names some models for a country. The last two are other codes for a language that it has.
_ISO_CODES = {"cn": "zh", "vn": "vi", "kz": "kk", "ua": "uk", "cmn": "zh", "fil": "tl"}


def default_models_dir() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("EDGETURN_MODELS") or Path(data, "edgeturn/models"))


def installed_models(models_dir: Path | None = None) -> dict[str, Path]:
    """By name. Without a models folder, the user's own and then the system's are searched."""
    found: dict[str, Path] = {}
    for parent in [models_dir] if models_dir else [default_models_dir(), SYSTEM_MODELS]:
        if os.access(parent, os.R_OK | os.X_OK):
            for folder in sorted(parent.glob("[!.]*")):
                if is_installed(folder):
                    found.setdefault(folder.name, folder)
    return found


def is_installed(folder: Path) -> bool:
    if folder.name in MOONSHINE_MODELS:
        return all(os.access(folder / file, os.R_OK) for file in (WEIGHTS, VOCABULARY))
    return is_vosk_model(folder)


def is_vosk_model(folder: Path) -> bool:
    """Older models keep all their files at the top."""
    return any(os.access(folder / file, os.R_OK) for file in ("am/final.mdl", "final.mdl"))


def find_model(name: str, models_dir: Path | None = None) -> Path:
    if folder := installed_models(models_dir).get(name):
        return folder
    raise _not_installed(name, models_dir)


def find_vosk_model(name_or_folder: str, models_dir: Path | None = None) -> Path:
    folder = Path(name_or_folder).expanduser()
    if name_or_folder in installed_models(models_dir):
        folder = find_model(name_or_folder, models_dir)
    elif os.sep not in name_or_folder and not folder.exists():
        raise _not_installed(name_or_folder, models_dir)
    if not is_vosk_model(folder):
        raise EdgeturnError(f"{folder} is not a Vosk model folder: it has no readable am/final.mdl")
    return folder


def chosen_vosk_model(settings: RecognizerSettings) -> str | None:
    """The configured one, else the first that is named for the language, or else for no other."""
    if settings.vosk_model:
        return settings.vosk_model
    names = [name for name in installed_models(settings.models_dir) if name not in MOONSHINE_MODELS]
    if language := iso_language(settings.language):
        names = [
            name for code in (language, None) for name in names if named_language(name) == code
        ]
    return next(iter(names), None)


def named_language(vosk_model: str) -> str | None:
    named = re.match(r"vosk-model-(?:small-)?([a-z]{2})(?:-|$)", vosk_model)
    return iso_language(named[1]) if named else None


def iso_language(tag: str | None) -> str | None:
    code = language_code(tag)
    return _ISO_CODES.get(code or "", code)


def fetch_command(name: str, models_dir: Path | None = None) -> str:
    where = ["--models-dir", str(models_dir)] if models_dir else []
    return shlex.join(["edgeturn", "models", "fetch", name, *where])


def _not_installed(name: str, models_dir: Path | None) -> EdgeturnError:
    return EdgeturnError(
        f"the model {name} is not installed; run: {fetch_command(name, models_dir)}"
    )
