"""Audio and controls in, events out. No I/O, and no clock but the count of samples.

The engine only routes: blocks to the stages of hearing, and what they find to the turn machine.
"""

from collections.abc import MutableMapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from edgeturn.audio import Samples
from edgeturn.config import Config
from edgeturn.controls import (
    Abort,
    Control,
    End,
    Enrol,
    Forget,
    Listen,
    Mute,
    SetPatience,
    SetUser,
    Speaking,
    Spoken,
    Unmute,
)
from edgeturn.decision.policy import Verdict
from edgeturn.errors import EdgeturnError
from edgeturn.events import Event, Interruption
from edgeturn.hearing.blocks import BlockCutter
from edgeturn.hearing.chain import Hearing
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.reply_evidence import LONGEST_LAG_S
from edgeturn.hearing.reply_words import ReplyWords
from edgeturn.hearing.segmenter import PAUSE_S
from edgeturn.turns.enrolment import ENROLLED, Enrolment, EnrolmentStatus
from edgeturn.turns.machine import Phase, TurnMachine
from edgeturn.turns.models import Models, Sentences
from edgeturn.turns.recognition import Recognition, Recognizers
from edgeturn.turns.speakers import Speaker, Speakers
from edgeturn.turns.utterance import PauseObserver, TurnContext, Utterance
from edgeturn.users.profile import DEFAULT_USER, Profile

if TYPE_CHECKING:
    from edgeturn.turns.waking import Waking


@dataclass(frozen=True)
class Status:
    user: str  # as set
    speaker: str  # of the last committed turn
    enrolment: EnrolmentStatus | None  # the latest
    mode: str
    muted: bool
    patience: float
    phase: Phase
    level_db: float
    probability: float | None  # that the turn was over at its latest pause
    wait_s: float | None  # the silence still needed for a `respond`
    pace: float  # how much the user's tempo stretches waits
    recognizer_failures: int  # utterances that were decided by voice alone
    transcriber_failures: int  # responds that had to make do with the device's own text


