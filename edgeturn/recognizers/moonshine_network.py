"""Runs Moonshine on one piece of audio: the encoder, then greedy decoding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import RATE, Samples
from edgeturn.errors import EdgeturnError
from edgeturn.inference import Session, open_session, session_options, shipped
from edgeturn.recognizers.base import Prefix, States
from edgeturn.recognizers.repeats import has_run, one_repeat, recounted
from edgeturn.recognizers.store import MOONSHINE, VOCABULARY, fetch_command

Floats = NDArray[np.float32]

START, END = 1, 2
_COMMA = 29892
STOPS = 29889, 29973, 29991, _COMMA  # . ? ! ,
_TOKEN_COUNT = 32_000
_ENDINGS = [END, *STOPS]
_UNSEEN = -1e4  # in an attention mask

_STRIDE = 64  # the encoder reads whole strides
_FRAME = 6 * _STRIDE
_LEVEL = 0.1  # RMS
_PADDING = 13 * _FRAME  # Moonshine doubles a short word unless silence follows it
_LEAD = RATE // 10  # and errs more when much less or more silence comes first
_QUIET = 0.4  # of the level
_ONE_WORD = 13 * RATE // 10
_ONE_WORD_PADDED = 3 * RATE  # a lone word is heard better so, but a sentence worse

# Moonshine would end at once on a tenth of lone words and a third of repeated ones, but it is
# surer of noise.
_SURE_OF_SILENCE = np.log(0.997)
_LIKELY_SILENCE = np.log(0.5)
_MADE_UP = re.compile(r"You\W*|[♪🎵©].*|[^A-Za-z0-9]*")  # what it hears in noise
_TOKENS_PER_S = 12  # digits with commas take the most
_SPARE_TOKENS = 4
_LOOP_TOKENS = 32  # this many, three or more times the same phrase, were not said


@dataclass(frozen=True)
class Encoding:
    states: Floats  # a row for each 24 ms, without the padding
    keys_and_values: dict[str, Floats]  # what the decoder reads of the audio
    prompt: list[Floats] = field(default_factory=list)  # its past, having read a prefix's words

    def blurred(self) -> "Encoding":
        """Only the audio's mean, which holds no word: the decoder's language model is left."""
        mean = {name: kv.mean(axis=2, keepdims=True) for name, kv in self.keys_and_values.items()}
        return Encoding(self.states, mean)


@dataclass(frozen=True)
class Step:
    """The decoder, having read some tokens."""

    log_probabilities: Floats  # of the next token
    state: Floats
    past: list[Floats]


@dataclass
class Trunk:
    """What decoding the free text left behind, for other texts to branch from."""

    encoding: Encoding
    tokens: list[int] = field(default_factory=list)
    rows: list[Floats] = field(default_factory=list)  # log probabilities before each, and after
    past: list[Floats] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    text: str
    tokens: list[str]  # as decoded, before repeats were counted again
    log_probabilities: list[float]  # of the tokens
    silence_log_probability: float  # of the end before the first token
    end_log_probability: float  # of the end after the last
    duration_s: float
    states: States | None  # tiny's only, since the decision network knows no others
    greedy_log_probabilities: list[float]  # of the tokens behind `states`, whatever was chosen
    share: float = 1.0  # of the probability of all the texts that were weighed
    language_score: float | None = None  # its mean log probability as a request, if it was weighed


class Network:
    def __init__(self, folder: Path, model: str = MOONSHINE) -> None:
        self.model = model
        try:
            self.spellings = [*map(bytes.fromhex, (folder / VOCABULARY).read_text().split("\n"))]
            self._encoder = _open(f"{model}-encoder.onnx", folder)
            self._decoder = _open(f"{model}-decoder.onnx", folder)
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise _damaged(model, folder) from error
        if len(self.spellings) != _TOKEN_COUNT:
            raise _damaged(model, folder)
        self._audio_names = [output.name for output in self._encoder.get_outputs()[1:]]
        self._past_names = [name.replace("audio", "past") for name in self._audio_names]
        self.tokens = lru_cache(64)(self._tokens)

    def encode(self, samples: Samples, prefix: Prefix | None = None) -> Encoding:
        """The decoder is told a prefix's words and a comma, and every text then follows those."""
        if prefix:
            whole = self.encode(np.concatenate([prefix.samples, samples]))
            tokens = [START, *self.tokens(prefix.text)]
            paths = [list(range(at + 1)) for at in range(len(tokens))]
            _, _, *prompt = self.steps(whole, [], tokens, paths)
            states = whole.states[-1 - len(samples) // _FRAME :]
            return Encoding(states, whole.keys_and_values, prompt)
        audio = _levelled(samples)
        padded = len(audio) + _PADDING
        if len(samples) < _ONE_WORD:
            audio, padded = np.pad(audio, (2 * _FRAME, 0)), _ONE_WORD_PADDED
        padding = padded - len(audio) + -padded % _STRIDE
        states, *rest = self._encoder.run(None, {"audio": np.pad(audio, (0, padding))})
        heard = states[: max(1, len(states) - padding // _FRAME)]
        return Encoding(heard, dict(zip(self._audio_names, rest, strict=True)))

    def steps(
        self, encoding: Encoding, past: list[Floats], tokens: list[int], paths: list[list[int]]
    ) -> list[Any]:
        """For each token the log probabilities of the next, then their states, then the new past.

        The tokens may be of different texts. A path is where, in the new past, a token's text is.
        """
        audio = encoding.keys_and_values
        if encoding.prompt:
            told = _length(encoding.prompt)
            tokens = [_COMMA if token == START else token for token in tokens]
            paths = [[*range(told), *(told + at for at in path)] for path in paths]
        past = past or encoding.prompt or [each[:, :, :0] for each in audio.values()]
        mask = np.full((1, 1, len(tokens), _length(past) + len(tokens)), _UNSEEN, np.float32)
        for row, path in zip(mask[0, 0], paths, strict=True):
            row[path] = 0
        positions = np.array([[len(path) - 1 for path in paths]])
        feeds = audio | dict(zip(self._past_names, past, strict=True))
        feeds.update(token=np.array([tokens]), position=positions, mask=mask)
        return self._decoder.run(None, feeds)

    def scores(self, encoding: Encoding, texts: Sequence[tuple[int, ...]]) -> list[float]:
        """The log probability of starting with each of these, in one call of the decoder."""
        starts = [[(START, *text[:at]) for at in range(len(text))] for text in texts]
        distinct = dict.fromkeys(start for each in starts for start in each)
        nodes = {start: node for node, start in enumerate(distinct)}
        paths = [[nodes[start[: at + 1]] for at in range(len(start))] for start in nodes]
        rows = self.steps(encoding, [], [start[-1] for start in nodes], paths)[0]
        return [
            float(rows[[nodes[start] for start in each], text].sum())
            for text, each in zip(texts, starts, strict=True)
        ]

    def read(self, samples: Samples, trunk: Trunk | None = None) -> Reading:
        """The free text. A new `trunk`, made with the samples' encoding, is filled on the way."""
        reading = self._decode(samples, trunk.encoding if trunk else self.encode(samples), trunk)
        if reading.silence_log_probability > _LIKELY_SILENCE and (found := one_repeat(samples)):
            repeat, count = found  # it balks at a repeated word, but reads one of them well
            once = self._decode(repeat, self.encode(repeat))
            if len(once.text.split()) == 1 and not has_run(reading.text, count):
                word = once.text.rstrip(".,!?")
                text = word + f", {word.lower()}" * (count - 1) + "."
                return replace(
                    once, text=text, duration_s=reading.duration_s, states=reading.states
                )
        return reading

    def _decode(self, samples: Samples, encoding: Encoding, trunk: Trunk | None = None) -> Reading:
        first = last_word = step = self._step(encoding, [], START, trunk)
        dead = samples.min() == samples.max()  # Moonshine hears "You" in digital silence
        silent = dead or first.log_probabilities[END] > _SURE_OF_SILENCE
        tokens: list[int] = []
        scores: list[float] = []
        for _ in range(0 if silent else _SPARE_TOKENS + _TOKENS_PER_S * len(samples) // RATE):
            lowest = END if tokens else END + 1
            token = lowest + int(step.log_probabilities[lowest:].argmax())
            if token == END or looping(tokens):
                break
            tokens.append(token)
            scores.append(float(step.log_probabilities[token]))
            step = self._step(encoding, step.past, token, trunk)
            if any(map(str.isalnum, self.text([token]))):
                last_word = step
        text = self.text(tokens).strip()
        if first.log_probabilities[END] > _LIKELY_SILENCE and _MADE_UP.fullmatch(text):
            text, tokens, scores, last_word = "", [], [], first
        counted = recounted(text, samples)
        if repeats := looping(tokens):
            del tokens[-repeats:], scores[-repeats:]
        states = States(encoding.states, last_word.state, _ending(last_word.log_probabilities))
        return Reading(
            counted if counted != text else self.text(tokens).strip(),
            [self.text([token]) for token in tokens],
            scores,
            float(first.log_probabilities[END]),
            float(step.log_probabilities[END]),
            len(samples) / RATE,
            states if self.model == MOONSHINE else None,
            scores,
        )

    def _step(
        self, encoding: Encoding, past: list[Floats], token: int, trunk: Trunk | None
    ) -> Step:
        path = list(range(_length(past) - _length(encoding.prompt) + 1)) if past else [0]
        (log_probabilities,), (state,), *past = self.steps(encoding, past, [token], [path])
        if trunk:
            trunk.tokens += [] if token == START else [token]
            trunk.rows.append(log_probabilities)
            trunk.past = past
        return Step(log_probabilities, state, past)

    def _tokens(self, text: str) -> tuple[int, ...]:
        """The longest that fits each time, which for a few words is how Moonshine writes them."""
        rest, tokens = f" {text}".encode(), []
        while rest:
            fitting = (token for token, each in enumerate(self.spellings) if rest.startswith(each))
            tokens.append(max(fitting, key=lambda token: (len(self.spellings[token]), token)))
            rest = rest[len(self.spellings[tokens[-1]]) :]
        return tuple(tokens)

    def text(self, tokens: list[int]) -> str:
        return b"".join(self.spellings[token] for token in tokens).decode(errors="ignore")


def looping(tokens: list[int]) -> int:
    """How many tokens at the end only repeat a phrase, if the decoder is stuck in a loop."""
    for period in range(1, len(tokens) // 3 + 1):
        if tokens[-1] == tokens[-1 - period]:
            repeats = max(_LOOP_TOKENS - period, 2 * period)
            if tokens[-repeats:] == tokens[-repeats - period : -period]:
                return repeats
    return 0


def _length(past: list[Floats]) -> int:
    return past[0].shape[2] if past else 0


def _open(graph: str, folder: Path) -> Session:
    options = session_options()
    options.log_severity_level = 4  # we report a damaged model ourselves
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(folder)
    )
    return open_session(shipped(graph).read_bytes(), options)


def _damaged(model: str, folder: Path) -> EdgeturnError:
    mend = fetch_command(model, folder.parent)
    return EdgeturnError(f"the Moonshine model in {folder} is damaged; run: {mend}")


def _levelled(samples: Samples) -> Floats:
    """Without DC and at one level, so that a microphone's gain cannot change the text."""
    audio = samples - np.float32(samples.mean())
    audio *= _LEVEL / max(audio.std(), 1.0)
    if audio[:_LEAD].std() > _QUIET * _LEVEL:
        return np.pad(audio, (_LEAD, 0))
    if len(audio) > 2 * _LEAD and audio[: 2 * _LEAD].std() < _QUIET * _LEVEL:
        return audio[_LEAD:]
    return audio


def _ending(log_probabilities: Floats) -> Floats:
    others = np.exp(log_probabilities)
    others[_ENDINGS] = 0
    return np.append(log_probabilities[_ENDINGS], np.log(others.sum() + np.float32(1e-12)))
