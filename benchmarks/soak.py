"""A day of mixed audio through one engine with Moonshine, faster than real time.

Every hour holds the same amounts, in a new seeded order: recorded turns from five users, whose
profiles are in a real store; replies, `listen`, `end`, `forget` and mutes; two minutes of recorded
noise; and a quiet room for the rest. Audio is fed a second at a time, in a process of its own.
Every hour has the same turns, so that their cost can be compared.

A day is 1.4e9 samples. The engine therefore starts muted, and is fed until 2**32 samples fall in
the middle of the day. The capture ring is driven past 2**32 on its own.

Vosk's memory grows with what is new to it, so it hears different turns, with the Korean model.
"""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.markdown import table
from benchmarks.workload import Workload, memory_mb, vosk_model
from edgeturn.audio import RATE, Samples
from edgeturn.audio.files import read_audio
from edgeturn.audio.ring import Ring
from edgeturn.config import Config, RecognizerSettings
from edgeturn.controls import Control, End, Forget, Listen, Mute, SetUser, Speaking, Spoken, Unmute
from edgeturn.evaluation.scores import TAIL_S
from edgeturn.evaluation.texts import as_recognised
from edgeturn.events import Commit, Event
from edgeturn.recognizers import load_recognizer
from edgeturn.turns.engine import Engine
from edgeturn.users.store import ProfileStore
from examples.rig.speech import recording

USERS = ("ada", "ben", "cleo", "dev", "eva")
WRAP = 2**32


@dataclass(frozen=True)
class Hour:
    end_sample: int
    rss_mb: float
    turn_cpu_s: float  # the mean
    turns: int
    commits: int
    in_order: bool  # no event's `t` was earlier than the last one's, or later than the audio


