"""Everything that is loaded once, and that any number of engines may share."""

from concurrent.futures import Future
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol, Self

from edgeturn.audio import Samples
from edgeturn.config import Config
from edgeturn.decision.bundle import LANGUAGE, Bundle
from edgeturn.decision.judge import Judge, TrainedJudge
from edgeturn.decision.policy import Policy
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.chain import Networks
from edgeturn.languages import Language, language_code, load_language
from edgeturn.recognizers import load_recognizer
from edgeturn.recognizers.base import Recognizer, Stream, Transcript

if TYPE_CHECKING:
    from edgeturn.wake.models import WakeWordModel


class Transcriber(Protocol):
    """A recognizer elsewhere, which gives a turn's final text."""

    def ask(self, samples: Samples) -> Future[str]:
        """Must not block. The future is cancelled if its answer is no longer wanted."""


class Sentences(Protocol):
    """What the engine asks of `edgeturn.sentences`, which is imported only when it is used."""

    def expecting(self, answers: tuple[str, ...], /) -> "Sentences": ...

    def stream(self, recognizer: Recognizer, /) -> Stream: ...

    def annotated(self, transcript: Transcript, /) -> Transcript: ...


@dataclass(frozen=True)
class Models:
    networks: Networks  # those of hearing
    recognizer: Recognizer
    judge: Judge
    policy: Policy
    language: Language
    sentences: Sentences | None = None
    transcriber: Transcriber | None = None
    voiceprint_network: str | None = None  # its checksum. Without it, no voices are told apart
    wake_words: "tuple[WakeWordModel, ...]" = ()

    @classmethod
    def load(
        cls,
        config: Config | None = None,
        recognizer: Recognizer | None = None,
        transcriber: Transcriber | None = None,
        bundle: Bundle | None = None,
    ) -> Self:
        """A `recognizer` or `transcriber` of your own takes the place of the configured one."""
        config, bundle = config or Config(), bundle or Bundle.load()
        recognizer = recognizer or load_recognizer(**asdict(config.recognizer))
        known_language = recognizer.language or language_code(config.recognizer.language)
        # A recognizer that gives text in an unknown language is not given English rules.
        language = load_language(known_language or (None if recognizer.gives_text else "en"))
        if config.transcriber.uri and not transcriber:
            from edgeturn.transcribers import load_transcriber

            transcriber = load_transcriber(config.transcriber, known_language)
        reads_words = recognizer.gives_text and language == LANGUAGE
        return cls(
            networks=bundle.hearing_networks(),
            recognizer=recognizer,
            judge=TrainedJudge(bundle, reads_words, asdict(config.words)),
            policy=bundle.policy,
            language=language,
            sentences=_load_sentences(config, language) if config.sentences else None,
            transcriber=transcriber,
            voiceprint_network=bundle.voiceprint_network,
            wake_words=_load_wake_words(config, recognizer) if config.wake_word.models else (),
        )

    def expecting(self, answers: tuple[str, ...]) -> Sentences | None:
        """The known sentences with these templates too; None without any."""
        if not answers:
            return None
        return (self.sentences or _load_sentences(Config(), self.language)).expecting(answers)


def _load_sentences(config: Config, language: Language) -> Sentences:
    from edgeturn.sentences import KnownSentences

    return KnownSentences.load(config, language.code or "en")


def _load_wake_words(config: Config, recognizer: Recognizer) -> "tuple[WakeWordModel, ...]":
    if not find_spec("pymicro_wakeword"):  # its wheel is too new for some Macs to make it a must
        raise EdgeturnError("a wake word needs one more package: pip install pymicro-wakeword")
    from edgeturn.wake.models import load_wake_words

    return load_wake_words(config.wake_word, recognizer)
