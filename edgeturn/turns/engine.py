"""Audio and controls in, events out. No I/O, and no clock but the count of samples."""

import math
from collections.abc import MutableMapping
from dataclasses import dataclass

from edgeturn.audio import RATE, Samples
from edgeturn.audio.gate import BLOCK, BLOCK_S, SpeechGate
from edgeturn.audio.history import History
from edgeturn.audio.pcm import pcm_bytes
from edgeturn.audio.segmenter import Segmenter
from edgeturn.config import Config
from edgeturn.controls import (
    MAX_PREROLL_S,
    Abort,
    Control,
    End,
    Forget,
    Listen,
    Mute,
    SetPatience,
    SetUser,
    Speaking,
    Spoken,
    Unmute,
)
from edgeturn.decision.policy import Verdict, pace
from edgeturn.decision.prosody import Voice
from edgeturn.events import Event, Interruption
from edgeturn.turns.echo import EchoGuard
from edgeturn.turns.machine import Phase, TurnMachine
from edgeturn.turns.models import Models
from edgeturn.turns.reply import Reply, guess_act
from edgeturn.turns.utterance import PauseObserver, Setting, Utterance
from edgeturn.users.profile import DEFAULT_USER, Profile

_BLOCK_BYTES = 2 * BLOCK


@dataclass(frozen=True)
class Status:
    user: str
    mode: str
    muted: bool
    patience: float
    phase: Phase
    level_db: float
    probability: float | None  # that the turn was over at its latest pause
    wait_s: float | None  # the silence still needed for a `respond`
    pace: float  # how much the user's tempo stretches waits


