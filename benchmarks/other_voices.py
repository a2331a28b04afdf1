"""A turn among other voices, and alone: with `voices.one_per_turn` off, and on.

Every voice is a recorded person, at a place of their own in one room. Levels are those of the
speech, after the room. The other talk starts up to 4 s before the request and goes on after it.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

from benchmarks.household import Household, household, recorded
from benchmarks.markdown import ms, table
from benchmarks.playing import models_for_a_turn, out_of
from edgeturn.audio import RATE
from edgeturn.config import Config, TurnSettings, VoiceSettings
from edgeturn.controls import Listen
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.scores import TAIL_S, Score
from edgeturn.events import Commit, Event, Respond
from edgeturn.turns.engine import Engine
from models.training.noises import coloured, unit_level
from models.training.playback import through
from models.training.rooms import clipped, gain, speech_of
from models.training.workers import in_parallel

LATER_S = 0.3  # than the answer in quiet
EDGE_S = 0.3  # a turn that reaches further than in quiet has taken in a word, or lost one
START_S = 4.5
OFF_AND_ON = False, True
_HISS_DB = -42

Change = Callable[[np.ndarray, float], np.ndarray]  # of a turn's sound, from a time on


class Scene:
    """One seed always gives the same user, turn, room and level."""

    def __init__(
        self, home: Household, seed: int, turns: Sequence[Recording], tail_s: float = 10
    ) -> None:
        self.home, self.rng = home, np.random.default_rng([12, seed])
        self.turn = turns[seed * 7919 % len(turns)]
        self.room, self.level = home.room(self.rng), self.rng.uniform(300, 3000)
        shift_s = START_S - self.turn.speech[0][0]
        spans = tuple((start + shift_s, end + shift_s) for start, end in self.turn.speech)
        self.placed = replace(self.turn, speech=spans)
        self._models = cache(lambda mode: models_for_a_turn([mode])[mode])
        self.hiss = coloured(round((self.placed.end_s + tail_s) * RATE), self.rng) * gain(_HISS_DB)

    def track(self, sound: np.ndarray, at_s: float, room: np.ndarray | None = None) -> np.ndarray:
        faded = np.pad(sound * signal.windows.tukey(len(sound), 160 / len(sound)), (0, RATE // 2))
        heard = through(self.room if room is None else room, faded)
        return np.pad(heard, (round(at_s * RATE), len(self.hiss)))

    def user(self, sound: np.ndarray | None = None) -> np.ndarray:
        plain = self.track(recorded(self.turn), START_S)
        track = plain if sound is None else self.track(sound, START_S)
        return track[: len(self.hiss)] / speech_of(plain, self.placed.speech).std()

    def another(self, turns: Sequence[Recording], of_the_user: bool = False) -> Recording | None:
        found = [
            each
            for each in turns
            if (each.speaker == self.turn.speaker) == of_the_user and each is not self.turn
        ]
        return found[self.rng.integers(len(found))] if found else None

    def spoken(self, turn: Recording, at_s: float, room: np.ndarray) -> np.ndarray:
        track, shift_s = self.track(recorded(turn), at_s, room), at_s - turn.speech[0][0]
        spans = tuple((start + shift_s, end + shift_s) for start, end in turn.speech)
        return track[: len(self.hiss)] / speech_of(track, spans).std()

    def talk(
        self, from_s: float, until_s: float, turns: Sequence[Recording]
    ) -> tuple[np.ndarray, str]:
        """One person after another, and their words."""
        room, track, texts = self.home.room(self.rng), np.zeros(len(self.hiss)), []
        while from_s < until_s and (turn := self.another(turns)):
            track += self.spoken(turn, from_s, room)
            from_s += turn.end_s - turn.speech[0][0] + self.rng.uniform(0.05, 0.4)
            texts.append(turn.text)
        return track, " ".join(texts)

    def play(
        self, sound: np.ndarray, mode: str, one_voice: bool, listen_s: float | None = None
    ) -> list[Event]:
        turns = TurnSettings(mode="always" if listen_s is None else "on_request")
        engine = Engine(Config(turns=turns, voices=VoiceSettings(one_voice)), self._models(mode))
        audio = clipped((sound + self.hiss[: len(sound)]) * self.level)
        at = round((listen_s or 0) * RATE)
        events = engine.feed(audio[:at]) + (engine.control(Listen()) if listen_s else [])
        return events + engine.feed(audio[at:]) + engine.finish()


@cache
def _requests(home: Household) -> list[Recording]:
    """As many coffee orders as read sentences."""
    read = [turn for turn in home.turns if turn.corpus in ("speechocean", "an4")]
    return read[:: max(len(read) // len(home.orders), 1)] + home.orders


@cache
def _talkers(home: Household) -> list[Recording]:
    turns = [turn for turn in home.turns if turn.corpus in ("speechocean", "an4")]
    return [turn for turn in turns if max(turn.pauses_s, default=0) < 0.6]


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z']+", text.lower())


def _commits(events: list[Event], turn: Recording) -> list[Commit]:
    """Those that reach into the turn."""
    commits = [event for event in events if isinstance(event, Commit)]
    return [each for each in commits if each.end > turn.speech[0][0] and each.start < turn.end_s]


def _answered_s(events: list[Event], commit: Commit) -> float:
    return [each.t for each in events if isinstance(each, Respond) and each.turn == commit.turn][-1]


@dataclass(frozen=True)
class Outcome:
    in_time: bool = False
    clean: bool = False  # of the other's words
    whole: bool = False


def over_talk(
    home: Household, seed: int, mode: str, under_db: float, setting: str
) -> list[Outcome] | None:
    """None if the request is not one turn even in quiet."""
    scene = Scene(home, seed, _requests(home))
    rng, turn, user = scene.rng, scene.placed, scene.user()
    listen_s = None if setting == "always" else START_S - rng.uniform(0.1, 1.0)
    from_s = START_S + rng.uniform(0.2, 1) if setting == "late" else rng.uniform(0.5, 2.5)
    talk, text = scene.talk(from_s, turn.end_s + 4, _talkers(home))
    quiet = scene.play(user, mode, False, listen_s)
    if len(in_quiet := _commits(quiet, turn)) != 1:
        return None
    theirs = {*_words(text)} - {*_words(f"{turn.text} {in_quiet[0].text}")}
    both = (scene.play(user + talk * gain(-under_db), mode, x, listen_s) for x in OFF_AND_ON)
    return [_outcome(events, quiet, turn, theirs) for events in both]


def _outcome(events: list[Event], quiet: list[Event], turn: Recording, theirs: set[str]) -> Outcome:
    if len(commits := _commits(events, turn)) != 1:
        return Outcome()
    (wanted,), (commit,), heard = _commits(quiet, turn), commits, _words(commits[0].text)
    is_longer = len(heard) > len(_words(wanted.text))
    has_their_word = is_longer and not theirs.isdisjoint([*heard[:1], *heard[-1:]])
    more_s = wanted.start - commit.start, commit.end - wanted.end
    return Outcome(
        _answered_s(events, commit) <= _answered_s(quiet, wanted) + LATER_S,
        max(more_s) < EDGE_S and not has_their_word,
        min(more_s) > -EDGE_S,
    )


def is_merged(home: Household, seed: int, mode: str, same_speaker: bool) -> list[bool] | None:
    """Whether speech within 3 dB, that starts in the restore window, is joined to the turn."""
    scene = Scene(home, seed, _talkers(home) if same_speaker else _requests(home))
    user, rng = scene.user(), scene.rng
    quiet = scene.play(user, mode, False)
    later = scene.another(_talkers(home) if same_speaker else _requests(home), same_speaker)
    if len(commits := _commits(quiet, scene.placed)) != 1 or not later:
        return None
    at_s = _answered_s(quiet, commits[0]) + rng.uniform(0.05, 0.6)
    room = scene.room if same_speaker else home.room(rng)
    sound = user + scene.spoken(later, at_s, room) * gain(rng.uniform(-3, 3))
    both = (_commits(scene.play(sound, mode, each), scene.placed) for each in OFF_AND_ON)
    return [any(commit.end > at_s + EDGE_S for commit in commits) for commits in both]


def _from(at_s: float, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    share = np.interp(np.arange(len(before)) / RATE, (at_s - 0.05, at_s + 0.05), (0, 1))
    return before * (1 - share) + after * share


def turning_away(sound: np.ndarray, at_s: float) -> np.ndarray:
    """8 dB softer, and duller by 6 dB an octave from 1.5 kHz."""
    return _from(at_s, sound, signal.lfilter(*signal.butter(1, 1500, fs=RATE), sound) * gain(-8))


def trailing_off(sound: np.ndarray, at_s: float) -> np.ndarray:
    """Fading by 18 dB."""
    return sound * gain(np.interp(np.arange(len(sound)), (at_s * RATE, len(sound)), (0, -18)))


def raising_the_voice(sound: np.ndarray, at_s: float) -> np.ndarray:
    """12 dB louder, brighter, and 6% higher."""
    at = round(at_s * RATE)
    rest = soxr.resample(signal.lfilter([1, -0.5], 1, sound[at:]), RATE * 1.06, RATE)
    rest = np.pad(unit_level(rest) * sound[at:].std(), (at, len(sound)))[: len(sound)]
    return _from(at_s, sound * gain(-6), rest * gain(6))


CHANGES: dict[str, Change] = {
    "As recorded": lambda sound, _: sound,
    "Turning away": turning_away,
    "Trailing off": trailing_off,
    "Raising the voice": raising_the_voice,
}


def alone(home: Household, seed: int, mode: str, change: str) -> list[tuple[Score, bool]]:
    """The turn's score, and whether one commit holds it from its first word to its last."""
    scene = Scene(home, seed, lone_turns(home))
    sound, turn = recorded(scene.turn), scene.placed
    user = scene.user(CHANGES[change](sound, len(sound) / RATE * scene.rng.uniform(0.3, 0.7)))
    both = [scene.play(user[: round((turn.end_s + TAIL_S) * RATE)], mode, x) for x in OFF_AND_ON]
    return [(Score.of(turn, events), _is_whole(_commits(events, turn), turn)) for events in both]


