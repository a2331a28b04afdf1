"""Scenes in which a device plays speech or music, and at times a user talks over it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from scipy import signal

from edgeturn.audio import RATE, Samples
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing.segmenter import Span
from models.training.noises import Noises, coloured, unit_level
from models.training.rooms import clipped, gain, restage

Room = Callable[[np.random.Generator], np.ndarray]  # draws an impulse response


@dataclass(frozen=True)
class EchoPath:
    """All that happens to a signal between the reference and the microphone."""

    response: np.ndarray
    delay_s: float = 0.0
    drift: float = 0.0  # of the loudspeaker's clock
    clipping: float = 1.0  # the share of the peak at which the amplifier clips
    saturation: float = 0.0  # how far the loudspeaker's cone is driven; at 1, about 5% distortion

    def echo_of(self, played: np.ndarray) -> np.ndarray:
        peak = np.abs(played).max() + 1e-9
        sound = (played / peak).clip(-self.clipping, self.clipping)
        if self.saturation:
            driven = sound * self.saturation * 1.5
            sound = np.tanh(driven + 0.1 * driven**2) / self.saturation / 1.5
        if self.drift:
            sound = soxr.resample(sound, RATE, RATE * (1 + self.drift))
        sound = np.concatenate([np.zeros(round(self.delay_s * RATE)), sound, np.zeros(RATE)])
        return through(self.response, sound[: len(played)]) * peak


def through(response: np.ndarray, sound: np.ndarray) -> np.ndarray:
    return signal.oaconvolve(sound.astype("f4"), response.astype("f4"))[: len(sound)]


def simulated_room(
    rng: np.random.Generator, direct_db: tuple[float, float] = (-4, 18)
) -> np.ndarray:
    """The direct sound, a few reflections and a diffuse tail."""
    t = np.arange(RATE // 2) / RATE
    tail = rng.standard_normal(len(t)) * gain(-60 * t / rng.uniform(0.15, 0.65))
    tail[rng.integers(20, 500, 6)] += rng.normal(0, 8, 6)
    tail = signal.lfilter([1], [1, -rng.uniform(0, 0.6)], tail)
    response = np.concatenate([np.zeros(16), tail / np.linalg.norm(tail)])
    response *= gain(-rng.uniform(*direct_db))
    response[:33] += np.sinc(np.arange(-16, 17) - rng.random()) * np.hanning(33)
    return response / np.linalg.norm(response)


def small_loudspeaker(response: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The response with little bass, and a resonance."""
    low_cut = signal.butter(2, rng.uniform(60, 400), "highpass", fs=RATE)
    resonance = signal.lfilter(*signal.iirpeak(rng.uniform(400, 5000), 3, RATE), response)
    return signal.lfilter(*low_cut, response + rng.uniform(-0.6, 2) * resonance)


def draw_path(rng: np.random.Generator, room: Room = simulated_room) -> EchoPath:
    return EchoPath(
        small_loudspeaker(room(rng), rng),
        delay_s=rng.uniform(0, rng.choice([0.01, 0.15, 0.5])),
        drift=rng.choice([0, 0, rng.uniform(-130e-6, 130e-6)]),
        clipping=rng.choice([1, 1, rng.uniform(0.2, 0.9)]),
        saturation=rng.choice([0, rng.uniform(0, 1), rng.uniform(0.5, 3)]),
    )


def talk(turns: Sequence[Recording], length: int, rng: np.random.Generator) -> np.ndarray:
    """One turn after another, as a reply or the radio has them."""
    pieces: list[np.ndarray] = []
    speed = rng.uniform(0.85, 1.2)
    while sum(map(len, pieces)) < length:
        turn = turns[int(rng.integers(len(turns)))]
        spoken = turn.samples()[round(max(turn.speech[0][0] - 0.05, 0) * RATE) :]
        spoken = spoken[: round((turn.end_s - turn.speech[0][0] + 0.15) * RATE)]
        sound = unit_level(soxr.resample(spoken.astype("f4"), RATE * speed, RATE, "LQ"))
        pause_s = rng.uniform(0, rng.choice([0.1, 0.5, 0.5, 2.5]))
        pieces += [sound * signal.windows.tukey(len(sound), 0.02), np.zeros(round(pause_s * RATE))]
    return np.concatenate(pieces)[:length]


@dataclass(frozen=True)
class Scene:
    microphone: Samples
    reference: Samples
    wanted: np.ndarray  # the microphone's signal without the echo
    speech: list[Span]  # the user's
    user_level: float  # the RMS of that speech, had there been any


