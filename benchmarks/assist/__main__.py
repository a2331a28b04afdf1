"""From the end of speech to the action: the satellite, beside Home Assistant's own pipeline.

Both hear the same audio in real time, from half a second before the speech, with no wake word.
The satellite is `edgeturn run` on libasound, with its replies echoing in its microphone.

delay    from the end of speech to Home Assistant's call of the right service
right    that call was the last, and came once after the speech's last part began
cut off  the command was made final without its last part

Recorded turns are no commands of this home, so only their cut-offs are counted, and not live.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.assist import stock
from benchmarks.assist.commands import FINAL, HARMLESS, HESITANT, Command, spoken_commands
from benchmarks.assist.server import RealHomeAssistant
from benchmarks.assist.voice import Voice
from benchmarks.markdown import table
from benchmarks.playing import load_models
from edgeturn import Commit, Config, Engine, Respond
from edgeturn.audio import RATE
from edgeturn.config import AssistSettings, TurnSettings
from edgeturn.controls import Listen
from edgeturn.evaluation.recordings import load_manifest
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.integrations.assist.home import fetch_names, find_device
from edgeturn.integrations.assist.satellite import known_sentences
from edgeturn.integrations.assist.server import Server
from edgeturn.turns.models import Models
from examples.rig import FakeLoudspeaker, FakeMicrophone, Rig
from examples.rig.rig import NAME
from examples.rig.witness import Witness

LISTEN_AT_S = 0.5
RECORDED_TURNS = 300


@dataclass(frozen=True)
class Outcome:
    delay_s: float | None  # None unless it was right
    is_cut_off: bool
    is_wrong: bool  # something else was done, and stayed so
    was_undone: bool


def judge(command: Command, began_at: float, witness: Witness, is_cut_off: bool) -> Outcome:
    done = [each for each in witness.seen if 0 < each.at - began_at < len(command.samples) / RATE]
    late = [each for each in done if each.at > began_at + command.last_part_s]
    is_right = [each.what for each in late].count(command.action) == 1
    is_right = is_right and late[-1].what == command.action
    delay_s = late[-1].at - began_at - command.end_s if is_right else None
    return Outcome(delay_s, is_cut_off, bool(done) and not is_right, is_right and len(done) > 1)


def through_the_satellite(
    commands: list[Command], settings: AssistSettings, witness: Witness, folder: Path
) -> list[Outcome]:
    with Rig(folder) as rig:
        rig.microphone = FakeMicrophone(folder, in_room=True)
        assistant, loudspeaker = rig.subscribe(), FakeLoudspeaker(folder)
        service = rig.run(
            *("--assist", str(settings.url), "--token-file", str(settings.token_file)),
            *("--area", "Kitchen", "--playback-device", loudspeaker.name),
            *("--recognizer", "moonshine", "--no-learning"),
            config='turns.mode = "on_request"',
        )
        service.await_log("knows")
        assistant.await_availability("online")
        starts_s = np.cumsum([0, *(len(each.samples) / RATE for each in commands)])
        audio = np.concatenate([each.samples for each in commands])
        began_at = time.monotonic() - BLOCK_S  # the period that is being recorded gets its start
        for part in audio[: 5 * RATE], audio[5 * RATE :]:  # all of it would take a while to queue
            rig.microphone.play(part)
        for start_s in starts_s:
            time.sleep(max(began_at + start_s + LISTEN_AT_S - time.monotonic(), 0))
            assistant.send("listen")
    events = [
        (m.arrived_at, json.loads(m.payload)) for m in assistant.messages if "/event" in m.topic
    ]
    offset_s = min(at - event["t"] for at, event in events) - began_at
    ends_s = [event["end"] + offset_s for _, event in events if event["event_type"] == "commit"]
    return [
        judge(each, began_at + s, witness, any(0 < e - s < each.last_part_s for e in ends_s))
        for each, s in zip(commands, starts_s, strict=False)
    ]


def through_its_own_pipeline(
    commands: list[Command], server: Server, witness: Witness
) -> Iterator[Outcome]:
    device = find_device(witness.session, NAME)
    assert device
    for command in commands:
        began_at, audio = time.monotonic() + 0.1, command.samples[round(LISTEN_AT_S * RATE) :]
        ended_s = stock.stream(server, audio, began_at, end_stage="tts", device_id=device.id)
        time.sleep(0.5)
        is_cut_off = ended_s is not None and ended_s + LISTEN_AT_S < command.end_s
        yield judge(command, began_at - LISTEN_AT_S, witness, is_cut_off)


def row(name: str, system: str, outcomes: list[Outcome]) -> list[str]:
    delays_s = [each.delay_s for each in outcomes if each.delay_s is not None]
    counts = [
        sum(vars(each)[key] for each in outcomes)
        for key in ("is_wrong", "is_cut_off", "was_undone")
    ]
    delays = [f"{each:.2f} s" for each in np.percentile(delays_s or [np.nan], [50, 90])]
    return [name, system, f"{len(delays_s)}/{len(outcomes)}", *delays, *map(str, counts)]


def recorded_rows(data: Path, server: Server, models: Models, count: int) -> list[list[str]]:
    paused = [each for each in load_manifest(data / "turns/test.jsonl") if len(each.speech) > 1]
    final = early = own = 0
    for turn in random.Random(0).sample(paused, count):
        audio, last_part_s = turn.samples(4.0), turn.speech[-1][0]
        engine = Engine(Config(turns=TurnSettings(mode="on_request")), models)
        events = engine.control(Listen()) + engine.feed(audio) + engine.finish()
        final += any(isinstance(each, Commit) and each.end < last_part_s for each in events)
        early += any(isinstance(each, Respond) and each.end < last_part_s for each in events)
        ended_s = stock.stream(server, audio, None, end_stage="stt")
        own += ended_s is not None and ended_s < last_part_s
    return [["The satellite", str(final), str(early)], ["Its own pipeline", str(own), str(own)]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--every", type=int, default=1, help="take only each so many")
    parser.add_argument("python", type=Path, help="one that has Home Assistant")
    args = parser.parse_args()
    groups = {"Lights and levels": HARMLESS, "Locks and covers": FINAL, "With a pause": HESITANT}
    commands = [c for g in groups.values() for c in spoken_commands(g, args.data)][:: args.every]
    models = load_models("moonshine")
    with TemporaryDirectory() as folder, ExitStack() as stack:
        voice = Voice(models.recognizer)
        home = RealHomeAssistant(args.python.absolute(), Path(folder, "core"), voice.port)
        home.start()
        stack.callback(home.stop)
        server, witness = Server(home.settings), stack.enter_context(Witness(home.settings))
        voice.sentences = known_sentences(Config(), "en", fetch_names(witness.session))
        outcomes = {
            "The satellite": through_the_satellite(commands, home.settings, witness, Path(folder)),
            "Its own pipeline": list(through_its_own_pipeline(commands, server, witness)),
        }
        rows = [
            row(name, system, [o for c, o in zip(commands, found, strict=True) if c.text in group])
            for name, group in {"All without a pause": HARMLESS | FINAL, **groups}.items()
            for system, found in outcomes.items()
        ]
        header = [
            "Commands",
            "Through",
            "Right",
            "Median delay",
            "p90",
            "Wrong",
            "Cut off",
            "Undone",
        ]
        print(table("Commands to Home Assistant", header, rows), flush=True)
        count, models = RECORDED_TURNS // args.every, replace(models, sentences=voice.sentences)
        voice.sentences = None  # their words don't matter
        rows = recorded_rows(args.data, server, models, count)
        header = ["Through", "Cut off", "Answered in a pause"]
        print(table(f"{count} recorded turns with pauses", header, rows))


if __name__ == "__main__":
    main()
