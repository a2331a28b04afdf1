"""Runs Moonshine tiny on one piece of audio: the encoder, then greedy decoding."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import RATE, Samples
from edgeturn.errors import EdgeturnError
from edgeturn.inference import Session, open_session, session_options, shipped
from edgeturn.recognizers.base import States
from edgeturn.recognizers.store import MOONSHINE, VOCABULARY, fetch_command

_TOKEN_COUNT = 32_000
_START, _END = 1, 2
_ENDINGS = [_END, 29889, 29973, 29991, 29892]  # the end . ? ! ,
_NO_PAST = np.zeros((1, 8, 0, 36), np.float32)

_STRIDE = 64  # the encoder reads whole strides
_FRAME = 6 * _STRIDE
_LEVEL = 0.1  # RMS
_PADDING = 13 * _FRAME  # Moonshine doubles a short word unless silence follows it
_LEAD = RATE // 10  # and errs more when much less or more silence comes first
_QUIET = 0.4  # of the level

_SURE_OF_SILENCE = np.log(0.7)  # it also ends at once on some speech, but seldom as surely
_TOKENS_PER_S = 12  # digits with commas take the most
_SPARE_TOKENS = 4
_LOOP_TOKENS = 32  # this many, three or more times the same phrase, were not said


@dataclass(frozen=True)
class Reading:
    text: str
    log_probabilities: list[float]  # of its tokens
    states: States


class Network:
    def __init__(self, folder: Path) -> None:
        try:
            self._spellings = [*map(bytes.fromhex, (folder / VOCABULARY).read_text().split("\n"))]
            self._encoder = _open("moonshine-encoder.onnx", folder)
            self._decoder = _open("moonshine-decoder.onnx", folder)
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise _damaged(folder) from error
        if len(self._spellings) != _TOKEN_COUNT:
            raise _damaged(folder)
        self._audio_names = [output.name for output in self._encoder.get_outputs()[1:]]
        self._past_names = [name.replace("audio", "past") for name in self._audio_names]

    def read(self, samples: Samples) -> Reading:
        encoded, *audio = self._encoder.run(None, {"audio": _prepared(samples)})
        feeds = dict(zip(self._audio_names, audio, strict=True))
        past = [_NO_PAST] * len(self._past_names)
        dead = samples.min() == samples.max()  # Moonshine hears "You" in digital silence
        token = _START
        tokens: list[int] = []
        scores: list[float] = []
        for position in range(_SPARE_TOKENS + _TOKENS_PER_S * len(samples) // RATE):
            feeds.update(zip(self._past_names, past, strict=True))
            feeds.update(token=np.array([[token]]), position=np.array([position]))
            (log_probabilities,), (state,), *past = self._decoder.run(None, feeds)
            if token == _START or any(map(str.isalnum, self._text([token]))):
                word_state, after_word = state, log_probabilities
            may_end = token != _START or log_probabilities[_END] > _SURE_OF_SILENCE
            lowest = _END if may_end else _END + 1
            token = lowest + int(log_probabilities[lowest:].argmax())
            if token == _END or dead:
                break
            tokens.append(token)
            scores.append(float(log_probabilities[token]))
            if repeats := looping(tokens):
                del tokens[-repeats:], scores[-repeats:]
                break
        heard = encoded[: max(1, len(encoded) - _PADDING // _FRAME)]
        return Reading(
            self._text(tokens).strip(), scores, States(heard, word_state, _ending(after_word))
        )

    def _text(self, tokens: list[int]) -> str:
        return b"".join(self._spellings[token] for token in tokens).decode(errors="ignore")


def looping(tokens: list[int]) -> int:
    """How many tokens at the end only repeat a phrase, if the decoder is stuck in a loop."""
    for period in range(1, len(tokens) // 3 + 1):
        if tokens[-1] == tokens[-1 - period]:
            repeats = max(_LOOP_TOKENS - period, 2 * period)
            if tokens[-repeats:] == tokens[-repeats - period : -period]:
                return repeats
    return 0


def _open(graph: str, folder: Path) -> Session:
    options = session_options()
    options.log_severity_level = 4  # we report a damaged model ourselves
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(folder)
    )
    return open_session(shipped(graph).read_bytes(), options)


def _damaged(folder: Path) -> EdgeturnError:
    mend = fetch_command(MOONSHINE, folder.parent)
    return EdgeturnError(f"the Moonshine model in {folder} is damaged; run: {mend}")


def _prepared(samples: Samples) -> NDArray[np.float32]:
    """Without DC and at one level, so that a microphone's gain cannot change the text."""
    audio = samples - np.float32(samples.mean())
    audio *= _LEVEL / max(audio.std(), 1.0)
    if audio[:_LEAD].std() > _QUIET * _LEVEL:
        audio = np.pad(audio, (_LEAD, 0))
    elif len(audio) > 2 * _LEAD and audio[: 2 * _LEAD].std() < _QUIET * _LEVEL:
        audio = audio[_LEAD:]
    return np.pad(audio, (0, _PADDING + -len(audio) % _STRIDE))


def _ending(log_probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    others = np.exp(log_probabilities)
    others[_ENDINGS] = 0
    return np.append(log_probabilities[_ENDINGS], np.log(others.sum() + np.float32(1e-12)))