def _is_whole(commits: list[Commit], turn: Recording) -> bool:
    reaches = [each.start < START_S + EDGE_S and each.end > turn.end_s - EDGE_S for each in commits]
    return reaches == [True]


@cache
def lone_turns(home: Household) -> list[Recording]:
    turns = {turn.id: turn for turn in [*home.turns, *home.orders]}.values()
    return [turn for turn in turns if turn.end_s - turn.speech[0][0] > 0.8]


_SETTINGS = {
    "on_request": ("After `listen`", (10, 15, 22)),
    "always": ("Always listening", (10, 15)),
    "late": ("After `listen`; the talk starts during the request", (15,)),
}


def talk_table(home: Household, count: int, mode: str) -> str:
    rows = []
    for setting, (name, levels_db) in _SETTINGS.items():
        for under_db in levels_db:
            off, on = _each(over_talk, home, count, mode, under_db, setting)
            good = [sum(each.in_time and each.clean for each in part) for part in (off, on)]
            parts = [sum(getattr(each, key) for each in on) for key in vars(Outcome())]
            rows.append([name, f"{under_db} dB", *(out_of(n, len(on)) for n in good + parts)])
    header = ["Scene", "Under", "In time and clean: off", "On", "In time", "Clean", "Whole"]
    return table("A request over other talk", header, rows)


