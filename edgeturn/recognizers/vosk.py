"""Streaming recognition with Vosk, in any language that it has a model for.

A turn is one utterance to Vosk, whatever endpoints it finds, so that words are heard in context
across holds. But its words come half a second late, and a peek needs the last one. The first peeks
of a turn push it out with silence. That would make a turn of many pauses dear, so later peeks end
the utterance instead, which costs almost nothing.
"""

import copy
import weakref
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.recognizers.base import Transcript
from edgeturn.recognizers.libvosk import Decoder, Model
from edgeturn.recognizers.vosk_trial import require_sound_model

DECODER_LIFE_S = 90  # of audio; its search graph grows with all it hears, until it is freed

_LAG = np.zeros(RATE // 2, np.float32)
_PEEKS_WITH_SILENCE = 2
_BLOCK = RATE // 5  # always the same, since Vosk adapts to the speaker once a call
_OPENING = 3 * _BLOCK  # sets the gain of the whole turn
_LEVEL = 2000  # RMS
_MAX_GAIN = 20  # more would turn hiss into words
_UNKNOWN = ("[unk]", "<unk>", "<UNK>")
_ENGLISH_WORDS = ("the", "would", "which", "through", "yesterday", "kitchen", "brought", "enough")


class Vosk:
    name = "vosk"
    gives_text = True

    def __init__(self, folder: Path, language: str | None = None) -> None:
        require_sound_model(folder)
        self._model = Model(folder)
        self.phrases: list[str] = []  # all that it may hear; none means anything
        # A decoder builds its search graph as it goes, so a used one is many times faster.
        self._idle = [Decoder(self._model)]
        self.language = language or ("en" if all(map(self._model.knows, _ENGLISH_WORDS)) else None)

    def stream(self) -> "VoskStream":
        return VoskStream(self)

    def limited_to(self, phrases: Iterable[str]) -> "Vosk | None":
        """The same model with a grammar, whose text marks other words as unknown.

        None if the model has one fixed graph, as the large ones do, or knows none of the phrases.
        """
        known = [each for each in phrases if each and all(map(self._model.knows, each.split()))]
        if not known or not (self._model.folder / "graph/HCLr.fst").exists():
            return None
        limited = copy.copy(self)
        limited.phrases, limited._idle = [*known, *filter(self._model.knows, _UNKNOWN)], []
        return limited

    def take_decoder(self) -> Decoder:
        try:
            decoder = self._idle.pop()
        except IndexError:
            return Decoder(self._model, self.phrases)
        if decoder.decoded_s > DECODER_LIFE_S:
            del decoder
            return Decoder(self._model, self.phrases)
        decoder.end_utterance()  # that of a turn which was dropped unfinished
        return decoder

    def give_back(self, decoder: Decoder) -> None:
        self._idle.append(decoder)


class VoskStream:
    def __init__(self, recognizer: Vosk) -> None:
        self._recognizer = recognizer
        self._audio: list[Samples] = []
        self._start_over()

    def _start_over(self) -> None:
        self._decoder: Decoder | None = None
        self._pending = np.concatenate([np.zeros(0, np.float32), *self._audio])
        self._words: list[tuple[str, float]] = []  # of the utterances that have ended
        self._peeks = 0
        self._peeked: Transcript | None = Transcript()  # None once more was fed

    def feed(self, samples: Samples) -> None:
        if len(samples):
            self._audio.append(samples)
            self._peeked = None
            self._pending = np.concatenate([self._pending, samples])
            if len(self._pending) >= (_BLOCK if self._decoder else _OPENING):
                self._decode(len(self._pending) // _BLOCK * _BLOCK)

    def peek(self) -> Transcript:
        if self._peeked is None:
            decoder = self._decode(len(self._pending))
            self._peeks += 1
            if self._peeks <= _PEEKS_WITH_SILENCE:
                decoder.accept(_LAG)
                self._peeked = Transcript(self._text(decoder.words_so_far()))
            else:
                self._peeked = self._end_utterance(decoder)
        return self._peeked

    def finish(self) -> Transcript:
        if not self._decoder and not len(self._pending):
            return Transcript()
        transcript = self._end_utterance(self._decode(len(self._pending)))
        self._release()
        self._start_over()
        return transcript

    def _decode(self, count: int) -> Decoder:
        decoder = self._decoder or self._begin()
        if count:
            decoder.accept((self._pending[:count] - self._offset) * self._gain)
            self._pending = self._pending[count:]
        return decoder

    def _begin(self) -> Decoder:
        opening = self._pending[:_OPENING]
        self._offset, self._gain = opening.mean(), _LEVEL / max(opening.std(), _LEVEL / _MAX_GAIN)
        self._decoder = self._recognizer.take_decoder()
        self._release = weakref.finalize(self, self._recognizer.give_back, self._decoder)
        return self._decoder

    def _end_utterance(self, decoder: Decoder) -> Transcript:
        self._words += decoder.end_utterance()
        if not self._words:
            return Transcript()
        words, confidences = zip(*self._words, strict=True)
        return Transcript(self._text(list(words)), fmean(confidences))

    def _text(self, words: list[str]) -> str:
        return " ".join(word for word in words if self._recognizer.phrases or word not in _UNKNOWN)
