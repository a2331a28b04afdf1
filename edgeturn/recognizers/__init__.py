"""Speech recognizers behind one small interface, and the models that they load."""

import logging
import re
from pathlib import Path

from edgeturn.config import RecognizerName
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers import store
from edgeturn.recognizers.base import Recognizer
from edgeturn.recognizers.none import NoRecognizer

log = logging.getLogger(__name__)


def load_recognizer(
    name: RecognizerName = "auto",
    models_dir: Path | None = None,
    vosk_model: str | None = None,
    language: str | None = None,
) -> Recognizer:
    """Imports only what the choice needs, and never downloads."""
    language = re.split("[-_]", language.lower())[0] if language else None
    if name == "auto":
        chosen = vosk_model or _installed_vosk_model(models_dir, language)
        recognizer = load_recognizer(
            "vosk" if chosen else "moonshine", models_dir, chosen, language
        )
        log.info("recognizer: %s", f"vosk, with {chosen}" if chosen else "moonshine")
        return recognizer
    if name == "vosk":
        return _load_vosk(models_dir, vosk_model, language)
    if name == "moonshine":
        return _load_moonshine(models_dir, language)
    if name == "none":
        return NoRecognizer()
    raise EdgeturnError(f"no recognizer is called {name!r}; choose auto, vosk, moonshine or none")


def _load_moonshine(models_dir: Path | None, language: str | None) -> Recognizer:
    from edgeturn.recognizers.moonshine import Moonshine

    _require_english(language, models_dir)
    return Moonshine(store.find_model(store.MOONSHINE, models_dir))


def _load_vosk(models_dir: Path | None, model: str | None, language: str | None) -> Recognizer:
    from edgeturn.recognizers.vosk import Vosk

    model = model or _installed_vosk_model(models_dir, language)
    if not model:
        _require_english(language, models_dir)
    folder = store.find_vosk_model(model or store.DEFAULT_VOSK_MODEL, models_dir)
    language = language or _named_language(folder.name)
    return Vosk(folder, language)


def _require_english(language: str | None, models_dir: Path | None) -> None:
    if language not in (None, "en"):
        raise EdgeturnError(
            f"the language {language!r} needs the vosk recognizer and one of the models at "
            f"{store.VOSK_SITE}; run: {store.fetch_command('VOSK_MODEL', models_dir)}"
        )


def _installed_vosk_model(models_dir: Path | None, language: str | None) -> str | None:
    """The first that is named for the language, else the first that is named for no other."""
    names = [name for name in store.installed_models(models_dir) if name != store.MOONSHINE]
    if language:
        names = [
            name for code in (language, None) for name in names if _named_language(name) == code
        ]
    return next(iter(names), None)


def _named_language(model: str) -> str | None:
    named = re.match(r"vosk-model-(?:small-)?([a-z]{2})(?:-|$)", model)
    return named[1] if named else None
