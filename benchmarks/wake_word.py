"""The wake word: how often it is missed or falsely heard, what becomes of the request, and its CPU.

The synthetic voices say each built-in wake word. With `--recordings`, real people say "Alexa" too,
and a recorded order is joined on. "The model alone" is with the recognizer's second opinion off.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import soxr

from benchmarks.echo import playback, said
from benchmarks.household import Household, household, recorded, synthesised
from benchmarks.markdown import table
from benchmarks.playing import load_models, out_of
from benchmarks.replies import FORECAST
from edgeturn import Commit, Config, Engine, Event, Wake
from edgeturn.audio import RATE, Samples
from edgeturn.audio.files import read_audio
from edgeturn.config import TurnSettings, WakeWordSettings
from edgeturn.controls import Control, Listen, Speaking, Spoken
from edgeturn.evaluation.recordings import find_speech
from edgeturn.languages import ENGLISH
from edgeturn.wake.models import load_wake_words
from models.training.noises import coloured, unit_level
from models.training.playback import draw_path, talk, through
from models.training.rooms import clipped, gain
from models.training.voices import VOICE_RATE, piper
from models.training.workers import in_parallel

SPELLINGS = {  # for the synthesiser
    "okay_nabu": "Okay nahboo",
    "hey_jarvis": "Hey Jarvis",
    "hey_mycroft": "Hey Mycroft",
    "alexa": "Alexa",
}
REQUESTS = {
    "dev": (
        *("Turn on the kitchen light.", "Open the garage door.", "Stop.", "What time is it?"),
        *("Don't open the gate.", "Set a timer for ten minutes.", "Add milk to my list."),
        *("Is the door locked?", "Unlock the door.", "Play some music.", "How warm is it?"),
    ),
    "test": (
        *("Switch off the heating.", "Cancel.", "Are the windows shut?", "Do not disturb me."),
        *("Unmute the television.", "Start the dishwasher.", "Who is at the door?"),
        *("Increase the volume.", "Lock the car.", "Find my phone.", "Remind me to call home."),
    ),
}
NEAR_MISSES = (
    *("Alex, dinner is ready.", "I like salad.", "The election is next week.", "Relax a little."),
    *("Okay, now go to bed.", "Okay, no problem.", "Hey Travis, come here.", "Hey, nervous?"),
    *("Hey, my coffee is cold.", "Microsoft called today.", "Hey, Minecraft is on."),
)
START_S = 5.0
_FIRST_TEST_RECORDING = 160


@dataclass(frozen=True)
class Situation:
    pause_s: tuple[float, float] = (0.25, 2.0)  # after the wake word
    levels: tuple[float, float] = (500, 3000)  # RMS
    other: str = ""  # sound
    other_db: float = 0.0


SITUATIONS = {
    "After a pause": Situation(),
    "In one breath": Situation(pause_s=(0, 0)),
    "A very quiet microphone": Situation(levels=(20, 80)),
    "Kitchen noise, 10 dB under": Situation(other="dishes", other_db=-10),
    "Talk just before, as loud": Situation(other="talk"),
    "Over playback as loud, with a reference": Situation(other="playback"),
    "Over a reply 10 dB under, with none": Situation(other="reply", other_db=-10),
}


@dataclass(frozen=True)
class Saying:
    name: str
    word: np.ndarray
    request: np.ndarray
    text: str
    joined: np.ndarray | None = None  # both in one breath, where they were said so


@dataclass(frozen=True)
class Outcome:
    woke_alone: bool
    woke: bool
    is_one_turn: bool
    starts_rightly: bool
    starts_rightly_after_listen: bool  # in the same scene without the wake word


def engine(names: Iterable[str], decides_alone: bool = False) -> Engine:
    settings, models = WakeWordSettings(tuple(map(Path, names))), load_models("moonshine")
    loaded = load_wake_words(settings, models.recognizer)
    words = tuple(replace(each, decides_alone=decides_alone) for each in loaded)
    return Engine(Config(wake_word=settings), replace(models, wake_words=words))


@cache
def synthetic(name: str, text: str, voice: str) -> Saying:
    rng, spelling = np.random.default_rng(0), SPELLINGS[name]
    sounds = (
        *piper([f"{spelling},", text], voice, 1.15, rng),
        *piper([f"{spelling} {text[0].lower()}{text[1:]}"], voice, 1.15, rng),
    )
    word, request, joined = (unit_level(soxr.resample(each, VOICE_RATE, RATE)) for each in sounds)
    return Saying(name, word, request, text, joined)


def speech_for(home: Household, recordings: Path | None, seed: int) -> Saying:
    if not recordings:
        texts, names = REQUESTS[home.split], list(SPELLINGS)
        return synthetic(
            names[seed % 4], texts[seed % len(texts)], home.voices[seed // 4 % len(home.voices)]
        )
    files = [
        file
        for file in sorted(recordings.glob("*.flac"), key=lambda file: int(file.stem))[1:]
        if (int(file.stem) >= _FIRST_TEST_RECORDING) == (home.split == "test")
    ]
    samples, order = read_audio(files[seed % len(files)]), home.orders[seed % len(home.orders)]
    spans = find_speech(samples, load_models("moonshine").networks) or [(0, len(samples) / RATE)]
    start_s, end_s = max(spans, key=lambda span: span[1] - span[0])
    word = unit_level(samples[round(start_s * RATE) : round(end_s * RATE)])
    return Saying("alexa", word, recorded(order), said(order))


def trial(home: Household, recordings: Path | None, name: str, seed: int) -> Outcome:
    situation, speech = SITUATIONS[name], speech_for(home, recordings, seed)
    rng = np.random.default_rng([14, seed])
    pause = np.zeros(round(rng.uniform(*situation.pause_s) * RATE))
    whole = np.concatenate([speech.word, pause, speech.request])
    if speech.joined is not None and not len(pause):
        whole = speech.joined
    room, length = home.room(rng), round((START_S + 5) * RATE) + len(whole)
    word_end_s = START_S + len(speech.word) / RATE
    other, reference = _other_sound(home, situation, length, word_end_s, rng)
    other = other * gain(situation.other_db) + coloured(length, rng) * gain(-rng.uniform(28, 45))
    level = rng.uniform(*situation.levels)

    def play(listener: Engine, sound: np.ndarray, listens: bool = False) -> list[Event]:
        user = through(room, np.pad(sound, (round(START_S * RATE), length))[:length])
        controls: list[tuple[float, Control]] = [(word_end_s - 0.1, Listen())] if listens else []
        if situation.other == "reply":
            controls = [(2.0, Speaking(FORECAST)), *controls, (word_end_s + 0.3, Spoken())]
        return _play(listener, clipped((user + other) * level), reference, controls)

    alone, events = (play(engine([speech.name], each), whole) for each in (True, False))
    on_request = Engine(Config(turns=TurnSettings(mode="on_request")), load_models("moonshine"))
    unnamed = np.concatenate([np.zeros(len(speech.word)), pause, speech.request])
    starts = (_starts_with(each, speech.text) for each in (events, play(on_request, unnamed, True)))
    return Outcome(
        _count(Wake, alone) > 0, _count(Wake, events) > 0, _count(Commit, events) == 1, *starts
    )


def _other_sound(
    home: Household, situation: Situation, length: int, word_end_s: float, rng: np.random.Generator
) -> tuple[np.ndarray, Samples | None]:
    """At unit level, and its reference if it has one."""
    match situation.other:
        case "dishes":
            noise = read_audio(home.data / "noise/dishes.opus")
            places = rng.integers(len(noise)) + np.arange(length)
            return unit_level(noise.take(places, mode="wrap")), None
        case "talk":
            sound = talk(home.turns, round((START_S - rng.uniform(0.1, 1)) * RATE), rng)
        case "reply":  # which stops soon after the wake word
            sound = np.pad(synthesised(FORECAST, home.voices[0]), (2 * RATE, 0))
            sound = sound[: round((word_end_s + 0.3) * RATE)]
        case "playback":
            played = playback(home, length, int(rng.integers(3)), rng)
            reference = clipped(played / np.abs(played).max() * 20_000)
            return unit_level(draw_path(rng, home.room).echo_of(played)), reference
        case _:
            return np.zeros(length), None
    return through(home.room(rng), np.pad(sound, (0, length - len(sound)))), None


def _play(
    listener: Engine, audio: Samples, reference: Samples | None, controls: list
) -> list[Event]:
    events: list[Event] = []
    at = 0
    for t, control in [*controls, (len(audio) / RATE, None)]:
        piece = slice(at, at := round(t * RATE))
        events += listener.feed(audio[piece], None if reference is None else reference[piece])
        events += listener.control(control) if control else listener.finish()
    return events


def _count(kind: type[Event], events: list[Event]) -> int:
    return sum(isinstance(event, kind) for event in events)


def _starts_with(events: list[Event], text: str) -> bool:
    """Whether the first word committed is the text's: none lost, and none of the wake word's."""
    committed = " ".join(event.text for event in events if isinstance(event, Commit))
    return ENGLISH.words(committed)[:1] == ENGLISH.words(text)[:1]


def request_table(home: Household, recordings: Path | None, count: int, names: list[str]) -> str:
    rows = []
    for name in names:
        found = in_parallel(trial, [(home, recordings, name, seed) for seed in range(count)], name)
        woken = [each for each in found if each.woke]
        misses = count - sum(each.woke_alone for each in found), count - len(woken)
        parts = ("is_one_turn", "starts_rightly", "starts_rightly_after_listen")
        shares = (out_of(sum(getattr(each, part) for each in woken), len(woken)) for part in parts)
        rows.append([name, *(out_of(each, count) for each in misses), *shares])
    header = [
        "",
        "Missed: the model alone",
        "Missed",
        "One turn",
        "First word right",
        "After `listen`",
    ]
    return table('Real "Alexa"s' if recordings else "Synthetic wake words", header, rows)


def _other_speech(home: Household, kind: str, folder: Path | None) -> Iterator[Samples]:
    if kind == "Recorded turns":
        yield from (turn.samples() for turn in home.turns)
    elif kind == "Music":
        yield from map(clipped, home.music)
    elif kind == "Near misses":
        sounds = (synthesised(text, voice) for text in NEAR_MISSES for voice in home.voices)
        yield from (clipped(np.pad(sound, RATE) * 2000) for sound in sounds)
    elif folder:
        yield from map(read_audio, sorted(folder.iterdir()))


def false_wakes(
    home: Household, kind: str, folder: Path | None, name: str
) -> tuple[int, int, float]:
    """With the model alone and without, and the hours heard."""
    listeners, counts = [engine([name], each) for each in (True, False)], [0, 0]
    for samples in _other_speech(home, kind, folder):
        for at, listener in enumerate(listeners):
            counts[at] += _count(Wake, listener.feed(samples))
    return counts[0], counts[1], listeners[0].t / 3600


def false_wake_table(home: Household, folder: Path | None) -> str:
    rows = []
    for kind in ["Recorded turns", "Music", "Near misses", *["Other speech"] * bool(folder)]:
        found = in_parallel(false_wakes, [(home, kind, folder, name) for name in SPELLINGS], kind)
        rows.append(
            [kind, f"{found[0][2]:.2f}", *(f"{both} ({alone})" for alone, both, _ in found)]
        )
    return table("False wakes (with the model alone)", ["", "Hours", *SPELLINGS], rows)


def cost_table(home: Household) -> str:
    rng, length = np.random.default_rng(0), 120 * RATE
    sounds = clipped(coloured(length, rng) * 20), clipped(talk(home.turns, length, rng) * 2000)
    rows = []
    for names in [], ["okay_nabu"], list(SPELLINGS):
        costs = []
        for sound in sounds:
            listener = engine(names) if names else Engine(models=load_models("moonshine"))
            began = time.process_time()
            for block in sound.reshape(-1, RATE // 50):
                listener.feed(block)
            costs.append(f"{(time.process_time() - began) / listener.t * 1000:.1f} ms")
        rows.append([str(len(names)) if names else "None: always listening", *costs])
    return table("CPU a second", ["Wake words", "In quiet", "While others talk"], rows)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.wake_word", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--scenes", type=int, default=88, help="for each row")
    parser.add_argument(
        "--recordings", type=Path, help="Picovoice/wake-word-benchmark's audio/alexa"
    )
    parser.add_argument("--speech", type=Path, help="a folder of more speech with no wake word")
    args = parser.parse_args()
    home = household(args.data, args.split)
    for recordings in dict.fromkeys([args.recordings, None]):
        print(
            request_table(home, recordings, args.scenes, list(SITUATIONS)), end="\n\n", flush=True
        )
    print(false_wake_table(home, args.speech), cost_table(home), sep="\n\n")


if __name__ == "__main__":
    main()
