"""Checks that the microphone opens, and its level and channel."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from errno import EBUSY

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio.channels import ChannelPicker
from edgeturn.config import Config
from edgeturn.doctor.finding import Finding
from edgeturn.doctor.reference import check_reference
from edgeturn.errors import EdgeturnError
from edgeturn.service.microphone import MOST_CHANNELS, Microphone, list_microphones

QUIET_DB = -55
MAX_CLIPPED_SHARE = 0.001
WEAK_CHANNEL_DB = 15


def check_microphone(
    config: Config, seconds: float, service_online: bool | None
) -> Iterator[Finding]:
    settings, reference = config.microphone, config.reference.own_channel
    yield Finding("note", "devices", ", ".join(list_microphones()) or "ALSA lists none")
    try:
        last_named = max(settings.channel or 0, reference or 0)
        channels = max(MOST_CHANNELS, last_named + 1)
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
    picker = ChannelPicker(settings.channel, reference)
    with suppress(EdgeturnError):  # a channel that is not there is reported below
        picker.pick(frames, microphone.rate)
    if microphone.channels == channels:  # `plug` gives as many as asked for, the extra ones zeros
        frames = frames[:, : max(last_named, *np.flatnonzero(frames.any(axis=0)), 0) + 1]
    yield from _check_sound(frames, picker, is_set=settings.channel is not None)
    if config.reference.is_set or not config.assist.url:  # else a satellite has its own
        yield from check_reference(settings, config.reference, frames, microphone.rate)


def _unusable(device: str, cause: str, service_online: bool | None) -> Finding:
    if cause != os.strerror(EBUSY):
        remedy = "plug it in, join the audio group, or name one of the devices with --device"
        return Finding("FAIL", "microphone", f"{device}: {cause}", remedy)
    if service_online is not False:
        holder = "the running service" if service_online else "a program, probably the service,"
        text = f"{holder} holds {device}"
        return Finding("note", "microphone", text, "stop the service to check the level")
    text = f"another program holds {device}; it may be edgeturn under another --name"
    return Finding("FAIL", "microphone", text, "stop it, or share the device through dsnoop")


def _check_sound(
    frames: NDArray[np.float32], picker: ChannelPicker, is_set: bool
) -> Iterator[Finding]:
    channel = picker.microphone
    levels_db = [_level_db(column) for column in frames.T]
    others = (at for at in range(len(levels_db)) if at != picker.reference)
    best = max(others, key=levels_db.__getitem__, default=0)
    choose_best = f"set microphone.channel = {best}"
    if not frames.any():
        yield Finding("FAIL", "level", "only zeros", "switch it on, and unmute it in alsamixer")
        return
    if channel >= len(levels_db):
        yield Finding("FAIL", "channel", f"there is no channel {channel}", choose_best)
        return
    levels = ", ".join(f"{number}: {db:.0f}" for number, db in enumerate(levels_db)) + " dBFS"
    if is_set and levels_db[channel] < levels_db[best] - WEAK_CHANNEL_DB:
        yield Finding("FAIL", "channel", f"the sound is on channel {best} ({levels})", choose_best)
        channel = best
    elif len(levels_db) > 1:
        yield Finding("ok", "channel", f"it hears channel {channel} ({levels})")
    heard, level_db = frames[:, channel], levels_db[channel]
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