def window_table(home: Household, count: int, mode: str) -> str:
    rows = []
    for name, same in ("Another person", False), ("The same person", True):
        both = _each(is_merged, home, count, mode, same)
        rows.append([name, *(out_of(sum(each), len(each)) for each in both)])
    return table("Speech in the restore window", ["Who", "Merged: off", "On"], rows)


def alone_table(home: Household, count: int, mode: str) -> str:
    rows = []
    for change in CHANGES:
        both = _each(alone, home, count, mode, change)
        scores = [Score.pooled(score for score, _ in part) for part in both]
        whole = [out_of(sum(is_whole for _, is_whole in part), len(part)) for part in both]
        cut_offs = [out_of(score.cut_offs, score.pauses) for score in scores]
        rows.append([change, *cut_offs, *(ms(score.wait_s) for score in scores), *whole])
    header = ["The user", "Cut-offs: off", "On", "Wait: off", "On", "Whole: off", "On"]
    return table("With no other voice", header, rows)


def _each(job: Callable, home: Household, count: int, *arguments: object) -> list:
    """The results with the setting off, and those with it on."""
    results = in_parallel(job, [(home, seed, *arguments) for seed in range(count)], job.__name__)
    return list(zip(*filter(None, results), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.other_voices", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--scenes", type=int, default=150, help="for each row")
    parser.add_argument("--recognizer", choices=("moonshine", "none"), default="moonshine")
    args = parser.parse_args()
    home = household(args.data, args.split)
    for make in talk_table, window_table, alone_table:
        print(make(home, args.scenes, args.recognizer), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
