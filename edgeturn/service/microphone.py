"""An ALSA capture device, in whatever rate, format and channel count it has."""

import select
import time
from collections.abc import Callable
from typing import Self

import alsaaudio
import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import RATE
from edgeturn.audio.channels import ChannelPicker
from edgeturn.audio.convert import as_samples
from edgeturn.audio.pcm import SampleFormat
from edgeturn.errors import EdgeturnError
from edgeturn.service import alsa
from edgeturn.service.resampler import LiveResampler

STALL_S = 2.0
MOST_CHANNELS = 8
_PERIODS_PER_S = 50  # a period is one of the engine's blocks
_BUFFER_PERIODS = 100
_POLL_MS = 100


class Microphone:
    """Hears one `channel`, or else finds the right one. Use and close it on one thread.

    With a `reference` channel it gives both, interleaved.
    """

    def __init__(
        self,
        device: str,
        channel: int | None = None,
        on_overrun: Callable[[float], None] = lambda lost_s: None,
        reference: int | None = None,
        channels: int = MOST_CHANNELS,
    ) -> None:
        """`channels` is how many to ask for; the device may have more or fewer.

        Asked for one, `plug` would mix them all.
        """
        self.picker = ChannelPicker(channel, reference)
        self._mixes = False
        channels = max(channels, self.picker.channels_needed)
        try:
            self._pcm = _open(device, channels)
        except alsaaudio.ALSAAudioError as error:
            raise alsa.failure(error) from None
        info = self._pcm.info()
        self.rate: int = info["rate"]
        self.channels: int = info["channels"]
        self.format: str = info["format_name"]
        self._on_overrun = on_overrun
        try:
            self.picker.check(self.channels)
            bits = info["physical_bits"], info["nominal_bits"]
            self._samples = SampleFormat.as_in_alsa(self.format, *bits)
        except EdgeturnError:
            self.close()
            raise
        self._is_plain = (self.rate, self.format, reference) == (RATE, "S16_LE", None)
        self._resampler = LiveResampler(self.rate, with_reference=reference is not None)
        self._descriptors = self._pcm.polldescriptors()
        self._poll = select.poll()
        for descriptor, events in self._descriptors:
            self._poll.register(descriptor, events)
        self._heard_at = time.monotonic()

    @classmethod
    def for_playback(cls, device: str, channel: int | None) -> Self:
        """One `channel` of what is played, or else the mean of left and right."""
        opened = cls(device, channel, channels=2)
        opened._mixes = channel is None
        return opened

    def __str__(self) -> str:
        return f"{self.rate} Hz, {self.format}, {self.channels} channel{'s' * (self.channels > 1)}"

    def read(self, wait: bool = True) -> bytes:
        """The next 20 ms or so as the engine takes them; nothing if they are slow to come."""
        data, picker = self._read_period(wait), self.picker
        if not data or (self._is_plain and self.channels == 1):
            return data
        if self._is_plain and picker.is_settled:
            return np.frombuffer(data, np.int16)[picker.microphone :: self.channels].tobytes()
        frames = self._samples.decode(data, self.channels)
        sound = frames[:, :2].mean(axis=1) if self._mixes else picker.pick(frames, self.rate)
        return as_samples(sound if self.rate == RATE else self._resampler.resample(sound)).tobytes()

    def read_channels(self) -> NDArray[np.float32]:
        """Like `read`, but at the device's rate and with a column for each channel."""
        return self._samples.decode(self._read_period(), self.channels)

    def close(self) -> None:
        self._pcm.close()

    def _read_period(self, wait: bool = True) -> bytes:
        try:
            count, data = self._pcm.read()
            if count == 0 and wait:
                self._wait()
                count, data = self._pcm.read()
        except alsaaudio.ALSAAudioError as error:
            raise alsa.failure(error) from None
        now = time.monotonic()
        if count < 0:  # an overrun; ALSA doesn't say how much it threw away
            self._on_overrun(now - self._heard_at)
        if count:
            self._heard_at = now
        elif now - self._heard_at > STALL_S:
            raise EdgeturnError(f"stalled, no audio for {STALL_S:g} s")
        return data

    def _wait(self) -> None:
        # A blocking read would hang on a stalled device. Plugins must be told what the poll found.
        found = dict(self._poll.poll(_POLL_MS))
        self._pcm.polldescriptors_revents([(fd, found.get(fd, 0)) for fd, _ in self._descriptors])


def list_microphones() -> list[str]:
    return alsa.devices(alsaaudio.PCM_CAPTURE)


def _open(device: str, channels: int) -> alsaaudio.PCM:
    """ALSA silently takes other settings than asked for, so look, and then ask for those."""

    def open_at(rate: int, channels: int) -> alsaaudio.PCM:
        return alsaaudio.PCM(
            alsaaudio.PCM_CAPTURE,
            alsaaudio.PCM_NONBLOCK,
            device=device,
            rate=rate,
            channels=channels,
            format=alsaaudio.PCM_FORMAT_S16_LE,
            periodsize=rate // _PERIODS_PER_S,
            periods=_BUFFER_PERIODS,
        )

    alsa.quieten()
    pcm = open_at(RATE, channels)
    info = pcm.info()
    if (info["rate"], info["channels"]) == (RATE, channels):
        return pcm
    offered = pcm.getchannels()
    pcm.close()
    return open_at(info["rate"], min((n for n in offered if n >= channels), default=max(offered)))


def is_hushed(audio: bytes) -> bool:
    """Whether every sample is within ±256, or -42 dBFS, which its high byte tells."""
    return not audio[1::2].translate(None, b"\x00\xff")
