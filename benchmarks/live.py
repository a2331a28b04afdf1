"""`edgeturn run` in real time: a fake microphone, libasound, mosquitto and a subscriber.

Each service is pinned to one core, and hears recorded turns with 3.5 s of their room after each.
The services of one table run at the same time, spread over the cores.

- Start to ready lasts from the process's start to its `READY=1`, with its files in the page cache.
- The delay of an event lasts from the moment that the microphone recorded the audio at the event's
  `t` to its arrival at the subscriber. All kinds of event count. From 48 kHz, the resampler's lag
  is added, since it shifts `t` itself.
- Idle CPU and wake-ups are those of all its threads, in a quiet room before the first turn. They
  include the fake microphone's.
"""

import socket
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Barrier, Lock
from typing import Any

import numpy as np

from benchmarks.markdown import table
from benchmarks.throttle import throttled
from benchmarks.workload import CORES, Script, Workload, memory_mb, vosk_model
from edgeturn.audio import RATE
from edgeturn.controls import parse_object
from edgeturn.service.resampler import LAG
from examples.rig import FakeMicrophone, Rig, ServiceProcess, Subscriber, wait_until
from examples.rig.speech import recording
from examples.rig.waiting import TIMEOUT_S

LEAD_S = 8.0  # of a quiet room, before the script
_IDLE_S = (3.0, 7.5)
_GRACE_S = 10  # for a service that has fallen behind


# The fake microphone's clock starts at the first read.
_TELL_THE_START = """
import sys, time
from edgeturn.service.microphone import Microphone
def first_read(microphone, read=Microphone.read):
    Microphone.read = read
    print("recording since", time.monotonic(), file=sys.stderr)
    return read(microphone)
Microphone.read = first_read
"""


@dataclass(frozen=True)
class Setup:
    recognizer: str
    rate: int = RATE
    share: float | None = None  # of a core, once it is ready
    prelude: str = ""


@dataclass(frozen=True)
class Run:
    ready_s: float
    peak_mb: float
    idle_share: float
    idle_wakeups_per_s: float
    lost_audio_s: float
    events: list[dict[str, Any]]  # with `arrived`; all times are from the script's start


def tables(workload: Workload) -> Iterator[str]:
    script = Script(workload.sample(workload.size(12, 2)))
    none, moonshine, resampling = play(
        script, [Setup("none"), Setup("moonshine"), Setup("none", rate=48_000)]
    )
    rows = []
    for name, run in ("none", none), ("moonshine", moonshine):
        rows += [
            [f"Peak RSS, `{name}`", f"{run.peak_mb:.0f} MB"],
            [f"Start to ready, `{name}`", f"{run.ready_s:.2f} s"],
        ]
    for label, run in (
        ("`none`", none),
        ("`moonshine`", moonshine),
        ("`none` from 48 kHz", resampling),
    ):
        lag_s = LAG / RATE if run is resampling else 0
        delays_ms = [1000 * (event["arrived"] - event["t"] + lag_s) for event in run.events]
        p95 = f"{np.percentile(delays_ms, 95):.1f} ms"
        idle = f"{run.idle_share:.2%} of a core, {run.idle_wakeups_per_s:.0f} wake-ups a second"
        rows += [[f"Delay at p95 of {len(delays_ms)} events, {label}", p95]]
        rows += [[f"Idle, {label}", idle]]
    yield table("The live service", ["Measure", "edgeturn"], rows)


def play(script: Script, setups: Sequence[Setup]) -> list[Run]:
    """The services start one after another, and hear the script when all are ready."""
    starting, all_ready = Lock(), Barrier(len(setups), timeout=len(setups) * TIMEOUT_S)
    audio = np.concatenate([recording(LEAD_S), script.audio])

    def serve(setup: Setup, core: int, place: int) -> Run:
        with TemporaryDirectory() as folder, ExitStack() as stack:
            with starting:
                rig = stack.enter_context(Rig(Path(folder)))
                rig.microphone = FakeMicrophone(rig.folder, setup.rate)
                rig.microphone.unplug()
                subscriber = rig.subscribe()
                service, ready_s = _start(rig, setup, core)
                subscriber.await_availability("offline")
            all_ready.wait()
            with throttled(service.pid, setup.share) if setup.share else nullcontext():
                time.sleep(place)  # or they would all compute at the same moments
                rig.microphone.plug_in(audio)
                idle_share, wakeups_per_s, events = _watch(service, subscriber, script)
            peak_mb = memory_mb(service.pid)
            service.stop()
            subscriber.await_availability("offline")
            lost_s = subscriber.latest("health")["lost_audio_s"]
            return Run(ready_s, peak_mb, idle_share, wakeups_per_s, lost_s, events)

    with ThreadPoolExecutor(len(setups)) as pool:
        return list(pool.map(serve, setups, cycle(CORES), range(len(setups))))


def _start(rig: Rig, setup: Setup, core: int) -> tuple[ServiceProcess, float]:
    manager = rig.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(str(rig.folder / "notify"))
    manager.settimeout(TIMEOUT_S)
    started_at = time.monotonic()
    service = rig.run(
        *("--recognizer", setup.recognizer),
        config=f"recognizer.vosk_model = '{vosk_model()}'",
        environment={"NOTIFY_SOCKET": manager.getsockname()},
        prelude=_TELL_THE_START + setup.prelude,
        wrapper=("taskset", "--cpu-list", str(core)),
    )
    try:
        manager.recv(100)
    except TimeoutError:
        raise SystemExit(service.log) from None
    return service, time.monotonic() - started_at


def _watch(
    service: ServiceProcess, subscriber: Subscriber, script: Script
) -> tuple[float, float, list[dict[str, Any]]]:
    """The idle share of a core, the idle wake-ups a second, and the events."""
    service.await_log("recording since")
    origin = float(service.lines_with("recording since")[0].split()[-1])

    def usage_at(t: float) -> np.ndarray:
        time.sleep(max(origin + t - time.monotonic(), 0))
        tasks = Path(f"/proc/{service.pid}/task").glob("*/schedstat")
        cpu_ns, _, wakeups = np.sum([np.loadtxt(task) for task in tasks], axis=0)
        return np.array([cpu_ns / 1e9, wakeups])

    before, after = map(usage_at, _IDLE_S)
    idle_share, wakeups_per_s = (after - before) / (_IDLE_S[1] - _IDLE_S[0])
    usage_at(LEAD_S + script.length_s)
    subscriber.send("user", id="last")  # obeyed once all earlier audio is heard
    with suppress(TimeoutError):
        wait_until(lambda: subscriber.latest("state")["user"] == "last", timeout_s=_GRACE_S)
    events = []
    for message in subscriber.messages:
        if message.topic.endswith("/event"):
            event: dict[str, Any] = parse_object(message.payload)
            arrived = message.arrived_at - origin - LEAD_S
            events.append({**event, "t": event["t"] - LEAD_S, "arrived": arrived})
    return idle_share, wakeups_per_s, events
