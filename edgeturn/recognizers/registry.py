"""What each built-in recognizer is, known without importing or loading it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from edgeturn.config import RecognizerSettings
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers import store
from edgeturn.recognizers.base import Recognizer
from edgeturn.recognizers.none import NoRecognizer


@dataclass(frozen=True)
class Credit:
    name: str
    url: str


@dataclass(frozen=True)
class Description:
    name: str
    summary: str
    load: Callable[[RecognizerSettings], Recognizer]
    gives_text: bool = True
    language: str | None = None  # None if it depends on the model, or there is no text
    model: str | None = None  # what `edgeturn models fetch` takes, if it is always the same
    credit: Credit | None = None


def describe(name: str) -> Description | None:
    """By a setting's value or a `Recognizer.name`. None for `auto` and a user's own recognizer."""
    return RECOGNIZERS.get(name.replace("_", "-"))


def automatic_choice(settings: RecognizerSettings) -> Description:
    """Vosk if it has a model for the language, else the lightest Moonshine that is installed."""
    if store.chosen_vosk_model(settings):
        return VOSK
    installed = store.installed_models(settings.models_dir)
    return next((each for each in RECOGNIZERS.values() if each.model in installed), MOONSHINE)


def _load_moonshine(model: str, settings: RecognizerSettings) -> Recognizer:
    from edgeturn.recognizers.moonshine import Moonshine

    if store.iso_language(settings.language) not in (None, "en"):
        raise _needs_vosk_model(settings)
    return Moonshine(store.find_model(model, settings.models_dir), model)


def _load_vosk(settings: RecognizerSettings) -> Recognizer:
    from edgeturn.recognizers.vosk import Vosk

    language = store.iso_language(settings.language)
    if not (model := store.chosen_vosk_model(settings)):
        raise _needs_vosk_model(settings)
    folder = store.find_vosk_model(model, settings.models_dir)
    return Vosk(folder, language or store.named_language(folder.name))


def _needs_vosk_model(settings: RecognizerSettings) -> EdgeturnError:
    if store.iso_language(settings.language) in (None, "en"):
        return EdgeturnError(
            f"no Vosk model is installed; for English, choose {MOONSHINE.name} and run: "
            f"{store.fetch_command(store.MOONSHINE, settings.models_dir)}"
        )
    return EdgeturnError(
        f"the language {settings.language!r} needs the vosk recognizer and one of the models at "
        f"{store.VOSK_SITE}; run: {store.fetch_command('VOSK_MODEL', settings.models_dir)}"
    )


def _moonshine(model: str, summary: str) -> Description:
    credit = Credit("Moonshine AI", "https://github.com/moonshine-ai/moonshine")
    load = partial(_load_moonshine, model)
    return Description(model, summary, load, language="en", model=model, credit=credit)


NONE = Description(NoRecognizer.name, "no text", lambda _: NoRecognizer(), gives_text=False)
MOONSHINE = _moonshine(store.MOONSHINE, "recommended for English")
MOONSHINE_BASE = _moonshine(store.MOONSHINE_BASE, "English with fewer errors, at twice the CPU")
VOSK = Description(
    "vosk",
    f"other languages, with a model from {store.VOSK_SITE}",
    _load_vosk,
    credit=Credit("Alpha Cephei", "https://alphacephei.com/vosk/"),
)
RECOGNIZERS = {each.name: each for each in (NONE, MOONSHINE, MOONSHINE_BASE, VOSK)}
