"""An ALSA capture device, in whatever rate, format and channel count it has."""

import ctypes
import select
import time
from collections.abc import Callable
from functools import cache

import alsaaudio
import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import RATE
from edgeturn.audio.convert import Converter
from edgeturn.audio.pcm import SampleFormat
from edgeturn.errors import EdgeturnError
from edgeturn.service.resampler import LiveResampler

STALL_S = 2.0
_PERIODS_PER_S = 50  # a period is one of the engine's blocks
_BUFFER_PERIODS = 100
_POLL_MS = 100


class Microphone:
    """Hears one `channel`, or the mean of all. Use and close it on one thread."""

    def __init__(
        self,
        device: str,
        channel: int | None = None,
        on_overrun: Callable[[float], None] = lambda lost_s: None,
        channels: int = 1,
    ) -> None:
        """`channels` is how many to ask for; the device may have more or fewer."""
        if channel is not None:
            channels = max(channel + 1, 2)  # asked for one, `plug` would mix them all
        try:
            self._pcm = _open(device, channels)
        except alsaaudio.ALSAAudioError as error:
            raise _failure(error) from None
        info = self._pcm.info()
        self.rate: int = info["rate"]
        self.channels: int = info["channels"]
        self.format: str = info["format_name"]
        self._on_overrun = on_overrun
        try:
            if (channel or 0) >= self.channels:
                raise EdgeturnError(f"no channel {channel}, only 0 to {self.channels - 1}")
            bits = info["physical_bits"], info["nominal_bits"]
            self._samples = SampleFormat.as_in_alsa(self.format, *bits)
        except EdgeturnError:
            self.close()
            raise
        self._ready = (self.rate, self.channels, self.format) == (RATE, 1, "S16_LE")
        self._channel, self._resampler = channel, LiveResampler(self.rate)
        self._descriptors = self._pcm.polldescriptors()
        self._poll = select.poll()
        for descriptor, events in self._descriptors:
            self._poll.register(descriptor, events)
        self._heard_at = time.monotonic()

    def __str__(self) -> str:
        return f"{self.rate} Hz, {self.format}, {self.channels} channel{'s' * (self.channels > 1)}"

    def read(self) -> bytes:
        """The next 20 ms or so as the engine takes them; nothing if they are slow to come."""
        data = self._read_period()
        if self._ready or not data:
            return data
        frames = self._samples.decode(data, self.channels)
        mono = frames.mean(axis=1) if self._channel is None else frames[:, self._channel]
        if self.rate != RATE:
            mono = self._resampler.resample(mono)
        return Converter(RATE, channel=0).convert(mono[:, None]).tobytes()

    def read_channels(self) -> NDArray[np.float32]:
        """Like `read`, but at the device's rate and with a column for each channel."""
        return self._samples.decode(self._read_period(), self.channels)

    def close(self) -> None:
        self._pcm.close()

    def _read_period(self) -> bytes:
        try:
            count, data = self._pcm.read()
            if count == 0:
                self._wait()
                count, data = self._pcm.read()
        except alsaaudio.ALSAAudioError as error:
            raise _failure(error) from None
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
    _quieten_alsa()
    return [name for name in alsaaudio.pcms(alsaaudio.PCM_CAPTURE) if name != "null"]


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

    _quieten_alsa()
    pcm = open_at(RATE, channels)
    info = pcm.info()
    if (info["rate"], info["channels"]) == (RATE, channels):
        return pcm
    offered = pcm.getchannels()
    pcm.close()
    return open_at(info["rate"], min((n for n in offered if n >= channels), default=max(offered)))


@cache
def _quieten_alsa() -> None:
    """libasound would print several lines at every try of a missing device.

    One of its own harmless functions becomes the error handler: a Python callback would need
    writable code, which the service's sandbox forbids.
    """
    alsa = ctypes.CDLL("libasound.so.2")
    alsa.snd_lib_error_set_handler(alsa.snd_asoundlib_version)


def _failure(error: alsaaudio.ALSAAudioError) -> EdgeturnError:
    return EdgeturnError(str(error).partition(" [")[0])  # the device's name follows
