"""Every interface, with Moonshine, on the smallest and the largest inputs.

A cell is the CPU time and the peak RSS of a whole new process, start-up included, and the number
of turns that it committed. The two single turns are synthesised. The hour has a recorded turn each
minute in a quiet room. With 10,000 stored users, one of them says the one word.

The service hears a fake microphone whose clock is hurried. The Python API is fed 20 ms at a time.
The Wyoming server is sent the recording at once, and gives one transcript. `evaluate` plays each
turn at eleven patiences, reads no profiles, and refuses a recording of more than 120 s.
"""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks import wyoming
from benchmarks.markdown import table
from benchmarks.workload import Workload, hesitant_turn, memory_mb_in
from edgeturn.audio import RATE, Samples
from edgeturn.evaluation.scores import TAIL_S
from edgeturn.users.folder import RecordFolder
from edgeturn.users.profile import Profile
from edgeturn.users.record import Record, key_of
from examples.rig import Rig
from examples.rig.speech import recording

USER = "user-0"

# Its parent cannot ask: after a fork, the kernel's figure starts at the parent's own peak.
_TELL_THE_COST = """
import atexit, sys, time
atexit.register(lambda: print(
    f"CPU: {time.process_time()}", open("/proc/self/status").read(), file=sys.stderr
))
"""
_COMMAND = "from edgeturn.cli import main; main()"
_API = """
import soundfile
from edgeturn import Engine, load_config
from edgeturn.users.store import ProfileStore
config = load_config(sys.argv[1])
with ProfileStore(config.state_dir) as profiles:
    engine = Engine(config, profiles=profiles, user=sys.argv[2])
    for audio in soundfile.blocks(sys.argv[3], 32000, dtype="int16"):
        for at in range(0, len(audio), 320):
            for event in engine.feed(audio[at : at + 320]):
                print(event.to_dict())
    print(*(event.to_dict() for event in engine.finish()))
"""


@dataclass(frozen=True)
class Case:
    audio: Samples
    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / "recording.wav"

    @property
    def config(self) -> Path:
        return self.folder / "settings.toml"

    @property
    def state_dir(self) -> Path:
        return self.folder / "state"

    def prepare(self, users: int) -> None:
        soundfile.write(self.file, self.audio, RATE)
        self.config.write_text("state_dir = 'state'\nrecognizer.name = 'moonshine'")
        (profiles := RecordFolder(self.state_dir).path).mkdir(parents=True)
        for user in (f"user-{number}" for number in range(users)):
            record = Record(key_of(user)).updated(user, Profile(turns=1))
            (profiles / f"{record.key}.json").write_bytes(record.to_bytes())


def tables(workload: Workload) -> Iterator[str]:
    word, long = recording(0.5, "stop.", TAIL_S), hesitant_turn(workload.size(20, 2))
    minutes, users = workload.size((60, 10_000), (3, 100))
    inputs = {
        "One word": (word, 0),
        f"{len(long) / RATE - TAIL_S:.0f} s, {workload.size(20, 2)} pauses": (long, 0),
        f"{minutes} minutes": (_a_turn_each_minute(workload, minutes), 0),
        f"{users:,} users": (word, users),
    }
    interfaces = {
        "`run`": _service,
        "`replay`": _replay,
        "Python API": _api,
        "`wyoming`": _wyoming,
        "`evaluate`": _evaluate,
    }
    rows = [[name] for name in interfaces]
    for audio, stored in inputs.values():
        for row, measure in zip(rows, interfaces.values(), strict=True):
            with TemporaryDirectory() as folder:
                (case := Case(audio, Path(folder))).prepare(stored)
                row.append(measure(case))
    yield table("Each interface, start-up included", ["Interface", *inputs], rows)


def _a_turn_each_minute(workload: Workload, minutes: int) -> Samples:
    quiet = recording(60.0)
    turns = [each.samples(TAIL_S) for each in workload.sample(minutes)]
    return np.concatenate([part for turn in turns for part in (turn, quiet[len(turn) :])])


def _service(case: Case) -> str:
    length_s = len(case.audio) / RATE
    speed = 120 if length_s > 120 else 10
    with Rig(case.folder, speed) as rig:
        rig.microphone.unplug()
        subscriber = rig.subscribe()
        service = rig.run("--recognizer", "moonshine", prelude=_TELL_THE_COST)
        subscriber.await_availability("offline")
        subscriber.send("user", id=USER)
        subscriber.await_state(user=USER)
        rig.microphone.plug_in(case.audio)
        subscriber.await_availability("online")
        time.sleep(length_s / speed)
        service.stop()
        subscriber.await_availability("offline")
        lost_s = subscriber.latest("health")["lost_audio_s"]
        outcome = _count(len(subscriber.events("commit"))) + f", {lost_s:g} s lost" * (lost_s > 0)
        return _cell(service.log, outcome)


def _replay(case: Case) -> str:
    options = ["--json", "--config", case.config, "--user", USER, case.file]
    result = _python(_COMMAND, "replay", *options)
    return _cell(result.stderr, _count(result.stdout.count('"event_type": "commit"')))


def _api(case: Case) -> str:
    result = _python(_API, case.config, USER, case.file)
    return _cell(result.stderr, _count(result.stdout.count("'event_type': 'commit'")))


def _wyoming(case: Case) -> str:
    with wyoming.serving(case.folder, _TELL_THE_COST) as (server, uri):
        text = wyoming.upload(uri, case.audio, USER)
    return _cell(server.log, _count(len(text.split()), "word"))


def _evaluate(case: Case) -> str:
    result = _python(_COMMAND, "evaluate", "--config", case.config, case.file)
    return _cell(result.stderr, "scored" if result.stdout else "refused")


def _python(code: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", _TELL_THE_COST + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def _count(count: int, noun: str = "turn") -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _cell(log: str, outcome: str) -> str:
    if "Traceback" in log:
        raise SystemExit(log)
    cpu_s = float(re.findall(r"CPU: (\S+)", log)[0])
    return f"{cpu_s:.2f} s, {memory_mb_in(log):.0f} MB, {outcome}"
