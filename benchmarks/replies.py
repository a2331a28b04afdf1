"""A device that hears its own replies, with no reference: are the turns the user's, and whole?

A recorded request is followed by a synthetic reply, each through its own response of the room. A
scene is right if there is one commit for each thing that the user said, which starts within 0.2 s
of it and ends within 0.4 s, and no other. `ignored_speech` counts as flagged.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from benchmarks.household import Household, household, recorded, synthesised
from benchmarks.markdown import table
from benchmarks.playing import load_models, out_of
from edgeturn import Commit, Config, Engine, Event
from edgeturn.audio import RATE
from edgeturn.config import TurnSettings
from edgeturn.controls import Act, Control, Listen, Speaking, Spoken
from edgeturn.hearing.segmenter import Span
from models.training.noises import coloured, unit_level
from models.training.playback import small_loudspeaker, through
from models.training.rooms import clipped, gain
from models.training.workers import in_parallel

QUESTIONS = ("Shall I unlock the back door?", "Do you want me to start the washing machine now?")
STATEMENTS = (
    "The heating is set to nineteen degrees, and the windows upstairs are closed.",
    "I have added oat milk and lemons to your shopping list.",
    "Okay, done.",
)
NUMERALS = ("21 degrees in the bedroom.", "7:45, and 3 alarms are set.", "12 minutes to go.")
ANSWERS = ("Don't unlock the back door.", "Not now, start it at noon.", "Unlock the back door.")
FORECAST = (
    "Tomorrow will start with fog in the valleys, which should clear by noon, "
    "and the afternoon will be dry and mild, with a light wind from the west."
)
UNFINISHED = ("Set an alarm for,", "Put some music on in the,", "Send a message to,")

_LENGTH_S = 24

Item = TypeVar("Item")


@dataclass
class Scene:
    home: Household
    rng: np.random.Generator
    echo_cancelled: bool = False
    on_request: bool = False
    controls: list[tuple[float, Control]] = field(default_factory=list)
    said: list[Span] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sound = coloured(_LENGTH_S * RATE, self.rng) * gain(-self.rng.uniform(30, 50))
        self.assistant, self.other_voice = self.rng.permutation(self.home.voices)[:2]
        self._user_room = self.home.room(self.rng)
        self._device_room = small_loudspeaker(self.home.room(self.rng), self.rng)
        brisk = [
            turn
            for turn in self.home.turns
            if turn.corpus != "getgoing" and len(turn.speech) == 1 and turn.end_s < 4
        ]
        first = self.any_of(brisk)
        self.turns = [first, self.any_of([each for each in brisk if each.speaker == first.speaker])]

    def any_of(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def say(self, sound: np.ndarray, at_s: float, is_turn: bool = True) -> float:
        end_s = self._add(self._user_room, sound, at_s, self.rng.uniform(-2, 2))
        self.said += [(at_s, end_s)] * is_turn
        return end_s

    def request(self) -> float:
        """Returns when the reply is due."""
        return self.say(recorded(self.turns[0]), 0.8) + self.rng.uniform(1.0, 3.0)

    def sound_reply(self, text: str, at_s: float, level_db: float) -> float:
        return self.sound_device(synthesised(text, self.assistant), at_s, level_db)

    def sound_device(self, sound: np.ndarray, at_s: float, level_db: float) -> float:
        return self._add(self._device_room, sound, at_s, level_db)

    def reply(self, text: str, at_s: float, level_db: float, delay_s: float = 0.05) -> float:
        """Returns when its sound ends."""
        self.controls.append((at_s, Speaking(text)))
        return self.sound_reply(text, at_s + delay_s, level_db)

    def spoken(self, at_s: float) -> None:
        self.controls.append((at_s, Spoken()))

    def level_db(self) -> float:
        return self.any_of((5, 0, 0, -6, -15))

    def _add(self, room: np.ndarray, dry: np.ndarray, at_s: float, level_db: float) -> float:
        sound = through(room, np.pad(dry, (0, RATE // 2)))
        place = self.sound[round(at_s * RATE) :][: len(sound)]
        place += sound / sound[: len(dry)].std() * gain(level_db)
        return at_s + len(dry) / RATE


def answer_at_once(scene: Scene) -> None:
    end_s = scene.reply(scene.any_of(QUESTIONS), scene.request(), scene.level_db())
    scene.spoken(end_s + scene.any_of((0, 0, -0.3, 0.1)))
    answers = (
        recorded(scene.turns[1]),
        recorded(scene.any_of([each for each in scene.home.words if each.text in ("yes", "no")])),
        synthesised(scene.any_of(ANSWERS), scene.other_voice),
    )
    scene.say(scene.any_of(answers), end_s + scene.any_of((0.1, 0.1, 0.25)))


def plain(scene: Scene) -> None:
    end_s = scene.reply(scene.any_of(QUESTIONS + STATEMENTS), scene.request(), scene.level_db())
    scene.spoken(end_s - scene.any_of((0, 0.3)))


def numeral(scene: Scene) -> None:
    delay_s = scene.rng.uniform(0.05, 0.6)
    scene.spoken(scene.reply(scene.any_of(NUMERALS), scene.request(), scene.level_db(), delay_s))


def late(scene: Scene) -> None:
    text = scene.any_of(QUESTIONS + STATEMENTS + NUMERALS)
    scene.spoken(scene.reply(text, scene.request(), scene.level_db(), delay_s=3))


def gap(scene: Scene) -> None:
    first, second = scene.any_of(STATEMENTS), scene.any_of(QUESTIONS + NUMERALS)
    at_s, level_db = scene.request(), scene.level_db()
    scene.controls.append((at_s, Speaking(f"{first} {second}")))
    end_s = scene.sound_reply(first, at_s + 0.05, level_db)
    scene.spoken(scene.sound_reply(second, end_s + 3, level_db))


def lag(scene: Scene) -> None:
    text, delay_s = scene.any_of(QUESTIONS + STATEMENTS), scene.any_of((0.8, 0.8, 0.05))
    scene.spoken(scene.reply(text, scene.request(), scene.level_db(), delay_s) - 0.8)


def listen_after_a_lagging_reply(scene: Scene) -> None:
    end_s = scene.reply(scene.any_of(QUESTIONS), scene.request() + 2, scene.level_db(), 0.5)
    scene.spoken(end_s - 0.5)
    scene.on_request = True
    scene.controls += [(0.5, Listen()), (end_s - 0.5, Listen())]
    scene.say(recorded(scene.turns[1]), end_s + scene.any_of((0.1, 0.6)))


def during_a_hold(scene: Scene) -> None:
    end_s = scene.say(synthesised(scene.any_of(UNFINISHED), scene.other_voice), 0.8)
    at_s = end_s + scene.rng.uniform(0.3, 0.7)
    scene.spoken(scene.reply(scene.any_of(QUESTIONS + STATEMENTS), at_s, scene.level_db()))


def faint_remainder(scene: Scene) -> None:
    scene.echo_cancelled = True
    text, level_db = scene.any_of(QUESTIONS + STATEMENTS), -scene.rng.uniform(25, 40)
    scene.sound *= gain(-15)
    scene.spoken(scene.reply(text, scene.request(), level_db, scene.any_of((0.05, 0.5))))


def _over_a_reply(scene: Scene, sound: np.ndarray, act: Act, is_turn: bool) -> None:
    scene.echo_cancelled, at_s = True, scene.request() + 2
    scene.controls.append((at_s, Speaking(FORECAST, act)))
    scene.spoken(scene.sound_reply(FORECAST, at_s, scene.any_of((-35, -100))))
    scene.say(sound, at_s + scene.rng.uniform(1, 3), is_turn)


def _agreement(scene: Scene) -> np.ndarray:
    said = [each for each in scene.home.turns if each.text in ("yeah", "okay", "ok")]
    return scene.any_of(
        [
            synthesised(scene.any_of(("Yeah.", "Okay.")), scene.other_voice),
            *([recorded(scene.any_of(said))] if said else []),
            _hum(scene.rng),
        ]
    )


def _hum(rng: np.random.Generator) -> np.ndarray:
    """A made-up "mm-hm": two nasal syllables, the second higher."""
    t = np.arange(round(rng.uniform(0.45, 0.65) * RATE)) / RATE
    along, harmonics = t / t[-1], np.arange(1, 20)[:, None]
    hertz = rng.uniform(95, 220) * np.interp(along, (0, 0.4, 0.6, 1), (1, 0.95, 1.15, 1.25))
    nose = 1 / (1 + (harmonics * hertz / 280) ** 3)
    sound = (nose * np.sin(2 * np.pi * harmonics * np.cumsum(hertz) / RATE)).sum(axis=0)
    return unit_level(
        sound * np.interp(along, (0, 0.1, 0.4, 0.5, 0.6, 0.85, 1), (0, 1, 1, 0.15, 1, 1, 0))
    )


def murmur(scene: Scene) -> None:
    _over_a_reply(scene, _agreement(scene), "statement", is_turn=False)


def stop(scene: Scene) -> None:
    said = scene.any_of([each for each in scene.home.words if each.text in ("stop", "no")])
    _over_a_reply(scene, recorded(said), "statement", is_turn=True)


def yeah_to_a_question(scene: Scene) -> None:
    _over_a_reply(scene, synthesised("Yeah.", scene.other_voice), "yes_no_question", is_turn=True)


def _talk_over(scene: Scene, level_db: float, after_s: float) -> None:
    at_s = scene.request()
    scene.spoken(scene.reply(FORECAST, at_s, level_db))
    scene.say(recorded(scene.turns[1]), at_s + after_s)


def over_a_softer_reply(scene: Scene) -> None:
    _talk_over(scene, -scene.rng.uniform(10, 20), scene.rng.uniform(3, 4))


def over_a_swelling_reply(scene: Scene) -> None:
    at_s, after_s = scene.request(), scene.rng.uniform(3, 4)
    reply, level_db = synthesised(FORECAST, scene.assistant), -scene.rng.uniform(14, 22)
    swell_s = after_s + scene.rng.uniform(-1, 1), after_s + 1.5
    swell_db = np.interp(np.arange(len(reply)) / RATE, swell_s, (-4, 0))
    scene.controls.append((at_s, Speaking(FORECAST)))
    scene.spoken(scene.sound_device(reply * gain(swell_db), at_s + 0.05, level_db))
    scene.say(recorded(scene.turns[1]), at_s + after_s)


KINDS: dict[str, Callable[[Scene], None]] = {
    "A reply": plain,
    "An answer 0.1 to 0.25 s after it": answer_at_once,
    "It starts with a numeral": numeral,
    "It starts 3 s late": late,
    "It has a gap of 3 s": gap,
    "It lags `spoken` by 0.8 s": lag,
    "It comes during a `hold`": during_a_hold,
    "The user talks over it, 10 to 20 dB louder": over_a_softer_reply,
    "Echo cancelled: a faint remainder": faint_remainder,
    'Echo cancelled: "yeah" or a hum over a statement': murmur,
    'Echo cancelled: "stop" or "no" over it': stop,
    'Echo cancelled: "yeah" over a question': yeah_to_a_question,
    "On request: `listen` comes 0.5 s before its end": listen_after_a_lagging_reply,
    "The user talks over it, 14 to 22 dB louder, and it swells by 4 dB": over_a_swelling_reply,
}


def play(scene: Scene, mode: str, with_text: bool) -> list[Event]:
    turns = TurnSettings(echo_cancelled=scene.echo_cancelled)
    config = Config(turns=replace(turns, mode="on_request") if scene.on_request else turns)
    engine, level = Engine(config, load_models(mode)), scene.rng.uniform(300, 3000)
    last_s = max(*(t for t, _ in scene.controls), *(end_s for _, end_s in scene.said))
    samples, events, position = clipped(scene.sound[: round((last_s + 4) * RATE)] * level), [], 0
    for t, control in sorted(scene.controls, key=lambda each: each[0]):
        if isinstance(control, Speaking) and not with_text:
            control = Speaking(act=control.act)
        events += engine.feed(samples[position : round(t * RATE)]) + engine.control(control)
        position = round(t * RATE)
    return events + engine.feed(samples[position:]) + engine.finish()


def is_right(said: list[Span], commits: list[Commit]) -> bool:
    """An answer that follows the request soon may join it."""
    if len(said) == 2 and len(commits) == 1 and said[1][0] - said[0][1] < 3:
        said = [(said[0][0], said[1][1])]
    return len(commits) == len(said) and all(
        abs(commit.start - start_s) < 0.2 and abs(commit.end - end_s) < 0.4
        for commit, (start_s, end_s) in zip(commits, said, strict=True)
    )


def trial(data: Path, split: str, kind: str, seed: int, mode: str, text: bool) -> tuple[bool, bool]:
    scene = Scene(household(data, split), np.random.default_rng([list(KINDS).index(kind), seed]))
    KINDS[kind](scene)
    commits = [event for event in play(scene, mode, text) if isinstance(event, Commit)]
    return is_right(scene.said, commits), any(commit.ignored_speech for commit in commits)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.replies", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--scenes", type=int, default=60, help="of each kind")
    args = parser.parse_args()
    setups, rows = (("moonshine", True), ("none", False)), []
    jobs = [
        (args.data, args.split, kind, seed, *setup)
        for kind in KINDS
        for setup in setups
        for seed in range(args.scenes)
    ]
    results = np.reshape(in_parallel(trial, jobs, "scenes"), (len(KINDS), len(setups), -1, 2))
    for kind, found in (*zip(KINDS, results, strict=True), ("All", np.hstack(list(results)))):
        right, flagged = found[..., 0], found[0, :, 1] & found[0, :, 0]
        counts = (right[0], flagged, right[1])
        rows.append([kind, *(out_of(int(each.sum()), len(each)) for each in counts)])
    header = ["Scene", "Right", "Right, but flagged", "Right with `none` and no `text`"]
    print(table("Replies without a reference", header, rows))


if __name__ == "__main__":
    main()
