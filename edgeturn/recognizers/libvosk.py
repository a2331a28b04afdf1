"""The few calls that we make into libvosk.

`import vosk` would also load a downloader of 20 MB, so we open the wheel's library directly.
"""

import json
import os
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
            _library().vosk_model_new(os.fsencode(folder.resolve())), _library().vosk_model_free
        )

    def knows(self, word: str) -> bool:
        return _library().vosk_model_find_word(self.handle, word.encode()) >= 0

    def owned(self, handle: Any, free: Any) -> Any:
        if not handle:
            raise self.damaged()
        return _ffi.gc(handle, free)

    def damaged(self) -> EdgeturnError:
        return EdgeturnError(
            f"the Vosk model in {self.folder} is damaged; remove the folder and fetch it again"
        )


class Decoder:
    """Decodes one utterance after another, on one thread at a time."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._handle = model.owned(
            _library().vosk_recognizer_new(model.handle, RATE), _library().vosk_recognizer_free
        )
        _library().vosk_recognizer_set_words(self._handle, True)

    def accept(self, audio: NDArray[np.float32]) -> None:
        """Vosk answers 1 where it would end the utterance, but goes on unless we do."""
        samples = _ffi.from_buffer("float[]", audio)
        if _library().vosk_recognizer_accept_waveform_f(self._handle, samples, len(audio)) < 0:
            raise self._model.damaged()

    def words_so_far(self) -> list[str]:
        return _parsed(_library().vosk_recognizer_partial_result(self._handle))["partial"].split()

    def end_utterance(self) -> list[tuple[str, float]]:
        """Its words, each with a confidence."""
        result = _parsed(_library().vosk_recognizer_final_result(self._handle))
        return [(word["word"], word["conf"]) for word in result.get("result", [])]


def _parsed(result: Any) -> dict[str, Any]:
    return json.loads(_ffi.string(result))


@cache
def _library() -> Any:
    package = find_spec("vosk")
    if not package or not package.origin:
        raise EdgeturnError("the Python package vosk is missing; run: pip install vosk")
    library = _ffi.dlopen(str(Path(package.origin).with_name("libvosk.so")))
    library.vosk_set_log_level(_SILENT)
    return library
