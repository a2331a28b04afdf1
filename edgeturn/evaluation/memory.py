"""Models that remember their answers, so that hearing the same audio again costs little.

An answer is given again only for the very same question, so the events never change.
"""

import pickle
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from edgeturn.audio import Samples
from edgeturn.decision.cues import Cues
from edgeturn.decision.judge import Judge, Judgement
from edgeturn.inference import Session
from edgeturn.recognizers.base import Prefix, PrefixedStream, Recognizer, Stream, Transcript
from edgeturn.turns.models import Models, Sentences, Transcriber

_Step = Samples | str  # audio to feed, or the name of a method to ask


def remembering(models: Models) -> Models:
    """Nothing is ever forgotten, so use the result for a few turns only."""
    return replace(
        models,
        networks=replace(models.networks, gate=_Gate(models.networks.gate)),
        recognizer=_Recognizer(models.recognizer),
        judge=_Judge(models.judge),
        sentences=models.sentences and _Sentences(models.sentences, models.recognizer),
        transcriber=models.transcriber and _Transcriber(models.transcriber),
    )


class _Gate:
    def __init__(self, network: Session) -> None:
        self._network = network
        self._answers: dict[bytes, Any] = {}

    def run(self, outputs: None, inputs: dict[str, Any]) -> Any:
        question = b"".join(inputs.values())
        if question not in self._answers:
            self._answers[question] = self._network.run(outputs, inputs)
        return self._answers[question]


class _Judge:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._answers: dict[bytes, Judgement] = {}

    def judge(self, cues: Cues) -> Judgement:
        question = pickle.dumps(cues)
        if question not in self._answers:
            self._answers[question] = self._judge.judge(cues)
        return self._answers[question]

    def log_odds_of_one_turn(self, first: Judgement, second: Judgement | None) -> float:
        return self._judge.log_odds_of_one_turn(first, second)


class _Recognizer:
    def __init__(self, recognizer: Recognizer) -> None:
        self.name, self.language = recognizer.name, recognizer.language
        self.gives_text = recognizer.gives_text
        self._recognizer = recognizer
        self._answers: dict[bytes, Transcript] = {}

    def stream(self) -> Stream:
        return _Stream(self._recognizer.stream, self._answers)


class _Sentences:
    """They search with the real recognizer's scores, whichever they are handed."""

    def __init__(self, sentences: Sentences, recognizer: Recognizer) -> None:
        self._sentences, self._recognizer = sentences, recognizer
        self._answers: dict[bytes, Transcript] = {}

    def expecting(self, answers: tuple[str, ...]) -> Sentences:
        return _Sentences(self._sentences.expecting(answers), self._recognizer)

    def stream(self, _: Recognizer) -> Stream:
        return _Stream(partial(self._sentences.stream, self._recognizer), self._answers)

    def annotated(self, transcript: Transcript) -> Transcript:
        return self._sentences.annotated(transcript)


class _Transcriber:
    def __init__(self, transcriber: Transcriber) -> None:
        self._transcriber = transcriber
        self._answers: dict[bytes, Future[str]] = {}

    def ask(self, samples: Samples) -> Future[str]:
        question = samples.tobytes()
        if question not in self._answers or self._answers[question].cancelled():
            self._answers[question] = self._transcriber.ask(samples)
        return self._answers[question]


class _Stream:
    """A real stream is opened, and told all that has happened, only when an answer is missing."""

    def __init__(self, open_real: Callable[[], Stream], answers: dict[bytes, Transcript]) -> None:
        self._open_real, self._answers = open_real, answers
        self._real: Stream | None = None
        self._story = bytearray()
        self._untold: list[_Step] = []
        self._prefix: Prefix | None = None

    def follow(self, prefix: Prefix) -> None:
        self._story += prefix.samples.tobytes() + prefix.text.encode()
        self._prefix = prefix

    def feed(self, samples: Samples) -> None:
        self._story += samples.tobytes()
        self._untold.append(samples)

    def peek(self) -> Transcript:
        return self._ask("peek")

    def finish(self) -> Transcript:
        return self._ask("finish")

    def _ask(self, method: str) -> Transcript:
        self._story += method.encode()
        self._untold.append(method)
        question = bytes(self._story)
        if question not in self._answers:
            self._real = self._real or self._opened()
            for step in self._untold:
                if isinstance(step, str):
                    self._answers[question] = getattr(self._real, step)()
                else:
                    self._real.feed(step)
            self._untold.clear()
        return self._answers[question]

    def _opened(self) -> Stream:
        real = self._open_real()
        if self._prefix and isinstance(real, PrefixedStream):
            real.follow(self._prefix)
        return real