class Engine:
    """Follows one microphone. How the audio is cut into pieces never changes the events."""

    def __init__(
        self,
        config: Config | None = None,
        models: Models | None = None,
        profiles: MutableMapping[str, Profile] | None = None,
        user: str = DEFAULT_USER,
        on_pause: PauseObserver | None = None,
    ) -> None:
        config = config or Config()
        self._settings = config.turns
        self._models = models or Models.load(config)
        self._profiles = {} if profiles is None else profiles
        self._on_pause = on_pause
        self._user, self._patience, self._muted = user, config.turns.patience, False
        self._unprocessed = b""
        self._history = History(MAX_PREROLL_S + 1)
        self._machine = TurnMachine(config.turns, self._begin_utterance, self._learn_from)
        self._reply: Reply | None = None
        self._guard: EchoGuard | None = None
        self._voice: Voice | None = None  # the user's, when last heard
        self._probability: float | None = None
        self._forgotten_s: dict[str, float] = {}
        self._restart_hearing(0.0)

    @property
    def t(self) -> float:
        """Seconds of audio heard."""
        return self._history.end_s + len(self._unprocessed) / 2 / RATE

    @property
    def profile(self) -> Profile:
        return self._profiles.get(self._user) or Profile()

    @property
    def status(self) -> Status:
        machine = self._machine
        return Status(
            user=self._user,
            mode=self._settings.mode,
            muted=self._muted,
            patience=self._patience,
            phase=machine.phase,
            level_db=self._gate.level_db,
            probability=self._probability if machine.utterance else None,
            wait_s=machine.wait_s,
            pace=pace(self.profile),
        )

    def feed(self, samples: Samples | bytes) -> list[Event]:
        """Hear more audio: 16 kHz mono, 16 bits."""
        audio, machine = self._unprocessed + pcm_bytes(samples), self._machine
        whole = len(audio) - len(audio) % _BLOCK_BYTES
        for at in range(0, whole, _BLOCK_BYTES):
            block = audio[at : at + _BLOCK_BYTES]
            self._history.append(block)
            machine.t = self._history.end_s
            if self._muted:
                self._history.forget()
            elif machine.attentive:
                self._hear(block)
                undecided = self._guard is not None and self._guard.undecided
                machine.tick(self._segmenter.activity.stirring or undecided)
            else:
                self._gate.doze(block)
        self._unprocessed = audio[whole:]
        return self._take_events()

    def control(self, control: Control) -> list[Event]:
        self._machine.t = self.t
        match control:
            case Speaking():
                self._start_reply(control)
            case Spoken() if self._reply and self._reply.end_s is None:
                self._reply.end_s = self.t
            case SetUser(user):
                self._user = user
            case Forget(user):
                self._forget(user)
            case Listen() if self._muted:
                self._machine.listen(control)
                self._machine.interrupt("muted")
            case Listen():
                self._listen(control)
            case End():
                self._machine.end()
            case Abort():
                self._machine.abort()
            case Mute():
                self._muted = True
                return self.interrupt("muted")
            case Unmute() if self._muted:
                self._muted = False
                self._restart_hearing(self._history.end_s)
            case SetPatience(patience):
                self._patience = patience
        return self._take_events()

    def interrupt(self, reason: Interruption) -> list[Event]:
        """The audio breaks off: close whatever is open. More may be fed later."""
        self._machine.t = self.t
        self._machine.interrupt(reason)
        self._guard = None
        self._history.forget()
        self._restart_hearing(self._history.end_s)
        return self._take_events()

    def finish(self) -> list[Event]:
        """The recording is over: respond and commit now."""
        return self.control(End())

    def _restart_hearing(self, start_s: float) -> None:
        self._gate = SpeechGate(self._models.gate, start_s)
        self._segmenter = Segmenter()
        self._hearing_from_s = start_s

    def _hear(self, block: bytes) -> None:
        segmenter, guard = self._segmenter, self._guard
        for opinion in self._gate.process(block):
            screened = guard.screen(opinion, segmenter.activity.speaking) if guard else (opinion,)
            for each in screened:
                self._machine.hear(segmenter.update(each))
            if guard and guard.ignored_user_level and (utterance := self._machine.utterance):
                utterance.ignored_speech, guard.ignored_user_level = True, False

    def _listen(self, listen: Listen) -> None:
        was_attentive = self._machine.attentive
        self._machine.listen(listen)
        if not was_attentive:
            now_s = self._history.end_s
            preroll = self._history.between(
                now_s - round(listen.preroll / BLOCK_S) * BLOCK_S, now_s
            )
            self._restart_hearing(now_s - len(preroll) / RATE)
            for block in preroll.reshape(-1, BLOCK):
                self._hear(block.tobytes())

    def _start_reply(self, speaking: Speaking) -> None:
        stale = self._machine.is_stale(speaking.turn, speaking.revision)
        self._reply = Reply(self.t, speaking.text, speaking.act or guess_act(speaking.text), stale)
        if not self._settings.echo_cancelled:
            recognizer = self._models.recognizer
            self._guard = EchoGuard(self._reply, self._voice, self._history, recognizer)

    def _begin_utterance(self, start_s: float) -> Utterance:
        self._probability = None
        setting = Setting(
            user=self._user,
            profile=self.profile,
            patience=self._patience,
            reply=None if self._reply and self._reply.stale else self._reply,
            models=self._models,
            history=self._history,
            margins=self._margins,
            on_pause=self._note_pause,
        )
        return Utterance(setting, start_s)

    def _margins(self, start_s: float, end_s: float) -> tuple[float, float]:
        from_s, until_s = self._guard.margins(start_s, end_s) if self._guard else (0.0, math.inf)
        return max(from_s, self._hearing_from_s), until_s

    def _note_pause(self, end_s: float, verdict: Verdict) -> None:
        self._probability = verdict.probability
        if not verdict.noise and (utterance := self._machine.utterance):
            self._voice = utterance.voice
            if self._guard:
                self._guard.user = self._voice
        if self._on_pause:
            self._on_pause(end_s, verdict)

    def _learn_from(self, utterance: Utterance) -> None:
        if utterance.start_s >= self._forgotten_s.pop(utterance.user, 0.0):
            profile = self._profiles.get(utterance.user) or Profile()
            self._profiles[utterance.user] = utterance.added_to(profile)

    def _forget(self, user: str) -> None:
        self._profiles.pop(user, None)
        if self._machine.utterance:  # whose commit must not bring the profile back
            self._forgotten_s[user] = self.t

    def _take_events(self) -> list[Event]:
        events, self._machine.events = self._machine.events, []
        return events