class Household:
    def __init__(self, workload: Workload, state_dir: str) -> None:
        self._hour_s = workload.size(3600, 240)
        self._turns = [each.samples(TAIL_S) for each in workload.sample(workload.size(30, 4))]
        noises = sorted((workload.data / "noise").glob("*.opus"))
        self._noises = [read_audio(file)[: workload.size(13, 2) * RATE] // 8 for file in noises]
        self._quiet = recording(60.0)
        self._random = random.Random(0)
        self._store = ProfileStore(state_dir, clock=lambda: self._engine.t)
        config = Config(recognizer=RecognizerSettings("moonshine"))
        self._engine: Engine = Engine(config, profiles=self._store)
        self._fed = 0
        self._events: list[Event] = []
        self._turn_cpu_s = 0.0

    def stay_muted(self, samples: int) -> None:
        self._control(Mute())
        while self._fed < samples:
            self._engine.feed(self._quiet)
            self._fed += len(self._quiet)
        self._control(Unmute())

    def spend_an_hour(self) -> Hour:
        start, self._events, self._turn_cpu_s = self._fed, [], 0.0
        scenes: list[Callable[[], None]] = [self._mute, self._press_the_button, self._forget]
        scenes += [partial(self._talk, turn) for turn in self._turns]
        scenes += [partial(self._feed, noise) for noise in self._noises]
        self._random.shuffle(scenes)
        for done, scene in enumerate(scenes, 1):
            scene()
            while (left := start + self._hour_s * RATE * done // len(scenes) - self._fed) > 0:
                self._feed(self._quiet[:left])
        times = [start / RATE - 0.02, *(event.t for event in self._events), self._fed / RATE + 0.02]
        return Hour(
            end_sample=self._fed,
            rss_mb=memory_mb(field="VmRSS"),
            turn_cpu_s=self._turn_cpu_s / len(self._turns),
            turns=len(self._turns),
            commits=sum(isinstance(event, Commit) for event in self._events),
            in_order=times == sorted(times),
        )

    def _talk(self, turn: Samples) -> None:
        self._control(SetUser(self._random.choice(USERS)))
        started = time.process_time()
        self._feed(turn)
        self._turn_cpu_s += time.process_time() - started
        self._control(Speaking("Anything else?"))
        self._feed(self._quiet[:RATE])
        self._control(Spoken())

    def _mute(self) -> None:
        self._control(Mute())
        self._feed(self._turns[0])
        self._control(Unmute())

    def _press_the_button(self) -> None:
        self._control(Listen(until_end=True))
        self._feed(self._turns[0])
        self._control(End())

    def _forget(self) -> None:
        self._control(Forget(self._random.choice(USERS)))

    def _control(self, control: Control) -> None:
        self._events += self._engine.control(control)

    def _feed(self, audio: Samples) -> None:
        for at in range(0, len(audio), RATE):
            self._events += self._engine.feed(audio[at : at + RATE])
            self._store.flush_if_due()
        self._fed += len(audio)


def tables(workload: Workload) -> Iterator[str]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        hours = fresh.submit(_spend_a_day, workload).result()
    quarter = max(len(hours) // 4, 1)
    early, late = (
        median(hour.turn_cpu_s for hour in part) for part in (hours[1:][:quarter], hours[-quarter:])
    )
    growth_mb = max(hour.rss_mb for hour in hours) - hours[0].rss_mb
    beyond = [hour for hour in hours if hour.end_sample > WRAP]
    rows = [
        ["Hours, turns and commits", f"{len(hours)}, {_answered(hours)}"],
        ["RSS after the first hour", f"{hours[0].rss_mb:.0f} MB"],
        ["Its greatest growth since", f"{growth_mb:.1f} MB"],
        ["CPU a turn, early and late", f"{1000 * early:.1f} ms, {1000 * late:.1f} ms"],
        ["Hours, turns and commits past 2**32 samples", f"{len(beyond)}, {_answered(beyond)}"],
        ["Hours with an event out of order", str(sum(not hour.in_order for hour in hours))],
        ["Wrong reads from the ring, to past 2**32", str(_wrong_reads())],
    ]
    title = "A soak, with hours of four minutes" if workload.quick else "A day's soak"
    yield table(title, ["Measure", "edgeturn"], rows)
    yield vosk_table(workload)


def vosk_table(workload: Workload) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        turns = fresh.submit(_talk_to_vosk, workload).result()
    rows = [
        [
            f"{numbers[0] + 1} to {numbers[-1] + 1}",
            f"{turns[numbers, 0].max():.0f} MB",
            f"{1000 * turns[numbers, 1].mean():.0f} ms",
        ]
        for numbers in np.array_split(range(len(turns)), 3)
    ]
    return table("Vosk over different turns", ["Turns", "Highest RSS", "CPU a turn"], rows)


def _talk_to_vosk(workload: Workload) -> np.ndarray:
    """A row for each turn: the RSS after it, and its CPU time."""
    recognizer, turns = load_recognizer("vosk", vosk_model=str(vosk_model())), []
    for each in workload.sample(workload.size(225, 3)):
        samples = as_recognised(each.samples(), each.speech)
        started, stream = time.process_time(), recognizer.stream()
        stream.feed(samples)
        stream.finish()
        turns.append((memory_mb(field="VmRSS"), time.process_time() - started))
    return np.array(turns)


def _spend_a_day(workload: Workload) -> list[Hour]:
    hours = workload.size(24, 3)
    with TemporaryDirectory() as state_dir:
        household = Household(workload, state_dir)
        household.stay_muted(workload.size(WRAP - 12 * 3600 * RATE, 0))
        return [household.spend_an_hour() for _ in range(hours)]


def _answered(hours: list[Hour]) -> str:
    """The button gives one turn more each hour."""
    return f"{sum(hour.turns + 1 for hour in hours)} and {sum(hour.commits for hour in hours)}"


def _wrong_reads() -> int:
    """The reader stays a little behind, so that a misplaced write would show."""
    audio = np.random.default_rng(0).bytes(2 * 100_003)
    ring, size, behind = Ring(30 * RATE), len(audio) // 2, 7
    ring.write(audio[-2 * behind :])
    expected, writes = audio[-2 * behind :] + audio[: -2 * behind], WRAP // size + 10
    wrong = sum(ring.write(audio) != size or ring.read(size) != expected for _ in range(writes))
    return wrong + (ring.written != behind + writes * size)
