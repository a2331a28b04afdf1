"""The capture thread: it keeps a microphone open, whatever happens to it, and fills the ring."""

import threading
from collections.abc import Callable
from contextlib import closing

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.channels import tracks
from edgeturn.audio.ring import Ring
from edgeturn.config import MicrophoneSettings, ReferenceSettings
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.service.microphone import Microphone, is_hushed
from edgeturn.service.reference import Played, ReferenceDevice

RING_S = 30  # the longest stall of the engine that loses nothing
RETRY_S = 1.0
ZEROS_S = 10  # shorter runs are normal behind a noise gate
REOPEN_ZEROS_S = 60
HUSH_READS = 15  # with no sound in so many, a room is hushed
BATCH_READS = 4  # and then the engine is woken once for so many
OPENING = "opening"  # the `problem` until the first try has ended
ONLY_ZEROS = "only zeros; it may be switched off, or the channel may be wrong"

log = throttled_logger(__name__)


class Capture(threading.Thread):
    """`on_audio` follows each write to the ring, and `on_loss` each failure of the device.

    Both are called on this thread, and must not block. Waking the engine costs more than its
    hearing a hushed room does, so `on_audio` skips some writes there while `engine_idle` is set.
    """

    def __init__(
        self,
        settings: MicrophoneSettings,
        on_audio: Callable[[], None],
        on_loss: Callable[[], None],
        reference: ReferenceSettings | None = None,
        played: Played | None = None,
    ) -> None:
        super().__init__(name="capture", daemon=True)
        self._reference = reference = reference or ReferenceSettings()
        self._reference_device = ReferenceDevice(reference) if reference.device else played
        self.has_reference = reference.is_set or played is not None
        self.ring = Ring(RING_S * RATE, channels=1 + self.has_reference)
        self.problem: str | None = OPENING
        self.overruns = 0
        self.engine_idle = False
        self._settings, self._on_audio, self._on_loss = settings, on_audio, on_loss
        self._overrun_s = 0.0
        self._muted = self._stopping = False
        self._orders = threading.Event()

    @property
    def lost_s(self) -> float:
        """Audio lost to overruns and to a full ring."""
        return self._overrun_s + self.ring.dropped / RATE

    @property
    def reference_problem(self) -> str | None:
        return self._reference_device.problem if self._reference_device else None

    def take(self, count: int) -> tuple[Samples, Samples | None]:
        """The oldest samples of the microphone, and of the reference if there is one."""
        samples = np.frombuffer(self.ring.read(count), np.int16)
        return tracks(samples.reshape(-1, 2) if self.has_reference else samples)

    def set_muted(self, muted: bool) -> None:
        self._muted = muted
        self._orders.set()

    def stop(self) -> None:
        self._stopping = True
        self._orders.set()
        self.join(timeout=1)

    def run(self) -> None:
        device, channel = self._settings.device, self._settings.channel
        own_reference = self._reference.own_channel
        while not self._stopping:
            if self._muted:
                self._await_orders(None)
                continue
            try:
                microphone = Microphone(device, channel, self._count_overrun, own_reference)
                with closing(microphone), closing(self._reference_device or microphone):
                    self._record(microphone)
            except EdgeturnError as error:
                self._fail(str(error))
                self._on_loss()
                self._await_orders(RETRY_S)

    def _record(self, microphone: Microphone) -> None:
        """Returns when told to, or to see whether opening it again wakes a dead device."""
        zeros_s, hushed_reads = 0.0, 0
        while not (self._muted or self._stopping or zeros_s >= REOPEN_ZEROS_S):
            audio = microphone.read()
            if not audio:
                continue
            heard = (
                audio if microphone.picker.reference is None else memoryview(audio).cast("h")[::2]
            )
            zeros_s = 0.0 if any(heard) else zeros_s + memoryview(heard).nbytes / (2 * RATE)
            if zeros_s >= ZEROS_S:
                self._fail(ONLY_ZEROS)
            elif self.problem and not (zeros_s and self.problem == ONLY_ZEROS):
                log.info("listening to %s (%s)", self._settings.device, microphone)
                self.problem = None
            if self._reference_device:
                audio = self._reference_device.paired_with(audio)
            hushed_reads = hushed_reads + 1 if is_hushed(audio) else 0
            can_wait = self.engine_idle and hushed_reads > HUSH_READS and hushed_reads % BATCH_READS
            if self.ring.write(audio) and not can_wait:
                self._on_audio()

    def _count_overrun(self, lost_s: float) -> None:
        log.warning("the microphone overran: about %.1f s of audio are lost", lost_s)
        self.overruns += 1
        self._overrun_s += lost_s

    def _fail(self, problem: str) -> None:
        if self.problem in (None, OPENING):
            log.warning("waiting for the microphone %s: %s", self._settings.device, problem)
        self.problem = problem

    def _await_orders(self, timeout_s: float | None) -> None:
        self._orders.wait(timeout_s)
        self._orders.clear()
