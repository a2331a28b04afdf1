"""The few calls that we make into libvosk.

`import vosk` would also load a downloader of 20 MB, so we open the wheel's library directly.
"""

import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from cffi import FFI
from numpy.typing import NDArray

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError

_SILENT = -3  # below Kaldi's errors, which we report ourselves

_ffi = FFI()
_ffi.cdef("""
    void vosk_set_log_level(int level);
    void *vosk_model_new(const char *folder);
    int vosk_model_find_word(void *model, const char *word);
    void vosk_model_free(void *model);
    void *vosk_recognizer_new(void *model, float rate);
    void *vosk_recognizer_new_grm(void *model, float rate, const char *phrases);
    void vosk_recognizer_set_words(void *recognizer, int on);
    int vosk_recognizer_accept_waveform_f(void *recognizer, const float *samples, int count);
    const char *vosk_recognizer_partial_result(void *recognizer);
    const char *vosk_recognizer_final_result(void *recognizer);
    void vosk_recognizer_free(void *recognizer);
""")


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.handle = self.owned(
            library().vosk_model_new(os.fsencode(folder.resolve())), library().vosk_model_free
        )

    def knows(self, word: str) -> bool:
        return library().vosk_model_find_word(self.handle, word.encode()) >= 0

    def owned(self, handle: Any, free: Any) -> Any:
        if not handle:
            raise damaged(self.folder)
        return _ffi.gc(handle, free)


class Decoder:
    """Decodes one utterance after another, on one thread at a time."""

    def __init__(self, model: Model, phrases: Sequence[str] = ()) -> None:
        """With `phrases` it knows only their words, and prefers them in that order."""
        self.decoded_s = 0.0
        self._model = model
        if phrases:
            grammar = json.dumps(phrases, ensure_ascii=False).encode()
            handle = library().vosk_recognizer_new_grm(model.handle, RATE, grammar)
        else:
            handle = library().vosk_recognizer_new(model.handle, RATE)
        self._handle = model.owned(handle, library().vosk_recognizer_free)
        library().vosk_recognizer_set_words(self._handle, True)

    def accept(self, audio: NDArray[np.float32]) -> None:
        """Vosk answers 1 where it would end the utterance, but goes on unless we do."""
        self.decoded_s += len(audio) / RATE
        samples = _ffi.from_buffer("float[]", audio)
        if library().vosk_recognizer_accept_waveform_f(self._handle, samples, len(audio)) < 0:
            raise damaged(self._model.folder)

    def words_so_far(self) -> list[str]:
        return _parsed(library().vosk_recognizer_partial_result(self._handle))["partial"].split()

    def end_utterance(self) -> list[tuple[str, float]]:
        """Its words, each with a confidence."""
        result = _parsed(library().vosk_recognizer_final_result(self._handle))
        return [(word["word"], word["conf"]) for word in result.get("result", [])]


def damaged(folder: Path) -> EdgeturnError:
    return EdgeturnError(
        f"the Vosk model in {folder} is damaged; remove the folder and fetch it again"
    )


def _parsed(result: Any) -> dict[str, Any]:
    return json.loads(_ffi.string(result))


@cache
def library() -> Any:
    package = find_spec("vosk")
    if not package or not package.origin:
        raise EdgeturnError("the Python package vosk is missing; run: pip install vosk")
    opened = _ffi.dlopen(str(Path(package.origin).with_name("libvosk.so")))
    opened.vosk_set_log_level(_SILENT)
    return opened
