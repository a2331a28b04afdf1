"""Finds where the loudspeaker's signal can be read, and says how much of its echo is cancelled."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.channels import Floats
from edgeturn.audio.convert import Converter
from edgeturn.audio.reference import SILENT_RANGE
from edgeturn.config import MicrophoneSettings, ReferenceSettings
from edgeturn.decision.bundle import Bundle
from edgeturn.doctor.finding import Finding
from edgeturn.echo.canceller import Canceller
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.blocks import BlockCutter
from edgeturn.service.microphone import Microphone, list_microphones
from edgeturn.service.reference import ReferenceDevice

LEAST_CANCELLED_DB = 10
_LEAST_DELAY_S = 0.001  # two microphones of one array are closer
_LIKELY_NAME = re.compile(
    r"^(?!.*(surround|front|dmix|iec958)).*(loopback|reference|monitor)", re.I
)
_MOST_DEVICES = 3
_PLAY_SOMETHING = "play music or speech, keep quiet, and run this again"


@dataclass(frozen=True)
class Cancelled:
    delay_s: float
    drift: float
    by_filter_db: float
    in_all_db: float

    def __str__(self) -> str:
        drift = f" and drifts by {1e6 * self.drift:.0f} ppm" if self.drift else ""
        return (
            f"the echo is {1000 * self.delay_s:.0f} ms late{drift}; the filter takes "
            f"{self.by_filter_db:.0f} dB off it, and {self.in_all_db:.0f} dB go in all"
        )


def check_reference(
    microphone: MicrophoneSettings, settings: ReferenceSettings, frames: Floats, rate: int
) -> Iterator[Finding]:
    """`frames` are a recording of all the microphone's channels. Other devices get as long."""
    seconds = len(frames) / rate
    try:
        if settings.device:
            yield _judged(settings.device, _record_with(microphone, settings, seconds))
        elif settings.channel is not None:
            both = _with_channel(frames, rate, microphone.channel, settings.channel)
            yield _judged(f"channel {settings.channel}", both)
        else:
            yield _search(microphone, frames, rate)
    except EdgeturnError as error:
        yield Finding("FAIL", "reference", str(error), "see echo.md for setting one up")


def _judged(name: str, both: Samples) -> Finding:
    if np.ptp(both[:, 1].astype(int)) <= SILENT_RANGE:
        return Finding("note", "reference", f"{name} is silent", _PLAY_SOMETHING)
    if not (cancelled := cancel_echo(both)):
        text = f"the microphone hears nothing of {name}, or hears it first"
        return Finding("note", "reference", text, "if the loudspeaker is on, it is not this one")
    if cancelled.by_filter_db < LEAST_CANCELLED_DB:
        remedy = "keep quiet and try --seconds 10; turn the volume or the microphone's gain down"
        return Finding("note", "reference", f"{name}: {cancelled}", remedy)
    return Finding("ok", "reference", f"{name}: {cancelled}")


def _search(microphone: MicrophoneSettings, frames: Floats, rate: int) -> Finding:
    for setting, both in _candidates(microphone, frames, rate):
        cancelled = cancel_echo(both)
        is_echo = cancelled and cancelled.delay_s > _LEAST_DELAY_S
        if cancelled and is_echo and cancelled.by_filter_db > LEAST_CANCELLED_DB / 2:
            return Finding("note", "reference", f"found one: {cancelled}", f"set {setting}")
    return Finding("note", "reference", "none is set, and none was found", _PLAY_SOMETHING)


def _candidates(
    microphone: MicrophoneSettings, frames: Floats, rate: int
) -> Iterator[tuple[str, Samples]]:
    for channel in reversed(range(frames.shape[1]) if frames.shape[1] > 1 else ()):
        if channel != microphone.channel and frames[:, channel].any():
            both = _with_channel(frames, rate, microphone.channel, channel)
            yield f"reference.channel = {channel}", both
    names = [name for name in list_microphones() if _LIKELY_NAME.search(name)]
    for name in sorted(names, key=lambda each: ":" in each)[:_MOST_DEVICES]:
        try:
            both = _record_with(microphone, ReferenceSettings(name), len(frames) / rate)
        except EdgeturnError:
            continue
        yield f'reference.device = "{name}"', both


def _with_channel(frames: Floats, rate: int, heard: int | None, played: int) -> Samples:
    if played >= frames.shape[1]:
        raise EdgeturnError(f"there is no channel {played}, only 0 to {frames.shape[1] - 1}")
    if heard is not None and heard < frames.shape[1]:
        frames, played = frames[:, [heard, played]], 1
    return Converter(rate, played).convert(frames, last=True)


def _record_with(
    settings: MicrophoneSettings, reference: ReferenceSettings, seconds: float
) -> Samples:
    audio = bytearray()
    with (
        closing(Microphone(settings.device, settings.channel)) as microphone,
        closing(ReferenceDevice(reference)) as device,
    ):
        while len(audio) < 4 * seconds * RATE:
            audio += device.paired_with(microphone.read())
            if device.problem:
                raise EdgeturnError(f"{reference.device}: {device.problem}")
    return np.frombuffer(audio, np.int16).reshape(-1, 2)


def cancel_echo(both: Samples) -> Cancelled | None:
    """Measured on the last third, when the filter has learned. None if no echo is found."""
    canceller, heard, subtracted, left = Canceller(Bundle.load().network("suppressor")), [], [], []
    for block, played in BlockCutter().cut(both[:, 0], both[:, 1]):
        left.append(canceller.process(block, played or b"")[0])
        heard.append(block)
        subtracted.append(canceller.residual or block)
    subtraction = canceller.subtraction
    if not subtraction.has_found_echo:
        return None
    heard_db, subtracted_db, left_db = (
        20 * np.log10(np.frombuffer(b"".join(each[-len(each) // 3 :]), np.int16).std() + 0.3)
        for each in (heard, subtracted, left)
    )
    return Cancelled(
        subtraction.delay_s, subtraction.drift, heard_db - subtracted_db, heard_db - left_db
    )
