"""Speech recognizers behind one small interface, and the models that they load."""

import logging
from pathlib import Path

from edgeturn.config import RecognizerName, RecognizerSettings
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers import store
from edgeturn.recognizers.base import Recognizer, Stream, Transcript
from edgeturn.recognizers.registry import RECOGNIZERS, automatic_choice, describe

__all__ = ["Recognizer", "Stream", "Transcript", "describe", "load_recognizer"]

log = logging.getLogger(__name__)


def load_recognizer(
    name: RecognizerName = "auto",
    models_dir: Path | None = None,
    vosk_model: str | None = None,
    language: str | None = None,
) -> Recognizer:
    """Imports only what the choice needs, and never downloads."""
    settings = RecognizerSettings(name, models_dir, vosk_model, language)
    if description := describe(name):
        return description.load(settings)
    if name != "auto":
        choices = ", ".join(RECOGNIZERS)
        raise EdgeturnError(f"no recognizer is called {name!r}; choose auto or one of {choices}")
    recognizer = automatic_choice(settings).load(settings)
    model = store.chosen_vosk_model(settings)
    log.info("recognizer: %s%s", recognizer.name, f", with {model}" if model else "")
    return recognizer
