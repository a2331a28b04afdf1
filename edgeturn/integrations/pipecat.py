"""A turn analyzer for Pipecat, to stand where Smart Turn does.

Pipecat appends audio on its event loop, so the engine runs on a thread, and a turn is complete at
the first frame after the engine's `respond`.
"""

import asyncio
from collections import deque
from collections.abc import MutableMapping
from concurrent.futures import Future, ThreadPoolExecutor

from pipecat.audio.turn.base_turn_analyzer import BaseTurnAnalyzer, BaseTurnParams, EndOfTurnState
from pipecat.metrics.metrics import MetricsData, TurnMetricsData

from edgeturn.audio.convert import Converter
from edgeturn.audio.pcm import SampleFormat
from edgeturn.config import Config
from edgeturn.controls import Abort
from edgeturn.events import Event, Respond, Restore
from edgeturn.turns.engine import Engine
from edgeturn.turns.machine import Phase
from edgeturn.turns.models import Models
from edgeturn.users.profile import DEFAULT_USER, Profile

NO_TURN_S = 0.6  # after a sound that only Pipecat took for speech, its turn ends in this long
MOST_WAITING_FRAMES = 10  # audio that comes faster than the engine hears it is made to wait

_PCM = SampleFormat.as_in_wav(2)

_Heard = tuple[list[Event], Phase]


class EdgeturnAnalyzer(BaseTurnAnalyzer):
    """The arguments are those of `Engine`."""

    def __init__(
        self,
        config: Config | None = None,
        models: Models | None = None,
        profiles: MutableMapping[str, Profile] | None = None,
        user: str = DEFAULT_USER,
        *,
        sample_rate: int | None = None,
    ) -> None:
        super().__init__(sample_rate=sample_rate)
        self._engine = Engine(config, models, profiles, user, live=True)
        self._thread = ThreadPoolExecutor(1, "edgeturn")
        self._waiting: deque[Future[_Heard]] = deque()
        self._is_unanswered = False  # the engine has speech that it has not responded to
        self._respond: Respond | None = None
        self._silence_s: float | None = None  # by Pipecat's VAD; None outside a turn
        self._metrics: TurnMetricsData | None = None

    @property
    def speech_triggered(self) -> bool:
        return self._silence_s is not None

    @property
    def params(self) -> BaseTurnParams:
        return BaseTurnParams()

    def set_sample_rate(self, sample_rate: int) -> None:
        super().set_sample_rate(sample_rate)
        self._converter = Converter(self.sample_rate)

    def append_audio(self, buffer: bytes, is_speech: bool) -> EndOfTurnState:
        self._waiting.append(self._thread.submit(self._hear, buffer))
        if is_speech:
            self._silence_s = 0.0
        elif self._silence_s is not None:
            self._silence_s += len(buffer) / _PCM.width / self.sample_rate
        return self._state()

    async def analyze_end_of_turn(self) -> tuple[EndOfTurnState, MetricsData | None]:
        """Pipecat asks at each pause, and once more after `append_audio` has ended a turn."""
        metrics, self._metrics = self._metrics, None
        return EndOfTurnState.COMPLETE if metrics else EndOfTurnState.INCOMPLETE, metrics

    def clear(self) -> None:
        """A turn that we ended stays restorable, so that the engine learns from a cut-off."""
        if self.speech_triggered:
            self._waiting.append(self._thread.submit(self._abort))
        self._respond = self._silence_s = None

    async def cleanup(self) -> None:
        """Pipecat may go on using it afterwards."""
        await asyncio.to_thread(self._take_results, most_waiting=0)

    def _hear(self, buffer: bytes) -> _Heard:
        events = self._engine.feed(self._converter.convert(_PCM.decode(buffer, channels=1)))
        return events, self._engine.status.phase

    def _abort(self) -> _Heard:
        self._engine.control(Abort())
        return [], self._engine.status.phase

    def _take_results(self, most_waiting: int) -> None:
        waiting = self._waiting
        while len(waiting) > most_waiting or (waiting and waiting[0].done()):
            events, phase = waiting.popleft().result()
            self._is_unanswered = phase in (Phase.USER_SPEAKING, Phase.PAUSED)
            for event in events:
                if isinstance(event, Respond | Restore):
                    self._respond = event if isinstance(event, Respond) else None

    def _state(self) -> EndOfTurnState:
        self._take_results(MOST_WAITING_FRAMES)
        respond, silence_s = self._respond, self._silence_s
        if silence_s is None:
            self._respond = None  # to speech that Pipecat never heard
        if not silence_s or self._is_unanswered or not (respond or silence_s >= NO_TURN_S):
            return EndOfTurnState.INCOMPLETE
        self._respond = self._silence_s = None
        self._metrics = TurnMetricsData(
            processor=type(self).__name__,
            is_complete=True,
            probability=respond.probability if respond else 0.0,
            e2e_processing_time_ms=1000 * silence_s,
        )
        return EndOfTurnState.COMPLETE
