"""Everything that is loaded once, and that any number of engines may share."""

from dataclasses import asdict, dataclass
from typing import Self

from edgeturn.config import Config
from edgeturn.decision.judge import Judge, TrainedJudge
from edgeturn.inference import Session, open_session, shipped
from edgeturn.recognizers import load_recognizer
from edgeturn.recognizers.base import Recognizer


@dataclass(frozen=True)
class Models:
    gate: Session
    recognizer: Recognizer
    judge: Judge

    @classmethod
    def load(cls, config: Config | None = None) -> Self:
        config = config or Config()
        recognizer = load_recognizer(**asdict(config.recognizer))
        judge = TrainedJudge(recognizer, asdict(config.words))
        return cls(open_session(shipped("gate.onnx")), recognizer, judge)
