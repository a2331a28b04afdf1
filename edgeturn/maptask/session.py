"""One conversation: the page's audio and messages in, and what it is to show and say out.

Its only clock is the engine's. The page's messages come between pieces of audio, which dates them.
"""

import base64
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.convert import as_samples
from edgeturn.audio.frontend import F0, INTENSITY, Frontend
from edgeturn.audio.pcm import SampleFormat, pcm_bytes
from edgeturn.config import Config
from edgeturn.controls import SetPatience, Speaking, Spoken
from edgeturn.decision.policy import Verdict
from edgeturn.errors import EdgeturnError
from edgeturn.events import Event, Respond, Restore
from edgeturn.limits import Allowance
from edgeturn.maptask.listener import Kind, Listener, Response
from edgeturn.maptask.messages import LiveView, Played, Playing, Pointer, Stop, parse_message
from edgeturn.maptask.recorder import Recorder
from edgeturn.maptask.voice import speak
from edgeturn.service.resampler import LiveResampler
from edgeturn.turns.engine import Engine
from edgeturn.turns.machine import Phase
from edgeturn.turns.models import Models
from edgeturn.users.profile import Profile

MESSAGES_PER_S = 200  # for each second of audio; the page sends about half as many at most

Ending = Literal["arrived", "stopped", "limit", "closed"]

_PCM = SampleFormat.as_in_wav(2)


@dataclass(frozen=True)
class _Offered:
    """A response that the page was asked to play."""

    response: Response
    to: Respond | None


class Session:
    """Without a `listener` it is free talk, and without a `recorder` nothing is kept."""

    def __init__(
        self,
        config: Config,
        models: Models,
        profiles: dict[str, Profile],
        rate: int,
        limit_s: float,
        listener: Listener | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self.ending: Ending | None = None
        self.recorder, self.limit_s = recorder, limit_s
        self._engine = Engine(config, models, profiles, on_pause=self._note_pause)
        self._listener = listener
        self._resampler = LiveResampler(rate) if rate != RATE else None
        self._frontend = Frontend(spectrum=False)
        self._allowance = Allowance(MESSAGES_PER_S, MESSAGES_PER_S)
        self._outbox: list[dict[str, Any]] = []
        self._offered: dict[int, _Offered] = {}
        self._playing: dict[int, _Offered] = {}
        self._number = 0  # of the latest response
        self._responded_s = 0.0
        self._ending_number: int | None = None
        self._has_thanked = False

    def take(self, payloads: list[bytes | str]) -> list[dict[str, Any]]:
        """Bytes are audio. Returns the messages for the page."""
        for payload in payloads:
            if self.ending:
                break
            if not self._allowance.take(self._engine.t):
                raise EdgeturnError(f"more than {MESSAGES_PER_S} messages for a second of audio")
            if isinstance(payload, bytes):
                self._hear(payload)
            else:
                self._obey(payload)
        messages, self._outbox = self._outbox, []
        return messages

    def finish(self) -> None:
        self.ending = self.ending or "closed"
        self._react_to(self._engine.finish())
        self._log("end", reason=self.ending)

    @property
    def _t(self) -> float:
        return round(self._engine.t, 3)

    def _hear(self, payload: bytes) -> None:
        sound = _PCM.decode(pcm_bytes(payload), 1)[:, 0]
        if self._resampler:
            sound = self._resampler.resample(sound)
        room = math.ceil(self.limit_s * RATE) - round(self._engine.t * RATE)
        samples = as_samples(sound[:room])
        if self.recorder:  # first, so that no fault of the engine's can lose it
            self.recorder.add_audio(samples)
        if self._listener and not self._number:
            self._offer(self._listener.introduction, None)
        self._react_to(self._engine.feed(samples))
        self._show(samples)
        if len(sound) >= room:
            self.ending = "limit"
        elif self._has_thanked and self._engine.status.phase in (Phase.IDLE, Phase.RESTORABLE):
            self.ending = "arrived"  # and the user is not in the middle of a turn

    def _obey(self, payload: str) -> None:
        match message := parse_message(payload):
            case Pointer(x, y) if self._listener:
                self._listener.follow(self._t, x, y)
                if self.recorder:
                    self.recorder.add_pointer(self._t, x, y)
            case Playing(number) if number in self._offered:
                self._begin_playing(number)
            case Played(number, whole) if number in self._playing:
                self._end_playing(number, whole)
            case SetPatience() if not self._listener:
                self._engine.control(message)
            case LiveView(shown):
                self._log("live_view", shown=shown)
            case Stop():
                self.ending = "stopped"
            case _:
                raise EdgeturnError(f"a message out of place: {type(message).__name__}")

    def _react_to(self, events: list[Event]) -> None:
        for event in events:
            self._publish(event.to_dict())
            if self.ending or self._has_thanked or not self._listener:
                continue
            if isinstance(event, Respond):
                turn_s = event.end - max(event.start, self._responded_s)
                self._offer(self._listener.respond(event.t, turn_s), event)
                self._responded_s = event.t
            elif isinstance(event, Restore):
                self._ending_number = None
                self._outbox.append({"type": "hush"})

    def _offer(self, response: Response, to: Respond | None) -> None:
        self._number += 1
        self._offered[self._number] = _Offered(response, to)
        self._ending_number = self._number if response.kind is Kind.ENDING else None
        audio = base64.b64encode(speak(response.text).tobytes()).decode()
        self._outbox.append(
            {"type": "say", "number": self._number, "text": response.text, "audio": audio}
        )

    def _begin_playing(self, number: int) -> None:
        self._playing[number] = offered = self._offered.pop(number)
        response, to = offered.response, offered.to
        answering = (to.turn, to.revision) if to else (None, None)
        self._engine.control(Speaking(response.text, response.act, *answering))
        details = {"kind": response.kind, "act": response.act, "text": response.text}
        self._log("response", number=number, **details, end=to.end if to else 0.0)
        if self.recorder:
            self.recorder.play(speak(response.text))

    def _end_playing(self, number: int, whole: bool) -> None:
        del self._playing[number]
        self._engine.control(Spoken())
        self._log("response_end", number=number, whole=whole)
        if self.recorder and not whole:
            self.recorder.play(np.empty(0, np.int16))
        self._has_thanked |= number == self._ending_number

    def _note_pause(self, end_s: float, verdict: Verdict) -> None:
        self._publish(
            {
                "event_type": "pause",
                "t": self._t,
                "end": round(end_s, 3),
                "text": verdict.text,
                "probability": round(verdict.probability, 3),
                "wait": round(verdict.wait_s, 3),
                "noise": verdict.noise,
            }
        )

    def _show(self, samples: Samples) -> None:
        frames, status = self._frontend.process(samples), self._engine.status
        self._outbox.append(
            {
                "type": "live",
                "t": self._t,
                "pitch_hz": frames[:, F0].round().tolist(),
                "intensity_db": frames[:, INTENSITY].round().tolist(),
                "phase": status.phase,
                "wait_s": status.wait_s,
                "progress": self._listener.progress if self._listener else 0.0,
            }
        )

    def _publish(self, event: dict[str, Any]) -> None:
        self._outbox.append({"type": "event", **event})
        if self.recorder:
            self.recorder.add_event(event)

    def _log(self, event_type: str, **details: object) -> None:
        if self.recorder:
            self.recorder.add_event({"event_type": event_type, "t": self._t, **details})