class Engine:
    """Follows one microphone. How the audio is cut into pieces never changes the events.

    A `live` engine never blocks for a transcriber: its `respond` comes with later audio instead.
    """

    def __init__(
        self,
        config: Config | None = None,
        models: Models | None = None,
        profiles: MutableMapping[str, Profile] | None = None,
        user: str = DEFAULT_USER,
        on_pause: PauseObserver | None = None,
        live: bool = False,
        speakers: Speakers | None = None,
    ) -> None:
        """`speakers` takes the place of `profiles`, for engines that hear the same people."""
        config = config or Config()
        self._settings = replace(config.turns, mode=config.mode)
        self._models = models = models or Models.load(config)
        self._speakers = speakers or Speakers(config, models, profiles)
        self._last_speaker: Speaker | None = None
        self._enrolment: Enrolment | None = None
        self._on_pause = on_pause
        self._patience, self._muted = config.turns.patience, False
        self._recognizers = Recognizers(models, config.transcriber.timeout_s, live)
        self._cutter = BlockCutter()
        recognise = self._recognizers.recognise if models.recognizer.gives_text else None
        words = ReplyWords(models.language, recognise)
        self._machine = TurnMachine(self._settings, self._begin_utterance, self._learn_from)
        one_voice = config.voices.one_per_turn and models.voiceprint_network
        hand_over = self._machine.hand_over if one_voice else None
        self._hearing = Hearing(
            models.networks, user, words, config.turns.echo_cancelled, hand_over
        )
        self._history, self._attribution = self._hearing.history, self._hearing.attribution
        self._waking = self._make_waking() if config.wake_word.models else None
        self.reference_channel = config.reference.own_channel  # of a file or stream that it hears
        if config.reference.is_set:
            self._hearing.expect_reference()
        self._reply: Reply | None = None
        self._expected_by_reply: Sentences | None = None
        self._expected_by_listen: Sentences | None = None
        self._probability: float | None = None
        self._forgotten_s: dict[str, float] = {}

    @property
    def t(self) -> float:
        """Seconds of audio heard."""
        return self._history.end_s + self._cutter.waiting_s

    @property
    def profile(self) -> Profile:
        """The user's as set, or else that of the voice that spoke last."""
        user = self._attribution.user
        if user == self._speakers.shared_user and (last := self._known_last_speaker()):
            return last.profile
        return self._speakers.profile(user)

    @property
    def status(self) -> Status:
        machine, last = self._machine, self._known_last_speaker()
        return Status(
            user=self._attribution.user,
            speaker=last.user if last else self._speakers.shared_user,
            enrolment=self._enrolment_status(),
            mode=self._settings.mode,
            muted=self._muted,
            patience=self._patience,
            phase=machine.phase,
            level_db=self._hearing.level_db,
            probability=self._probability if machine.utterance else None,
            wait_s=machine.wait_s,
            pace=self._models.policy.pace(self.profile),
            recognizer_failures=self._recognizers.recognizer_failures,
            transcriber_failures=self._recognizers.transcriber_failures,
        )

    def feed(
        self, samples: Samples | bytes, reference: Samples | bytes | None = None
    ) -> list[Event]:
        """Hear more audio: 16 kHz mono, 16 bits. `reference` is what was played meanwhile."""
        machine, hearing, waking = self._machine, self._hearing, self._waking
        for heard, played in self._cutter.cut(samples, reference):
            block = hearing.take(heard, played)
            machine.t = self._history.end_s
            if self._enrolment and not machine.utterance:
                self._enrolment.give_up_if_overdue(machine.t)
            if self._muted:
                hearing.forget_audio()
                continue
            if is_heard := machine.attentive and not (waking and waking.holds_hearing):
                self._hear(block)
            else:
                hearing.skip(block)
            if waking:
                waking.hear(block, self._reply)
            if not (waking and waking.is_pending):  # lest the wake word itself be answered
                machine.tick(is_heard and hearing.onset_pending)
        return self._take_events()

    def control(self, control: Control) -> list[Event]:
        """A bad template in `expect`, or an `enrol` that cannot be, raises and changes nothing."""
        self._machine.t = self.t
        match control:
            case Speaking():
                self._start_reply(control)
            case Spoken() if self._reply and self._reply.end_s is None:
                self._reply.end_s = self.t
            case SetUser(user):
                self._attribution.user = user
            case Forget(user):
                self._forget(user)
            case Enrol(user, turns):
                self._speakers.check_enrolment(user)
                if self._muted:
                    raise EdgeturnError("nobody can enrol while the microphone is muted")
                self._enrolment = Enrolment(user, turns, self.t)
            case Listen():
                self._listen(control)
            case End():
                if self._waking:
                    self._waking.conclude(self._reply)
                self._machine.end()
            case Abort():
                self._machine.abort()
            case Mute():
                self._muted = True
                return self.interrupt("muted")
            case Unmute() if self._muted:
                self._muted = False
                self._hearing.restart()
            case SetPatience(patience):
                self._patience = patience
        return self._take_events()

    def know(self, sentences: Sentences | None) -> None:
        """These are the known sentences from the next turn on."""
        self._models = replace(self._models, sentences=sentences)

    def interrupt(self, reason: Interruption) -> list[Event]:
        """The audio breaks off: close whatever is open. More may be fed later."""
        self._machine.t = self.t
        self._machine.interrupt(reason)
        if self._enrolment:
            self._enrolment.end(f"the audio broke off ({reason})")
        self._hearing.expect_echo(None)
        self._hearing.forget_audio()
        self._hearing.restart()
        if self._waking:
            self._waking.forget_audio()
        return self._take_events()

    def finish(self) -> list[Event]:
        """The recording is over: respond and commit now."""
        was_live, self._recognizers.live = self._recognizers.live, False
        events = self.control(End())
        self._recognizers.live = was_live
        return events

    def _hear(self, block: bytes) -> None:
        if floor := self._attribution.floor:
            floor.follow(self._machine.floor_s)
        for ipu in self._hearing.hear(block):
            self._machine.hear(ipu)
        utterance = self._machine.utterance
        if utterance and self._attribution.ignored_speech_since(utterance.start_s - PAUSE_S):
            utterance.ignored_speech = True

    def _listen(self, listen: Listen) -> None:
        self._expected_by_listen = self._models.expecting(listen.expect)
        was_attentive = self._machine.attentive
        preroll_s = self._machine.listen(listen)
        if self._muted:
            self._machine.interrupt("muted")
        elif not was_attentive:
            replied_s = (self._reply.end_s or self.t) + LONGEST_LAG_S if self._reply else 0.0
            self._catch_up(preroll_s, replied_s)

    def _catch_up(self, preroll_s: float, replied_s: float = 0.0) -> None:
        """Sound before `replied_s` is not taken for talk in the room."""
        preroll = self._hearing.restart(preroll_s)
        self._hearing.overhear(max(self._machine.used_until_s, replied_s))
        for block in preroll:
            self._hear(block)

    def _make_waking(self) -> "Waking":
        if not self._models.wake_words:
            raise EdgeturnError("the settings name a wake word, but the models were loaded without")
        from edgeturn.turns.waking import Waking
        from edgeturn.wake.spotter import Spotter

        spotter = Spotter(self._models.wake_words, self._history)
        return Waking(spotter, self._hearing, self._machine, self._hear_after_wake_word)

    def _hear_after_wake_word(self, preroll_s: float) -> None:
        self._expected_by_listen = None
        self._catch_up(preroll_s)

    def _start_reply(self, speaking: Speaking) -> None:
        self._expected_by_reply = self._models.expecting(speaking.expect)
        act = speaking.act or self._models.language.guess_act(speaking.text)
        stale = self._machine.is_stale(speaking.turn, speaking.revision)
        self._reply = Reply(self.t, speaking.text, act, stale)
        self._hearing.expect_echo(self._reply)

    def _begin_utterance(self, start_s: float) -> Utterance:
        self._probability = None
        reply = None if self._reply and self._reply.stale else self._reply
        sentences = (
            (self._expected_by_listen if self._machine.requested else None)
            or (self._expected_by_reply if reply and reply.prompts(start_s) else None)
            or self._models.sentences
        )
        enrolment = self._enrolment
        context = TurnContext(
            self._models,
            self._history,
            self._speakers,
            enrolment.user if enrolment and enrolment.takes(start_s) else None,
            self._patience,
            reply,
            self._machine.requested,
            self._note_pause,
        )
        prefix = self._waking.prefix_of(start_s) if self._waking else None
        return Utterance(context, Recognition(self._recognizers, sentences, prefix), start_s)

    def _note_pause(self, end_s: float, verdict: Verdict) -> None:
        self._probability = verdict.probability
        if not verdict.noise and (utterance := self._machine.utterance):
            self._attribution.note_voice(utterance.voice)
            if floor := self._attribution.floor:
                floor.note_pause(end_s, verdict.probability)
        if self._on_pause:
            self._on_pause(end_s, verdict)

    def _learn_from(self, utterance: Utterance) -> None:
        if utterance.start_s >= self._forgotten_s.pop(utterance.user, 0.0):
            self._last_speaker = Speaker(utterance.user, utterance.teach())
        enrolment = self._enrolment
        if enrolment and enrolment.takes(utterance.start_s) and utterance.user == enrolment.user:
            self._enrol_from(utterance, enrolment)

    def _enrol_from(self, utterance: Utterance, enrolment: Enrolment) -> None:
        enrolment.heard_s = self._machine.t
        if voiceprint := utterance.voiceprint():
            enrolment.turns.append(voiceprint)
        if len(enrolment.turns) >= enrolment.turns_wanted:
            try:
                self._speakers.enrol(enrolment.user, enrolment.turns)
                enrolment.end(ENROLLED)
            except (EdgeturnError, OSError) as error:
                enrolment.end(str(error))

    def _known_last_speaker(self) -> Speaker | None:
        """None once they have been forgotten, be it by another process."""
        last = self._last_speaker
        return last if last and self._speakers.is_known(last.user) else None

    def _enrolment_status(self) -> EnrolmentStatus | None:
        status = self._enrolment.status if self._enrolment else None
        is_forgotten = (
            status and status.result == ENROLLED and not self._speakers.is_known(status.id)
        )
        return None if is_forgotten else status

    def _forget(self, user: str) -> None:
        self._speakers.forget(user)
        if self._enrolment and self._enrolment.user == user:
            self._enrolment = None
        self._attribution.forget_voices()
        if self._attribution.user == user:  # or their next turn would make the profile again
            self._attribution.user = DEFAULT_USER
        if self._machine.utterance:  # whose commit must not bring the profile back
            self._forgotten_s[user] = self.t

    def _take_events(self) -> list[Event]:
        events, self._machine.events = self._machine.events, []
        return events
