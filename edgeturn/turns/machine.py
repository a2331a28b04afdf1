"""The turn machine: every event is decided here.

Theory of operation. At any moment there may be

- an *open* utterance, which has not been answered. While the user pauses it has a deadline, and
  silence up to the deadline gives `respond`;
- an *answer*: the last `respond`, until its window closes and it is committed;
- a *request*: a `listen` that is waiting for its turn.

When there are both an answer and an open utterance, the user has gone on after a `respond`, and it
is not yet known whether that was the same turn. This is settled at once if the interval leaves no
doubt, and otherwise at the next pause: by `restore`, by `commit` and a new turn, or by `cancel`.

The machine holds no audio and runs no model. What it needs to know, it asks the utterances.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, Self, TypeVar

from edgeturn.audio.segmenter import Activity
from edgeturn.config import TurnSettings
from edgeturn.controls import Listen
from edgeturn.decision.policy import SHORTEST_WAIT_S, Verdict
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
)

Phase = Literal["idle", "listening", "speaking", "paused", "restorable"]

NOTICEABLE_WAIT_S = 0.5  # shorter waits pass without a `hold`
# How long a sound that may become speech can put off a `respond`, and a `commit` or timeout.
RESPOND_GRACE_S = 0.2
WINDOW_GRACE_S = 1.0


class Heard(Protocol):
    """What the machine asks of an utterance."""

    user: str
    start_s: float
    end_s: float
    ignored_speech: bool

    def grow(self, start_s: float, end_s: float) -> None:
        """Take in the IPU that began at `start_s`, as far as it has come."""

    def judge(self) -> Verdict: ...

    def transcribe(self) -> str: ...

    def is_continued_by(self, later: Self, whole: bool) -> bool:
        """Whether both are one turn. Unless `later` is a `whole` IPU, only if that is sure."""

    def join(self, later: Self) -> None: ...


Utterance = TypeVar("Utterance", bound=Heard)


@dataclass
class _Pause:
    verdict: Verdict
    deadline_s: float
    announced: bool = False


@dataclass
class _Answer(Generic[Utterance]):
    utterance: Utterance
    text: str
    commit_s: float


@dataclass
class _Request:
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
        self._used_until_s = 0.0  # speech before this belongs to a turn that was cut short
        self._deaf_until_pause = False

    @property
    def phase(self) -> Phase:
        if self._open:
            return "paused" if self._pause else "speaking"
        return "restorable" if self._answer else "listening" if self._request else "idle"

    @property
    def attentive(self) -> bool:
        return self._settings.mode == "always" or self.phase != "idle"

    @property
    def utterance(self) -> Utterance | None:
        """The latest one that has not been committed."""
        return self._open or (self._answer.utterance if self._answer else None)

    @property
    def wait_s(self) -> float | None:
        return max(self._pause.deadline_s - self.t, 0.0) if self._pause else None

    def is_stale(self, turn: int | None, revision: int | None) -> bool:
        """Whether a reply to that `respond` comes after the user has gone on."""
        superseded = turn == self._turn and revision is not None and revision < self._revision
        return superseded or self._open is not None

    def hear(self, activity: Activity) -> None:
        if not activity.speaking:
            self._deaf_until_pause = False
            if self._open and not self._pause:
                self._open.grow(max(activity.start_s, self._open.start_s), activity.end_s)
                self._judge_pause()
        elif self.attentive and not self._deaf_until_pause:
            start_s = max(activity.start_s, self._used_until_s)
            if activity.end_s > start_s:
                self._follow_speech(start_s, activity.end_s)

    def tick(self, stirring: bool) -> None:
        """Act on whatever has fallen due."""
        grace_s = WINDOW_GRACE_S * stirring
        if self._open:
            if self.t - self._open.start_s >= self._settings.max_turn_s:
                self._close_now("limit")
            elif self._pause:
                self._wait_out(self._open, self._pause, stirring)
        elif self._answer:
            if self.t >= self._answer.commit_s + grace_s:
                self._commit()
        elif self._request and self.t >= self._request.timeout_s + grace_s:
            self._request = None
            self._cancel("timeout")

    def listen(self, listen: Listen) -> None:
        """Open one turn. An utterance that is already open becomes that turn."""
        if self._answer:
            self._commit()
            if self._open:
                self._emit(Speech)
        settings = self._settings
        default_s = settings.max_turn_s if listen.until_end else settings.listen_timeout_s
        self._request = _Request(self.t + (listen.timeout or default_s), listen.until_end)
        self._deaf_until_pause = False

    def end(self) -> None:
        self._deaf_until_pause = self.phase == "speaking"
        self._close_now("end")
        self._drop_request("end")

    def abort(self) -> None:
        """Discard the turn. One that was answered must still commit, so it does with no text."""
        self._deaf_until_pause = self.phase == "speaking"
        if answer := self._answer:
            self._emit(Restore, interval=round(self.t - answer.utterance.end_s, 3))
            self._open, self._answer = answer.utterance, None
        if self._open and self._revision:
            self._respond(self._open, Verdict(), "", "aborted")
            self._commit()
        elif self._open:
            self._request = None
            self._cancel("aborted")
        self._drop_request("aborted")
        self._used_until_s = self.t

    def interrupt(self, reason: Interruption) -> None:
        """No more audio is coming. Only a turn that was answered before is seen through."""
        if self._open and self._revision and not self._answer:
            self._respond(self._open, self._verdict(self._open), self._open.transcribe(), reason)
        elif self._open:
            self._request = None
            self._cancel(reason)
        if self._answer:
            self._commit()
        self._drop_request(reason)
        self._used_until_s = self.t

    def _follow_speech(self, start_s: float, end_s: float) -> None:
        self._pause = None
        if self._open:
            self._open.grow(start_s, end_s)
            return
        self._open = self._begin(start_s)
        self._open.grow(start_s, end_s)
        self._emit(Speech)
        if self._answer and self._answer.utterance.is_continued_by(self._open, whole=False):
            self._restore(self._answer, self._open)

    def _judge_pause(self) -> None:
        if self._answer and self._open:
            self._settle_resumption(self._answer, self._open)
        if self._open:
            verdict = self._open.judge()
            self._pause = _Pause(verdict, self._open.end_s + verdict.wait_s)

    def _settle_resumption(self, answer: _Answer[Utterance], later: Utterance) -> None:
        if later.judge().noise:
            self._cancel("noise")
        elif answer.utterance.is_continued_by(later, whole=True):
            self._restore(answer, later)
        elif self._settings.mode == "on_request":
            self._cancel("unrequested")
            self._commit()
        else:
            self._commit()
            self._emit(Speech)

    def _wait_out(self, utterance: Utterance, pause: _Pause, stirring: bool) -> None:
        held_open = self._request is not None and self._request.until_end
        limit_s = utterance.start_s + self._settings.max_turn_s
        deadline_s = limit_s if held_open else min(pause.deadline_s, limit_s)
        verdict = pause.verdict
        if self.t >= deadline_s + RESPOND_GRACE_S * stirring - 1e-6:
            self._conclude(utterance, "complete" if verdict.probability >= 0.5 else "timeout")
        elif not (pause.announced or stirring) and self.t >= utterance.end_s + SHORTEST_WAIT_S:
            pause.announced = True
            if deadline_s - utterance.end_s >= NOTICEABLE_WAIT_S and not verdict.noise:
                wait, probability = round(deadline_s - self.t, 3), round(verdict.probability, 3)
                self._emit(Hold, text=verdict.text, wait=wait, probability=probability)

    def _close_now(self, reason: Literal["end", "limit"]) -> None:
        if self._answer and self._open:
            self._settle_resumption(self._answer, self._open)
        if self._open:
            self._conclude(self._open, reason)
        if self._answer:
            self._commit()
        self._used_until_s = self.t

    def _conclude(self, utterance: Utterance, reason: RespondReason) -> None:
        verdict = self._verdict(utterance)
        if verdict.noise and not self._revision:
            if reason == "end":
                self._request = None
            self._cancel("noise")
            return
        self._respond(utterance, verdict, utterance.transcribe(), reason)
        if not self._settings.restore:
            self._commit()

    def _verdict(self, utterance: Utterance) -> Verdict:
        return self._pause.verdict if self._pause else utterance.judge()

    def _respond(
        self, utterance: Utterance, verdict: Verdict, text: str, reason: RespondReason
    ) -> None:
        self._revision += 1
        self._open = self._pause = self._request = None
        self._answer = _Answer(utterance, text, self.t + verdict.window_s)
        probability = round(verdict.probability, 3)
        self._emit(Respond, **self._summary(self._answer), probability=probability, reason=reason)

    def _restore(self, answer: _Answer[Utterance], later: Utterance) -> None:
        self._emit(Restore, interval=round(later.start_s - answer.utterance.end_s, 3))
        answer.utterance.join(later)
        self._open, self._answer = answer.utterance, None

    def _commit(self) -> None:
        assert self._answer
        answer, self._answer = self._answer, None
        self._emit(Commit, **self._summary(answer), ignored_speech=answer.utterance.ignored_speech)
        self._turn, self._revision = self._turn + 1, 0
        self._on_commit(answer.utterance)

    def _cancel(self, reason: CancelReason) -> None:
        self._emit(Cancel, reason=reason)
        self._open = self._pause = None
        if not self._answer:
            self._turn += 1

    def _drop_request(self, reason: CancelReason) -> None:
        if self._request:
            self._request = None
            self._cancel(reason)

    def _summary(self, answer: _Answer[Utterance]) -> dict[str, object]:
        utterance = answer.utterance
        return {
            "text": answer.text,
            "start": round(utterance.start_s, 3),
            "end": round(utterance.end_s, 3),
            "revision": self._revision,
            "user": utterance.user,
        }

    def _emit(self, kind: Callable[..., Event], **details: object) -> None:
        self.events.append(kind(turn=self._turn, t=round(self.t, 3), **details))
