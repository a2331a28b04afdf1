"""The dialogue: which turns go to Assist, when, and what the user hears back.

A turn is *invited* if the wake word, a `listen` or a question of ours asked for it. Any other was
only overheard, during a reply or with an open microphone, and may be a television's. Of those, only
a harmless known sentence is acted on.

All of this runs on the engine's thread. What waits for the network runs on another, in order.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from edgeturn.config import Config
from edgeturn.controls import Control, Listen, Mute
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist import harmless, tones
from edgeturn.integrations.assist.errands import FAILED, Answer, Errands, Request
from edgeturn.integrations.assist.link import Assist, AssistLink
from edgeturn.integrations.assist.phrases import NO_PHRASES, PHRASES, is_among
from edgeturn.integrations.assist.replies import Replies, Reply
from edgeturn.integrations.assist.server import Server
from edgeturn.integrations.assist.speech import spoken
from edgeturn.integrations.assist.turn import Event, Turn
from edgeturn.limits import throttled_logger
from edgeturn.recognizers.base import Transcript
from edgeturn.sentences import KnownSentences, home_assistant
from edgeturn.sentences.home_assistant import Names
from edgeturn.service.adapter import Adapter, Host
from edgeturn.service.loudspeaker import Player
from edgeturn.service.reference import Played
from edgeturn.service.sound import Sound
from edgeturn.turns.machine import Phase

DEFAULT_WAKE_WORD = "okay_nabu"
CHIME_AFTER_S = 0.6  # who goes straight on needs none, and is heard better without
MAX_QUESTIONS = 10  # in a row, or a language model and a television could talk for ever

_T = TypeVar("_T")

log = throttled_logger(__name__)


def with_wake_word(config: Config) -> Config:
    """A satellite gets one unless it is told how else to listen."""
    if config.mode == "on_request" or config.assist.open_microphone:
        return config
    return replace(config, wake_word=replace(config.wake_word, models=(Path(DEFAULT_WAKE_WORD),)))


def known_sentences(config: Config, language: str | None, names: Names) -> KnownSentences:
    files = [path for path in config.sentences if path.name != home_assistant.NAME]
    config = replace(config, sentences=(Path(home_assistant.NAME), *files))
    return KnownSentences.load(config, language, names)


class Satellite(Adapter):
    def __init__(self, config: Config) -> None:
        self._config, self._server = config, Server(config.assist)
        self._server.token()  # a missing one is a bad setting
        has_other_way = config.reference.is_set or config.turns.echo_cancelled
        self.played = None if has_other_way else Played()
        self._player = Player(config.playback.device, self.played)
        self._link = AssistLink(self._server, config.name, self._learn)
        self._errands, self._worker = Errands(), ThreadPoolExecutor(1, "assist-errands")
        self._sentences: KnownSentences | None = None
        self._turn = Turn()
        self._awaited: tuple[int, int] | None = None  # the turn and revision to be answered
        self._told: tuple[int, int] | None = None  # and the last that was
        self._doubted: Request | None = None  # what the user has been asked about
        self._questions = 0
        self._chime_at: float | None = None

    @property
    def summary(self) -> str:
        loudspeaker = self._player.problem or "ok"
        return f"Home Assistant: {self._link.problem or 'ok'}; loudspeaker: {loudspeaker}"

    def attach(self, service: Host) -> None:
        models = service.models
        if not (models.recognizer.gives_text or models.transcriber):
            raise EdgeturnError("Assist needs words: choose a recognizer or a transcriber")
        self._service, self._language = service, models.language.code
        self._phrases = PHRASES.get(self._language or "", NO_PHRASES)
        self._replies = Replies(service, self._player)
        self._player.start()
        self._link.start()

    def on_event(self, event: Event) -> None:
        turn, reply = self._turn, self._replies.current
        turn.note(event)
        match event["event_type"]:
            case "wake":
                self._on_wake(event["t"])
            case "speech":
                self._chime_at = None
                if reply and reply.text and reply.turn != event["turn"]:
                    turn.interrupts, turn.spoken_over = True, reply.text
            case "respond" if not turn.is_echo:
                self._on_respond(event, turn)
            case "restore":
                self._awaited = None
                if reply and reply.turn == event["turn"]:
                    self._replies.drop()
            case "commit":
                self._turn = Turn()
                self._on_commit(event, turn)

    def on_control(self, control: Control) -> None:
        if isinstance(control, Listen) and not self._replies.is_overhearing:
            self._turn.is_invited = True
            self._replies.give_way()
        elif isinstance(control, Mute):
            self._replies.drop()

    def on_tick(self) -> None:
        if not (self._link.is_alive() and self._player.is_alive()):
            raise EdgeturnError("one of the satellite's threads has died")
        self._replies.follow()
        if not (self._turn.is_invited or self._turn.interrupts or self._doubted):
            return
        engine = self._service.engine
        if engine.status.phase is Phase.IDLE:  # nothing came of it
            self._turn, self._chime_at = Turn(), None
            if not (self._replies.current or self._awaited):
                self._doubted = None
        elif self._chime_at and engine.t >= self._chime_at:
            self._chime_at = None
            self._player.play(Sound(tones.LISTENING))

    def on_stop(self) -> None:
        self._link.stop()

    def _learn(self, names: Names) -> None:
        """On the link's thread, so that the engine goes on hearing while they are compiled."""
        self._sentences = sentences = known_sentences(self._config, self._language, names)
        self._service.post(partial(self._service.engine.know, sentences))
        counts = len(names.entities), len(names.areas)
        log.info("knows %d names of entities and %d of areas", *counts)

    def _on_wake(self, t: float) -> None:
        self._turn = Turn(is_invited=True, interrupts=bool(self._replies.current or self._awaited))
        self._replies.drop()
        self._replies.give_way()
        self._awaited, self._questions = None, 0
        self._chime_at = t + CHIME_AFTER_S if self._config.assist.chime else None

    def _on_respond(self, event: Event, turn: Turn) -> None:
        request = _request(event)
        may_run_early = request.intent in harmless.INTENTS and not turn.was_cut_short
        if turn.is_invited or is_among(request.text, self._phrases.stop):
            self._replies.drop()
        if turn.is_invited or may_run_early:
            self._awaited = _key(event)
        if may_run_early:
            self._send(event, self._errands.try_early, request)

    def _on_commit(self, event: Event, turn: Turn) -> None:
        request, phrases, errands = _request(event), self._phrases, self._errands
        if turn.is_echo:  # so a question of ours is still open
            self._send(event, self._give_up, None)
            return
        doubted, self._doubted = self._doubted, None
        if turn.was_cut_short:
            self._send(event, self._give_up, FAILED if turn.is_invited else None)
        elif not turn.is_invited:
            self._send(event, errands.finish_if_harmless, request)
        elif doubted and request.intent and is_among(request.text, phrases.yes):  # a sure yes
            self._send(event, errands.finish, doubted)
        elif doubted and is_among(request.text, phrases.yes + phrases.no + phrases.stop):
            self._send(event, self._give_up, Answer(phrases.left_undone))
        elif not request.text or (turn.interrupts and is_among(request.text, phrases.stop)):
            self._send(event, self._give_up, None)
        elif self._is_doubtful(event, turn):
            self._doubted, self._awaited = request, _key(event)
            question = Answer(phrases.question.format(request.text.rstrip(".?!")), wants_more=True)
            self._send(event, self._give_up, question)
        else:
            self._send(event, errands.finish, request)

    def _is_doubtful(self, event: Event, turn: Turn) -> bool:
        """Whether it is a known command that may have been another, or not all that was said."""
        may_be_a_part = turn.lost_words and self._told != _key(event)  # else it has run, harmlessly
        if not self._sentences or (event["match"] and not may_be_a_part):
            return False
        match = self._sentences.annotated(Transcript(event["text"])).match
        return bool(match and match.intent not in harmless.QUESTIONS)

    def _give_up(self, assist: Assist | None, answer: Answer | None) -> Answer | None:
        self._errands.take_back(assist)
        return answer

    def _send(
        self, event: Event, errand: Callable[[Assist | None, _T], Answer | None], argument: _T
    ) -> None:
        done = self._worker.submit(errand, self._link.assist, argument)
        done.add_done_callback(lambda _: self._service.post(partial(self._tell, event, done)))

    def _tell(self, event: Event, done: Future[Answer | None]) -> None:
        answer = done.result()
        key, is_final = _key(event), event["event_type"] == "commit"
        if key == self._awaited and (answer or is_final):
            self._awaited, self._told = None, key
            if answer:
                self._say(answer, event["turn"])
        elif answer == FAILED and is_final and key != self._told:  # though the user has gone on
            self._player.play(Sound(tones.TROUBLE))

    def _say(self, answer: Answer, turn: int) -> None:
        assist = self._link.assist
        if not (answer.speech.strip() and assist and assist.pipeline.tts_engine):
            is_trouble = answer.has_failed or answer.wants_more
            self._replies.say(Reply(Sound(tones.TROUBLE if is_trouble else tones.DONE), turn))
            return
        self._questions = self._questions + 1 if answer.wants_more else 0
        phrases, sound = self._phrases, spoken(self._server, assist.pipeline, answer.speech)
        expect = phrases.stop + (phrases.yes + phrases.no if self._doubted else ())
        wants_answer = 0 < self._questions <= MAX_QUESTIONS
        self._replies.say(Reply(sound, turn, answer.speech, wants_answer, expect))


def _request(event: Event) -> Request:
    match = event["match"] or {}
    return Request(event["turn"], event["text"], match.get("intent"), match.get("slots"))


def _key(event: Event) -> tuple[int, int]:
    """The same for a `commit` and the last `respond` before it."""
    return event["turn"], event["revision"]
