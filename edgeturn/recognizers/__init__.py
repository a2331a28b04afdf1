"""Speech recognizers behind one small interface, and the models that they load."""

import logging
from pathlib import Path
from typing import Literal

from edgeturn.errors import EdgeturnError
from edgeturn.recognizers.base import Recognizer

RecognizerName = Literal["auto", "vosk", "moonshine", "none"]

log = logging.getLogger(__name__)


def load_recognizer(
    name: RecognizerName = "auto",
    models_dir: Path | None = None,
    vosk_model: str | None = None,
    language: str | None = None,
) -> Recognizer:
    if name == "none":
        from edgeturn.recognizers.none import NoRecognizer

        return NoRecognizer()
    from edgeturn.recognizers.moonshine import Moonshine
    from edgeturn.recognizers.store import MOONSHINE, find_model

    return Moonshine(find_model(MOONSHINE, models_dir))
