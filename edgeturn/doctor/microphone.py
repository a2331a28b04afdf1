"""Checks that the microphone opens, and its level and channel."""

import os
from collections.abc import Iterator
from contextlib import closing
from errno import EBUSY

import numpy as np
from numpy.typing import NDArray

from edgeturn.config import MicrophoneSettings
from edgeturn.doctor.finding import Finding
from edgeturn.errors import EdgeturnError
from edgeturn.service.microphone import Microphone, list_microphones

QUIET_DB = -55
MAX_CLIPPED_SHARE = 0.001
WEAK_CHANNEL_DB = 5  # the mean of two channels, one of them dead, is 6 dB down
_MOST_CHANNELS = 8


def check_microphone(
    settings: MicrophoneSettings, seconds: float, service_online: bool
) -> Iterator[Finding]:
    yield Finding("note", "devices", ", ".join(list_microphones()) or "ALSA lists none")
    try:
        channels = max(_MOST_CHANNELS, (settings.channel or 0) + 1)
        with closing(Microphone(settings.device, channels=channels)) as microphone:
            yield Finding(
                "ok", "microphone", f"{settings.device} ({microphone}); say something now"
            )
            pieces, count = [], 0
            while count < seconds * microphone.rate:
                pieces.append(microphone.read_channels())
                count += len(pieces[-1])
    except EdgeturnError as error:
        yield _unusable(settings.device, str(error), service_online)
        return
    frames = np.concatenate(pieces)
    if microphone.channels == channels:  # `plug` gives as many as asked for, the extra ones zeros
        last = max(settings.channel or 0, *np.flatnonzero(frames.any(axis=0)), 0)
        frames = frames[:, : last + 1]
    yield from _check_sound(frames, settings.channel)


def _unusable(device: str, cause: str, service_online: bool) -> Finding:
    if cause != os.strerror(EBUSY):
        remedy = "plug it in, join the audio group, or name one of the devices with --device"
        return Finding("FAIL", "microphone", f"{device}: {cause}", remedy)
    if service_online:
        text = f"the running service holds {device}"
        return Finding("note", "microphone", text, "stop the service to check the level")
    text = f"another program holds {device}; it may be edgeturn under another --name"
    return Finding("FAIL", "microphone", text, "stop it, or share the device through dsnoop")


def _check_sound(frames: NDArray[np.float32], channel: int | None) -> Iterator[Finding]:
    levels_db = [_level_db(column) for column in frames.T]
    best = int(np.argmax(levels_db))
    choose_best = f"set microphone.channel = {best}"
    if not frames.any():
        yield Finding("FAIL", "level", "only zeros", "switch it on, and unmute it in alsamixer")
        return
    if (channel or 0) >= len(levels_db):
        yield Finding("FAIL", "channel", f"there is no channel {channel}", choose_best)
        return
    heard = frames.mean(axis=1) if channel is None else frames[:, channel]
    level_db = _level_db(heard)
    if level_db < levels_db[best] - WEAK_CHANNEL_DB:
        text = ", ".join(f"{number}: {db:.0f}" for number, db in enumerate(levels_db)) + " dBFS"
        yield Finding("FAIL", "channel", f"the sound is on channel {best} ({text})", choose_best)
        heard, level_db = frames[:, best], levels_db[best]
    clipped = float(np.mean(np.abs(heard) > 0.99))
    if clipped > MAX_CLIPPED_SHARE:
        yield Finding(
            "FAIL", "level", f"{clipped:.1%} of samples clip", "lower the gain in alsamixer"
        )
    elif level_db < QUIET_DB:
        remedy = "if you did speak, raise the gain in alsamixer"
        yield Finding("note", "level", f"only {level_db:.0f} dBFS", remedy)
    else:
        yield Finding("ok", "level", f"{level_db:.0f} dBFS, no clipping")


def _level_db(samples: NDArray[np.float32]) -> float:
    """Of the loudest twentieth of the recording, without DC."""
    return float(20 * np.log10(max(part.std() for part in np.array_split(samples, 20)) + 1e-6))
