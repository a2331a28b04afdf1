"""Finds and checks microWakeWord models: those in `pymicro-wakeword`, and the user's own."""

import json
import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import pymicro_wakeword
from pymicro_wakeword import MicroWakeWord, Model
from pymicro_wakeword.wakeword import TfLiteWakeWord

from edgeturn.config import MAX_FILE_BYTES, WakeWordSettings
from edgeturn.errors import EdgeturnError
from edgeturn.recognizers.base import PhraseScorer, Recognizer
from edgeturn.schema import Rule, between, convert

MAX_WAKE_WORDS = 8

_PACKAGE = Path(pymicro_wakeword.__file__).parent
_LIBRARY = next(_PACKAGE.glob("lib/*tensorflowlite_c.*"))
_ONSET_S, _SLOWEST_LETTER_S = 0.4, 0.08
_BYTE_TYPES = 3, 9  # TensorFlow Lite's numbers for uint8 and int8
_FEATURES, _FEATURE_STEP_MS = 40, 10
_Word = Annotated[str, Rule(lambda word: 0 < len(word.strip()) <= 64, "1 to 64 characters")]
_Probability, _Window = Annotated[float, between(0, 1)], Annotated[int, between(1, 50)]


@dataclass(frozen=True)
class WakeWordModel:
    word: str
    file: Path
    threshold: float = 0.95
    window: int = 5  # how many probabilities in a row are averaged
    decides_alone: bool = False  # or else the scorer is asked when it is in doubt
    scorer: PhraseScorer | None = None

    @property
    def longest_s(self) -> float:
        """How long it may take to say."""
        return _ONSET_S + _SLOWEST_LETTER_S * len(self.word)

    def open(self) -> MicroWakeWord:
        """Each stream needs its own. It gives each probability as it is, not averaged."""
        return MicroWakeWord(
            self.file.stem,
            wake_word=self.word,
            tflite_model=self.file,
            probability_cutoff=self.threshold,
            sliding_window_size=1,
            trained_languages=[],
            libtensorflowlite_c_path=_LIBRARY,
        )


def load_wake_words(
    settings: WakeWordSettings, recognizer: Recognizer
) -> tuple[WakeWordModel, ...]:
    if len(settings.models) > MAX_WAKE_WORDS:
        raise EdgeturnError(f"there may be at most {MAX_WAKE_WORDS} wake words")
    models = [_checked(_described(_located(each))) for each in settings.models]
    if threshold := settings.threshold:
        models = [replace(each, threshold=threshold, decides_alone=True) for each in models]
    scorer = recognizer if isinstance(recognizer, PhraseScorer) else None
    return tuple(replace(each, scorer=scorer) for each in models)


def _located(path: Path) -> Path:
    name = re.sub(r"^ok_", "okay_", re.sub(r"[\s,_-]+", "_", path.name.strip().lower()))
    if path.is_file():
        return path
    if name in (names := [each.value for each in Model]):
        return _PACKAGE / "models" / f"{name}.json"
    raise EdgeturnError(f"the wake word {path} is neither a file nor one of {', '.join(names)}")


def _described(file: Path) -> WakeWordModel:
    """A model comes as a .tflite file, mostly with a .json manifest of the same name."""
    if file.suffix.lower() == ".json":
        return _from_manifest(file)
    if (manifest := file.with_suffix(".json")).is_file():
        return replace(_from_manifest(manifest), file=file)
    return WakeWordModel(re.sub(r"[_-]+", " ", file.stem).title(), file)


def _from_manifest(file: Path) -> WakeWordModel:
    try:
        with file.open("rb") as opened:
            manifest = json.loads(opened.read(MAX_FILE_BYTES))
        micro = manifest["micro"]
        if micro.get("feature_step_size") != _FEATURE_STEP_MS:
            raise EdgeturnError(f"only version 2 models, with steps of {_FEATURE_STEP_MS} ms, work")
        return WakeWordModel(
            convert(_Word, manifest["wake_word"], "wake_word"),
            file.parent / convert(Path, manifest["model"], "model").name,
            convert(_Probability, micro["probability_cutoff"], "probability_cutoff"),
            convert(_Window, micro["sliding_window_size"], "sliding_window_size"),
        )
    except KeyError as error:
        raise EdgeturnError(f"{file}: not a microWakeWord manifest, as it lacks {error}") from None
    except (EdgeturnError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise EdgeturnError(f"{file}: not a usable microWakeWord manifest: {error}") from None


def _checked(model: WakeWordModel) -> WakeWordModel:
    if not model.file.is_file():
        raise EdgeturnError(f"the wake word's model {model.file} is missing")
    if not _is_micro_wake_word(model.file):
        raise EdgeturnError(
            f"{model.file} is no microWakeWord model: it is damaged, or for another engine"
        )
    return model


def _is_micro_wake_word(file: Path) -> bool:
    """`MicroWakeWord` would crash on a damaged file, and never wake with another kind of model."""
    lib = TfLiteWakeWord(_LIBRARY).lib
    with ExitStack() as stack:
        if not (model := lib.TfLiteModelCreateFromFile(bytes(file))):
            return False
        stack.callback(lib.TfLiteModelDelete, model)
        if not (interpreter := lib.TfLiteInterpreterCreate(model, None)):
            return False
        stack.callback(lib.TfLiteInterpreterDelete, interpreter)
        features = lib.TfLiteInterpreterGetInputTensor(interpreter, 0)
        shape = [
            lib.TfLiteTensorDim(features, at) for at in range(lib.TfLiteTensorNumDims(features))
        ]
        fits = shape[2:] == [_FEATURES] and lib.TfLiteTensorType(features) in _BYTE_TYPES
        return fits and lib.TfLiteInterpreterAllocateTensors(interpreter) == 0
