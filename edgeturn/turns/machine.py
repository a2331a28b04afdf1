"""The turn machine: every event is decided here.

Theory of operation. At any moment there may be

- an *open* utterance, which has not been answered. While the user pauses it has a deadline, and
  silence up to the deadline makes it the answer;
- an *answer*. Its `respond` goes out as soon as its text is there, which is at once unless a
  transcriber is asked. It is committed when its window closes;
- a *request*: a `listen` or a wake word that is waiting for its turn.

When there are both an answer and an open utterance, the user has gone on after a `respond`, and it
is not yet known whether that was the same turn. This is settled at once if the interval leaves no
doubt, and otherwise at the next pause: by `restore`, by `cancel`, or by making the answer *final*.
A final answer only waits for its `commit`, and the next turn waits behind it.

Speech may prove to be another voice's after it was heard. A *handover* then takes it out of the
open utterance, which is judged again as if that speech had been silence.

The machine holds no audio and runs no model. What it needs to know, it asks the utterances.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, Literal, Protocol, Self, TypeVar

from edgeturn.audio import Samples
from edgeturn.config import TurnSettings
from edgeturn.controls import Listen
from edgeturn.decision.policy import SHORTEST_WAIT_S, SHORTEST_WINDOW_S, Verdict
from edgeturn.events import (
    Cancel,
    CancelReason,
    Commit,
    Event,
    Hold,
    Interruption,
    Respond,
    RespondReason,
    Restore,
    Speech,
    Wake,
)
from edgeturn.hearing.floor import Change, Handover
from edgeturn.hearing.segmenter import PAUSE_S, Ipu, Span
from edgeturn.languages import Phrase
from edgeturn.recognizers.base import Transcript

NOTICEABLE_WAIT_S = 0.5  # shorter waits pass without a `hold`
# How long a sound that may become speech can put off a `respond`, and a `commit` or timeout.
RESPOND_GRACE_S = 0.2
WINDOW_GRACE_S = 1.0
LONGEST_WAKE_WORD_S = 1.3
AFTER_WAKE_WORD_S = 3.0  # how long a request is awaited after what may have been one

_EDGE_S = 0.15  # a wake word may be detected just before it ends
_AFTER_NOISE_S = 0.3  # sooner, it may have been a soft first syllable
_UNFINISHED = 0.15  # a less likely ending is the start of a request, and no wake word
_SURELY_FINISHED = 0.9  # after less, a wake word means that the user starts over


class Phase(StrEnum):
    IDLE = "idle"
    LISTENING = "listening"  # for the turn that a `listen` asked for
    USER_SPEAKING = "speaking"
    PAUSED = "paused"
    RESTORABLE = "restorable"


class AnyUtterance(Protocol):
    """What the machine asks of an utterance."""

    user: str
    start_s: float
    end_s: float
    ignored_speech: bool
    other_voice_log_odds: float  # that its speaker is not that of the answer before it

    @property
    def audio(self) -> Samples: ...

    def grow(self, ipu: Ipu, start_s: float) -> None:
        """Take in the IPU from `start_s`, as far as it has come."""

    def keep(self, start_s: float, end_s: float) -> None:
        """Drop what lies outside these times, which leave some of its speech."""

    def judge(self) -> Verdict: ...

    def says(self, phrase: Phrase) -> bool: ...

    def request_text(self, t: float) -> None:
        """Its text may soon be wanted."""

    def awaits_text(self, t: float) -> bool:
        """Whether a better text than `transcribe` would give now is on its way."""

    def transcribe(self) -> Transcript: ...

    def is_continued_by(self, later: Self, whole: bool) -> bool:
        """Whether both are one turn. Unless `later` is a `whole` IPU, only if that is sure."""

    def join(self, later: Self) -> None: ...


Utterance = TypeVar("Utterance", bound=AnyUtterance)


@dataclass
class _Pause:
    verdict: Verdict
    deadline_s: float
    announced: bool = False
    drop_after_s: float = math.inf  # later speech is no part of this noise or wake word


@dataclass
class _Answer(Generic[Utterance]):
    utterance: Utterance
    verdict: Verdict
    reason: RespondReason
    window_s: float  # from `respond` to `commit`
    final: bool = False
    transcript: Transcript | None = None  # None until its `respond` is out
    responded_s: float = math.inf


@dataclass
class _Request:
    preroll: Span
    timeout_s: float
    until_end: bool


class TurnMachine(Generic[Utterance]):
    """Set `t`, call the methods, and take what they leave in `events`."""

    def __init__(
        self,
        settings: TurnSettings,
        begin: Callable[[float], Utterance],
        on_commit: Callable[[Utterance], None],
    ) -> None:
        self.t = 0.0
        self.events: list[Event] = []
        self._settings, self._begin, self._on_commit = settings, begin, on_commit
        self._turn, self._revision = 1, 0
        self._open: Utterance | None = None
        self._pause: _Pause | None = None
        self._answer: _Answer[Utterance] | None = None
        self._request: _Request | None = None
        self._used_until_s = 0.0  # speech before this belongs to a turn that is closed
        self._committed_until_s = 0.0
        self._deaf_until_pause = False

    @property
    def phase(self) -> Phase:
        if self._open:
            return Phase.PAUSED if self._pause else Phase.USER_SPEAKING
        if self._answer:
            return Phase.RESTORABLE if self._answer.transcript else Phase.PAUSED
        return Phase.LISTENING if self._request else Phase.IDLE

    @property
    def attentive(self) -> bool:
        if self._settings.mode == "always" or self._open or self._request:
            return True
        return self._answer is not None and not self._answer.final

    @property
    def requested(self) -> bool:
        return self._request is not None

    @property
    def utterance(self) -> Utterance | None:
        """The latest one that has not been committed."""
        return self._open or (self._answer.utterance if self._answer else None)

    @property
    def floor_s(self) -> float | None:
        """The start of the turn that speech would now join."""
        if self._answer and not self._answer.final:
            return self._answer.utterance.start_s
        return self._open.start_s if self._open else None

    @property
    def used_until_s(self) -> float:
        """Earlier audio belongs to turns that are closed."""
        return max(self._committed_until_s, self._used_until_s)

    @property
    def wait_s(self) -> float | None:
        return max(self._pause.deadline_s - self.t, 0.0) if self._pause else None

    @property
    def _is_held_open(self) -> bool:
        return self._request is not None and self._request.until_end

    def is_stale(self, turn: int | None, revision: int | None) -> bool:
        """Whether a reply to that `respond` comes after the user has gone on."""
        superseded = turn == self._turn and revision is not None and revision < self._revision
        return superseded or self._open is not None

    def hear(self, ipu: Ipu) -> None:
        if not ipu.in_progress:
            self._deaf_until_pause = False
            if self._open and not self._pause:
                self._open.grow(ipu, max(ipu.start_s, self._open.start_s))
                self._judge_pause()
        elif self.attentive and not self._deaf_until_pause:
            start_s = max(ipu.start_s, self._used_until_s)
            if ipu.end_s > start_s:
                self._follow_speech(ipu, start_s)

    def hand_over(self, handover: Handover) -> None:
        """It comes before `hear` tells of the IPU in which it was found."""
        if not (utterance := self._open):
            return
        if handover.change is Change.TALK_AFTER:
            self._drop_talk_after(utterance, handover.at_s)
        elif handover.change is Change.SECOND_SPEAKER:
            self._change_speaker(utterance, handover.at_s, handover.log_odds)
        elif handover.at_s < utterance.end_s:
            self._drop_talk_before(utterance, handover)

    def tick(self, onset_pending: bool) -> None:
        """Act on whatever has fallen due."""
        grace_s = WINDOW_GRACE_S * onset_pending
        if self._answer:
            self._advance(self._answer, grace_s)
        if self._answer and self._answer.final:
            return
        if self._open:
            if self.t - self._open.start_s >= self._settings.max_turn_s:
                self._close_now("limit")
            elif self._pause:
                self._wait_out(self._open, self._pause, onset_pending)
        elif self._request and self.t >= self._request.timeout_s + grace_s:
            self._drop_request("timeout")

    def listen(self, listen: Listen) -> float:
        """Open one turn. An utterance that is already open becomes that turn.

        Returns as much of the preroll as no earlier turn has had.
        """
        if self._answer:
            self._commit(self._answer)
        unused_s = self.t - self.used_until_s
        preroll_s = min(listen.preroll, max(unused_s, 0.0))
        settings = self._settings
        default_s = settings.max_turn_s if listen.until_end else settings.listen_timeout_s
        timeout_s = self.t + (listen.timeout or default_s)
        self._request = _Request((self.t - preroll_s, self.t), timeout_s, listen.until_end)
        self._deaf_until_pause = False
        if self._pause:
            self._judge_pause()
        return preroll_s

    def wake(self, word: str, ipu_start_s: float) -> None:
        """The wake word opens a turn. What was said before its IPU stands only if it is whole."""
        until_end = self._is_held_open
        if self._answer and self._answer.final:
            self._commit(self._answer)
        if self._open and not self._answer:
            self._answer_what_came_before(self._open, ipu_start_s)
        if self._open:
            self._cancel("noise")
        self.listen(Listen(until_end=until_end))
        self._emit(Wake, word=word)

    def end(self) -> None:
        self._deaf_until_pause = self.phase is Phase.USER_SPEAKING
        self._close_now("end")
        self._drop_request("end")

    def abort(self) -> None:
        """Discard the turn. One that was answered must still commit, so it does with no text."""
        self._deaf_until_pause = self.phase is Phase.USER_SPEAKING
        if self._answer and self._answer.final and self._open:
            self._commit(self._answer)
        if answer := self._answer:
            if answer.transcript:
                self._emit(Restore, interval=round(self.t - answer.utterance.end_s, 3))
            self._open, self._answer = answer.utterance, None
        if self._open and self._revision:
            answer = self._make_answer(self._open, Verdict(), "aborted")
            self._respond(answer, Transcript())
            self._commit(answer)
        elif self._open:
            self._request = None
            self._cancel("aborted")
        self._drop_request("aborted")
        self._used_until_s = self.t

    def interrupt(self, reason: Interruption) -> None:
        """No more audio is coming. Only a turn that was answered before is seen through."""
        if self._answer and self._answer.final:
            self._commit(self._answer)
        if self._open and self._revision and not self._answer:
            self._make_answer(self._open, self._verdict(self._open), reason)
        elif self._open:
            self._request = None
            self._cancel(reason)
        if self._answer:
            self._commit(self._answer)
        self._drop_request(reason)
        self._used_until_s = self.t

    def _follow_speech(self, ipu: Ipu, start_s: float) -> None:
        if self._open and self._pause and start_s > self._pause.drop_after_s:
            self._dismiss(self._pause.verdict)
        self._pause = None
        if not self._open and self._answer and not self._answer.transcript:
            self._stop_waiting_for_text(self._answer, start_s)
        if self._open:
            self._open.grow(ipu, start_s)
            return
        self._open, answer = self._begin(start_s), self._answer
        self._open.grow(ipu, start_s)
        if not answer or answer.transcript:  # else the answer's own `speech` still stands
            self._emit(Speech)
        if answer and not answer.final and answer.utterance.is_continued_by(self._open, False):
            self._restore(answer, self._open)

    def _answer_what_came_before(self, utterance: Utterance, at_s: float) -> None:
        """If that was whole, or has been answered before and so must commit."""
        if has_more := utterance.start_s < at_s - _EDGE_S:
            utterance.keep(utterance.start_s, min(at_s, utterance.end_s))
            self._pause = None
        if self._revision or (has_more and utterance.judge().probability > _SURELY_FINISHED):
            self._conclude(utterance, _reason(self._verdict(utterance)))

    def _drop_talk_after(self, utterance: Utterance, at_s: float) -> None:
        if at_s > utterance.start_s:
            utterance.keep(utterance.start_s, at_s)
            self._judge_pause()
        elif self._revision and not self._answer:  # what was answered must still commit
            self._judge_pause()
        else:
            self._cancel("other_voice")

    def _drop_talk_before(self, utterance: Utterance, handover: Handover) -> None:
        if (answer := self._answer) and not answer.final:
            holds_the_user = handover.at_s < answer.utterance.end_s - _EDGE_S
            if holds_the_user or handover.change is Change.UNASKED_TALK_BEFORE:
                self._restore(answer, utterance)
                utterance = answer.utterance
            else:
                self._leave_to_next_turn(answer)
        if self._open:
            utterance.keep(handover.at_s, utterance.end_s)
            self._used_until_s = max(self._used_until_s, handover.at_s)

    def _change_speaker(self, utterance: Utterance, at_s: float, log_odds: float) -> None:
        """The first speaker's turn is over. The second's is the next, if one is listened for."""
        answer, is_inside = self._answer, utterance.start_s < at_s < utterance.end_s
        if answer and not answer.final and not is_inside:
            utterance.other_voice_log_odds = log_odds  # it is settled at its pause
        elif is_inside and log_odds > 0 and not (answer or self._is_held_open):
            end_s = utterance.end_s
            utterance.keep(utterance.start_s, at_s)
            self._pause, self._used_until_s = None, max(self._used_until_s, at_s)
            self._conclude(utterance, _reason(utterance.judge()))
            if self._answer:
                self._make_final(self._answer, SHORTEST_WINDOW_S)
            if self.attentive:
                self._follow_speech(Ipu(True, at_s, end_s), at_s)

    def _leave_to_next_turn(self, answer: _Answer[Utterance]) -> None:
        """The open utterance is no part of the answer."""
        if self._settings.mode == "on_request":
            self._cancel("unrequested")
        self._make_final(answer, SHORTEST_WINDOW_S)

    def _stop_waiting_for_text(self, answer: _Answer[Utterance], start_s: float) -> None:
        """New speech never waits. Soon after the turn, or with no text to go by, it is the same."""
        is_soon = start_s - answer.utterance.end_s < SHORTEST_WINDOW_S
        if not answer.final and (is_soon or not answer.verdict.text):
            self._open, self._answer = answer.utterance, None
        elif answer.reason != "limit":  # at the limit, speech has not stopped
            self._respond(answer, answer.utterance.transcribe())
            self._advance(answer)

    def _judge_pause(self) -> None:
        self._settle_resumption()
        if self._open:
            self._open.request_text(self.t)  # first, so that the transcriber works while we do
            verdict = self._open.judge()
            self._pause = _Pause(verdict, self._open.end_s + verdict.wait_s)
            if verdict.noise and not self._revision:
                self._pause.drop_after_s = self._open.end_s + _AFTER_NOISE_S
            elif self._request and not self._revision:
                self._allow_for_wake_word(self._open, self._pause, self._request)

    def _allow_for_wake_word(self, utterance: Utterance, pause: _Pause, request: _Request) -> None:
        """A word or two that were over when `listen` came are most likely what brought it."""
        from_s, listen_s = request.preroll
        was_over = from_s < listen_s and utterance.end_s < listen_s + _EDGE_S
        is_short = utterance.end_s - utterance.start_s < LONGEST_WAKE_WORD_S
        if not (was_over and is_short) or utterance.says("brief_request"):
            return
        if utterance.says("wake_word") or abs(utterance.start_s - from_s) < _EDGE_S / 2:
            self._cancel("noise")
        else:
            awaited_s = min(request.timeout_s, listen_s + AFTER_WAKE_WORD_S)
            pause.deadline_s = max(pause.deadline_s, awaited_s)
            if pause.verdict.probability > _UNFINISHED:
                pause.drop_after_s = utterance.end_s + SHORTEST_WINDOW_S

    def _settle_resumption(self) -> None:
        answer, later = self._answer, self._open
        if not (answer and later) or answer.final:
            return
        if (verdict := later.judge()).noise:
            self._dismiss(verdict)
        elif answer.utterance.is_continued_by(later, whole=True):
            self._restore(answer, later)
        else:
            self._leave_to_next_turn(answer)

    def _wait_out(self, utterance: Utterance, pause: _Pause, onset_pending: bool) -> None:
        limit_s = utterance.start_s + self._settings.max_turn_s
        deadline_s = limit_s if self._is_held_open else min(pause.deadline_s, limit_s)
        verdict = pause.verdict
        if self.t >= deadline_s + RESPOND_GRACE_S * onset_pending - 1e-6:
            self._conclude(utterance, _reason(verdict))
        elif not (pause.announced or onset_pending) and self.t >= utterance.end_s + SHORTEST_WAIT_S:
            pause.announced = True
            if deadline_s - utterance.end_s >= NOTICEABLE_WAIT_S and not verdict.noise:
                wait, probability = round(deadline_s - self.t, 3), round(verdict.probability, 3)
                self._emit(Hold, text=verdict.text, wait=wait, probability=probability)

    def _close_now(self, reason: Literal["end", "limit"]) -> None:
        self._settle_resumption()
        if self._answer and self._open:
            if reason == "limit":  # it comes again, once the last turn is committed
                return
            self._commit(self._answer)
        if self._open:
            self._conclude(self._open, reason)
        if self._answer:
            self._make_final(self._answer, SHORTEST_WINDOW_S if reason == "limit" else 0.0)
        self._used_until_s = self.t

    def _conclude(self, utterance: Utterance, reason: RespondReason) -> None:
        verdict = self._verdict(utterance)
        if verdict.noise and not self._revision:
            if reason == "end":
                self._request = None
            self._dismiss(verdict)
        elif self._settings.restore:
            self._advance(self._make_answer(utterance, verdict, reason))
        else:
            self._make_final(self._make_answer(utterance, verdict, reason), 0.0)

    def _verdict(self, utterance: Utterance) -> Verdict:
        return self._pause.verdict if self._pause else utterance.judge()

    def _make_answer(
        self, utterance: Utterance, verdict: Verdict, reason: RespondReason
    ) -> _Answer[Utterance]:
        self._open = self._pause = self._request = None
        self._answer = _Answer(utterance, verdict, reason, verdict.window_s)
        return self._answer

    def _make_final(self, answer: _Answer[Utterance], window_s: float) -> None:
        answer.final, answer.window_s = True, min(answer.window_s, window_s)
        self._advance(answer)

    def _advance(self, answer: _Answer[Utterance], grace_s: float = 0.0) -> None:
        """Respond if its text is there, and commit if its window has closed."""
        if not (answer.transcript or answer.utterance.awaits_text(self.t)):
            self._respond(answer, answer.utterance.transcribe())
        commit_s = answer.responded_s + answer.window_s
        if self.t >= (commit_s if answer.final else math.inf if self._open else commit_s + grace_s):
            self._commit(answer)

    def _respond(self, answer: _Answer[Utterance], transcript: Transcript) -> None:
        self._revision += 1
        answer.transcript, answer.responded_s = transcript, self.t
        probability = round(answer.verdict.probability, 3)
        self._emit(Respond, **self._summary(answer), probability=probability, reason=answer.reason)
        if self._open:
            self._emit(Speech)

    def _restore(self, answer: _Answer[Utterance], later: Utterance) -> None:
        self._emit(Restore, interval=round(later.start_s - answer.utterance.end_s, 3))
        answer.utterance.join(later)
        self._open, self._answer = answer.utterance, None

    def _commit(self, answer: _Answer[Utterance]) -> None:
        if not answer.transcript:
            self._respond(answer, answer.utterance.transcribe())
        self._answer = None
        self._emit(Commit, **self._summary(answer), ignored_speech=answer.utterance.ignored_speech)
        self._turn, self._revision = self._turn + 1, 0
        self._committed_until_s = answer.utterance.end_s + PAUSE_S
        self._on_commit(answer.utterance)
        if self._open:
            self._emit(Speech)

    def _cancel(self, reason: CancelReason) -> None:
        self._emit(Cancel, reason=reason)
        self._open = self._pause = None
        if not self._answer:
            self._turn += 1

    def _dismiss(self, verdict: Verdict) -> None:
        self._cancel("backchannel" if verdict.backchannel else "noise")

    def _drop_request(self, reason: CancelReason) -> None:
        if self._request:
            self._request = None
            self._cancel(reason)

    def _summary(self, answer: _Answer[Utterance]) -> dict[str, object]:
        utterance, transcript = answer.utterance, answer.transcript or Transcript()
        confidence = transcript.confidence
        return {
            "text": transcript.text,
            "start": round(utterance.start_s, 3),
            "end": round(utterance.end_s, 3),
            "revision": self._revision,
            "user": utterance.user,
            "confidence": None if confidence is None else round(confidence, 3),
            "match": transcript.match,
            "audio": utterance.audio,
        }

    def _emit(self, kind: Callable[..., Event], **details: object) -> None:
        self.events.append(kind(turn=self._turn, t=round(self.t, 3), **details))


def _reason(verdict: Verdict) -> RespondReason:
    return "complete" if verdict.probability >= 0.5 else "timeout"