def draw_scene(
    users: Sequence[Recording],
    voices: Sequence[Recording],
    noises: Noises,
    length: int,
    rng: np.random.Generator,
) -> Scene:
    played = _playback(voices, noises, length, rng)
    echo = _changing_echo(played, rng) * gain(rng.choice([0] * 12 + [-20, -35, -100]))
    wanted, speech = _user(users, length, rng)
    user_level = gain(rng.uniform(-16, rng.choice([0, 12])))
    wanted += coloured(length, rng) * gain(-rng.uniform(15, 55))
    if rng.random() < 0.2:
        wanted += noises.draw(length, rng) * gain(-rng.uniform(5, 25))
    wanted *= user_level
    scale = 32768 * gain(rng.uniform(-34, -16) if rng.random() < 0.75 else rng.uniform(-56, -10))
    scale /= (echo + wanted).std()
    reference = played / np.abs(played).max() * 32767 * gain(-rng.uniform(0, rng.choice([12, 30])))
    if rng.random() < 0.1:  # an analogue loopback
        reference += coloured(length, rng) * rng.uniform(1, 40)
    microphone = clipped((echo + wanted) * scale)
    return Scene(microphone, clipped(reference), wanted * scale, speech, float(user_level * scale))


def _playback(
    voices: Sequence[Recording], noises: Noises, length: int, rng: np.random.Generator
) -> np.ndarray:
    kind = rng.choice(["talk", "music", "song", "noise"], p=[0.6, 0.2, 0.14, 0.06])
    played = np.zeros(length)
    if kind in ("talk", "song"):
        played += talk(voices, length, rng)
    if kind in ("music", "song"):
        played += noises.music(length, rng) * (gain(rng.uniform(-15, 3)) if kind == "song" else 1)
    if kind == "noise":
        played += noises.draw(length, rng)
    played[: round(rng.uniform(0, rng.choice([0.3, 3])) * RATE)] = 0
    if rng.random() < 0.4:  # one playback ends, and later another begins
        played[rng.integers(3 * RATE, length) :][: round(rng.uniform(1, 3) * RATE)] = 0
    return played


def _changing_echo(played: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At unit level. At some point the volume may change, the device move, or the delay jump."""
    path, at = draw_path(rng), rng.integers(2 * RATE, len(played) - RATE)
    echo = path.echo_of(played)
    level, later = echo[np.abs(played) > 0].std() + 1e-9, echo
    change = rng.choice(
        ["none", "volume", "move", "nudge", "jump"], p=[0.45, 0.15, 0.15, 0.1, 0.15]
    )
    if change == "volume":
        later = echo * gain(rng.uniform(-12, 12))
    elif change == "jump":
        later = np.roll(echo, max(int(rng.integers(-400, 400)), -round(path.delay_s * RATE)))
        silent = np.flatnonzero((played[2 * RATE :] == 0) & (played[RATE:-RATE] == 0))
        at = 2 * RATE + silent[-1] if len(silent) else at
    elif change != "none":
        moved = EchoPath(**{**vars(path), "response": small_loudspeaker(simulated_room(rng), rng)})
        share = 1 if change == "move" else rng.uniform(0.1, 0.5)
        elsewhere = moved.echo_of(played)
        later = (1 - share) * echo + share * elsewhere * echo.std() / (elsewhere.std() + 1e-9)
    fade = ((np.arange(len(echo)) - at) / (RATE * rng.uniform(0.001, rng.choice([0.01, 1])))).clip(
        0, 1
    )
    return (echo + fade * (later - echo)) / level


def _user(
    turns: Sequence[Recording], length: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[Span]]:
    sound, speech = np.zeros(length), []
    at_s = rng.uniform(0, rng.choice([2, 6, 10]))
    while at_s < length / RATE - 1:
        turn = turns[int(rng.integers(len(turns)))]
        voice, spans = restage(turn.samples(), turn.speech, rng)
        voice = voice[: length - round(at_s * RATE)] * gain(rng.uniform(-2, 2))
        sound[round(at_s * RATE) :][: len(voice)] = voice
        speech += [(at_s + start_s, at_s + end_s) for start_s, end_s in spans]
        at_s += len(voice) / RATE + rng.uniform(0, 6)
    if rng.random() < 0.75:
        sound = through(simulated_room(rng), sound)
    return sound, speech
