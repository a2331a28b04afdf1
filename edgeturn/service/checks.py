"""What `edgeturn doctor` checks. Nothing here publishes, or changes the state folder."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from errno import EBUSY
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import RATE
from edgeturn.audio.files import read_audio
from edgeturn.config import Config, MicrophoneSettings, RecognizerName
from edgeturn.controls import parse_object
from edgeturn.errors import EdgeturnError
from edgeturn.events import Respond
from edgeturn.service.broker import Broker
from edgeturn.service.microphone import Microphone, list_microphones
from edgeturn.service.topics import OFFLINE, ONLINE, Topics
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models

QUIET_DB = -55
MAX_CLIPPED_SHARE = 0.001
WEAK_CHANNEL_DB = 5  # the mean of two channels, one of them dead, is 6 dB down
MAX_LOAD = 0.8
NOTICEABLE_DELAY_S = 0.3
MIN_FREE_BYTES = 5_000_000
_RETAINED_WAIT_S = 0.5
_MOST_CHANNELS = 8
_BLOCK = RATE // 50
SPOKEN_SAMPLE = Path(__file__).with_name("sample.ogg")  # one request, synthesised by espeak-ng


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    remedy: str = ""


@dataclass(frozen=True)
class Sighting:
    """What the broker holds from this device's service."""

    online: bool
    health: dict[str, Any]


def look_at_broker(config: Config) -> Sighting:
    topics = Topics(config.name)
    found: dict[str, bytes | bytearray] = {}
    broker = Broker(config.mqtt)
    try:
        client = broker.connect()
    except EdgeturnError as error:
        raise EdgeturnError(f"{broker}: {error}") from None
    client.on_message = lambda _c, _d, message: found.update({message.topic: message.payload})
    client.subscribe([(topics.availability, 0), (topics.health, 0)])
    time.sleep(_RETAINED_WAIT_S)
    client.disconnect()
    health = {}
    with suppress(EdgeturnError):
        health = parse_object(found.get(topics.health, b""))
    return Sighting(found.get(topics.availability) == ONLINE.encode(), health)


def check_service(name: str, sighting: Sighting) -> Iterator[Finding]:
    health = sighting.health
    if not sighting.online:
        yield Finding("note", "service", f"{name} is {OFFLINE}: not running, or with no microphone")
    elif health.get("lost_audio_s"):
        text = f"{name} is {ONLINE}, but has lost {health['lost_audio_s']} s of audio"
        yield Finding("note", "service", text, "choose a lighter recognizer, or free the processor")
    else:
        yield Finding("ok", "service", f"{name} is {ONLINE}")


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


def check_recognizers(config: Config) -> Iterator[Finding]:
    """Times each one that loads. Only the one that the service would take can fail the check."""
    chosen: str = config.recognizer.name
    if chosen == "auto":
        try:
            chosen = Models.load(config).recognizer.name
        except EdgeturnError as error:
            yield Finding("FAIL", "models", str(error))
    names: tuple[RecognizerName, ...] = ("none", "moonshine", "vosk")
    for name in names:
        bad: Literal["FAIL", "note"] = "FAIL" if name == chosen else "note"
        try:
            load, delay_s = _time(replace(config, recognizer=replace(config.recognizer, name=name)))
        except EdgeturnError as error:
            yield Finding(bad, name, str(error))
            continue
        text = f"{load:.1%} of a core during a turn; adds {1000 * delay_s:.0f} ms to the wait"
        text += " (in use)" * (name == chosen)
        if load > MAX_LOAD or delay_s > NOTICEABLE_DELAY_S:
            remedy = "choose a lighter --recognizer, or free the processor"
            yield Finding(bad if load > MAX_LOAD else "note", name, text, remedy)
        else:
            yield Finding("ok", name, text)


def _time(config: Config) -> tuple[float, float]:
    """The share of a core, and how late the last `respond` would be if the audio came live."""
    config = replace(config, turns=replace(config.turns, mode="always"))
    models, audio = Models.load(config), read_audio(SPOKEN_SAMPLE)
    for _ in range(2):  # the first round pays for warming up
        engine = Engine(config, models)
        busy_s = behind_s = delay_s = 0.0
        for start in range(0, len(audio), _BLOCK):
            began = time.perf_counter()
            events = engine.feed(audio[start : start + _BLOCK])
            took_s = time.perf_counter() - began
            busy_s += took_s
            behind_s = max(behind_s - _BLOCK / RATE, 0) + took_s
            if any(isinstance(event, Respond) for event in events):
                delay_s = behind_s
    return busy_s * RATE / len(audio), delay_s


def check_state_folder(folder: Path) -> Finding:
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing) as probe:
            os.write(probe.fileno(), b"probe")
        free = shutil.disk_usage(existing).free
    except OSError as error:
        remedy = "run this as the service's user, mend the disk, or choose another --state-dir"
        return Finding("FAIL", "state", f"{folder}: {error.strerror}", remedy)
    text = f"{folder}, {free / 1e6:,.0f} MB free"
    if free < MIN_FREE_BYTES:
        return Finding("FAIL", "state", text, "free some space")
    return Finding("ok", "state", text)
