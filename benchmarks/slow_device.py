"""A stand-in for a Pi: how long users really wait when the service has a tenth of a core.

It is the `live` benchmark, with each service throttled once it is ready. The wait lasts from the
labelled end of a turn to the arrival of the first `respond` decided after it. "Computing" is the
part beyond that event's `t`. An early `respond` is one decided inside a turn. This is no Pi: memory
and caches stay fast, and a cgroup lets about a millisecond of work at a time run at full speed.

The peers take the engine's place in the same service, so that all pay the same for ALSA and MQTT.
Their bar, delay and timeout are tuned for 5% of cut-offs on the test split. Silero hears the end of
speech late, so both waits are shortened by its median lag on the very turns that are played.

Vosk has a Korean model and hears the same English recordings. It builds its search graph as it
goes, so it first hears a dozen other turns at full speed; `engine` has a first turn's cost. What is
unanswered 10 s after the audio's end stays so. Lost audio shifts the clock, and later waits are not
to be trusted.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import smart_turn, throttle
from benchmarks.live import Run, Setup, play
from benchmarks.markdown import ms, table
from benchmarks.peers import WINDOW, Policy, PublishedMoonshine, Silero
from benchmarks.workload import CORES, Script, Workload, blocks, pinned
from edgeturn.audio import RATE
from edgeturn.evaluation.scores import TAIL_S

SHARE = 0.1
CUT_OFF_SHARE = 0.05

_AS_THE_ENGINE = """
from benchmarks.peers import Pipeline, Policy, PublishedMoonshine
from edgeturn.service import capture
from edgeturn.turns.engine import Engine
pipeline = Pipeline({policy!r}, {transcribe})
Engine.feed = lambda _, audio, reference: pipeline.feed(audio.tobytes())
capture.BATCH_READS = 1  # the engine, which is never fed, would always seem idle
"""
_WARMED_UP = """
from edgeturn import Engine, Models, replay
def warmed_up(config, load=Models.load):
    models = load(config)
    for file in {files!r}:
        list(replay(file, Engine(config, models)))
    return models
Models.load = warmed_up
"""


def tables(workload: Workload) -> Iterator[str]:
    count = workload.size(14, 2)
    script = Script(workload.sample(count))
    policy = _peers_policy(workload, script)
    PublishedMoonshine()  # downloaded before any clock runs

    others = [str(each.audio) for each in workload.sample(count + workload.size(12, 3))[count:]]

    def peer(transcribe: str = "") -> Setup:
        prelude = _AS_THE_ENGINE.format(policy=policy, transcribe=transcribe)
        return Setup("none", share=SHARE, prelude=prelude)

    setups = {
        "edgeturn, `none`": Setup("none", share=SHARE),
        "Silero + Smart Turn": peer(),
        "edgeturn, `moonshine`": Setup("moonshine", share=SHARE),
        "Silero + Smart Turn + Moonshine": peer("PublishedMoonshine().transcribe"),
        "edgeturn, `vosk`": Setup("vosk", share=SHARE, prelude=_WARMED_UP.format(files=others)),
    }
    runs = play(script, list(setups.values()))
    rows = [[name, *_cells(run, script)] for name, run in zip(setups, runs, strict=True)]
    header = ["Detector", "Mean wait", "Median", "Longest", "Mean computing"]
    header += ["Answered", "Early", "Audio lost", "Peak RSS"]
    yield table(f"With a tenth of a core, held by {throttle.method()}", header, rows)
    yield (
        f"The peers wait {ms(policy.delay_s)} above a probability of {policy.bar:.2f}, "
        f"and else {ms(policy.timeout_s)}."
    )


def waits_s(run: Run, script: Script) -> np.ndarray:
    """A row for each turn that was answered: the whole wait, and the computing in it."""
    responds = [event for event in run.events if event["event_type"] == "respond"]
    found = []
    for _, end_s in script.turns:
        for respond in [each for each in responds if 0 <= each["t"] - end_s < TAIL_S][:1]:
            found.append([respond["arrived"] - end_s, respond["arrived"] - respond["t"]])
    return np.array(found).reshape(-1, 2)


def _cells(run: Run, script: Script) -> list[str]:
    wait_s, computing_s = waits_s(run, script).T
    early = sum(
        event["event_type"] == "respond" and start_s < event["t"] < end_s
        for event in run.events
        for start_s, end_s in script.turns
    )
    times = [""] * 4
    if len(wait_s):
        times = [*map(ms, (wait_s.mean(), np.median(wait_s), wait_s.max(), computing_s.mean()))]
    answered = f"{len(wait_s)}/{len(script.turns)}"
    return [*times, answered, str(early), f"{run.lost_audio_s:g} s", f"{run.peak_mb:.0f} MB"]


def _peers_policy(workload: Workload, script: Script) -> Policy:
    recordings = workload.test_turns()[:: workload.size(1, 50)]
    with pinned(CORES):
        policy = smart_turn.tuned(recordings, smart_turn.probabilities(recordings), CUT_OFF_SHARE)
    silero = Silero()
    speech = [heard for block in blocks(script.audio) for heard in silero.feed(block)]
    ends_s = (np.flatnonzero(speech) + 1) * WINDOW / RATE
    lags_s = [ends_s[ends_s < end_s + 1].max(initial=0) - end_s for _, end_s in script.turns]
    lag_s = max(float(np.median(lags_s)), 0)
    return replace(policy, delay_s=policy.delay_s - lag_s, timeout_s=policy.timeout_s - lag_s)
