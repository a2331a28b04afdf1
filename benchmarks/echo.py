"""Echo cancellation, beside WebRTC's AEC3 and SpeexDSP, each in front of the same engine.

The device plays synthetic speech, recorded speech or music through a distorting loudspeaker, up to
0.5 s late. In a third of the scenes its clock drifts. Each scene starts a new engine, so that the
canceller knows nothing. The peers are flattered: their reference comes 10 ms before its echo.

alone   Minutes of playback, in which half of the time the volume changes or the device is moved.
over    A recorded coffee order or read sentence, 2.5 to 6 s into the playback. It is heard if it
        gives one commit, and in time if `speech` comes within 0.3 s. Word errors are those above
        the same scene with nothing played. The orders have no text, so theirs is model-labelled:
        what Moonshine base hears in the recording itself.
"""

import argparse
import ctypes
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.household import Household, household, recorded, synthesised
from benchmarks.markdown import table
from benchmarks.playing import load_models, out_of
from benchmarks.replies import FORECAST, NUMERALS, QUESTIONS, STATEMENTS
from edgeturn import Commit, Engine, Event, Speech
from edgeturn.audio import RATE, Samples
from edgeturn.audio.files import read_audio
from edgeturn.echo.canceller import Canceller
from edgeturn.echo.speexdsp import TAIL
from edgeturn.evaluation.recordings import Recording
from edgeturn.evaluation.texts import as_recognised
from edgeturn.hearing.blocks import BLOCK
from edgeturn.languages.wording import word_errors
from edgeturn.recognizers import load_recognizer
from models.training.noises import coloured, unit_level
from models.training.playback import EchoPath, draw_path, talk, through
from models.training.rooms import clipped, gain
from models.training.workers import in_parallel

CANCELLERS = ("edgeturn", "AEC3", "SpeexDSP")
ECHO_LEVELS_DB = (0, 10)

_LEVEL = 1200  # the user's RMS
_LEARNING_BLOCKS = 500
_PEERS_LEAD_S = 0.01
_SPEEX_SET_RATE, _SPEEX_SET_ECHO_STATE = 24, 24

Cancel = Callable[[Samples, Samples], Samples]  # a block of the microphone and of the reference


@dataclass(frozen=True)
class Recorded:
    microphone: Samples
    reference: Samples
    delay_s: float = 0.0


def aec3() -> Cancel:
    from pywebrtc_audio import EchoCanceller

    return EchoCanceller(RATE).process


def speexdsp() -> Cancel:
    """Its adaptive filter, and its own suppressor after that."""
    speex, pointer = ctypes.CDLL("libspeexdsp.so.1"), ctypes.c_void_p
    speex.speex_echo_state_init.restype = speex.speex_preprocess_state_init.restype = pointer
    echo = pointer(speex.speex_echo_state_init(BLOCK, TAIL))
    suppressor = pointer(speex.speex_preprocess_state_init(BLOCK, RATE))
    speex.speex_echo_ctl(echo, _SPEEX_SET_RATE, ctypes.byref(ctypes.c_int(RATE)))
    speex.speex_preprocess_ctl(suppressor, _SPEEX_SET_ECHO_STATE, echo)

    def cancel(heard: Samples, played: Samples) -> Samples:
        left = ctypes.create_string_buffer(2 * BLOCK)
        speex.speex_echo_cancellation(echo, heard.tobytes(), played.tobytes(), left)
        speex.speex_preprocess_run(suppressor, left)
        return np.frombuffer(left.raw, np.int16)

    return cancel


def own() -> Cancel:
    canceller = Canceller(load_models("moonshine").networks.load("suppressor"))
    return lambda *blocks: np.frombuffer(canceller.process(*map(bytes, blocks))[0], np.int16)


def cancelled(scene: Recorded, name: str) -> tuple[Samples, np.ndarray]:
    """The sound, and the CPU time for its first seconds and for the rest."""
    late = 0 if name == "edgeturn" else round(max(scene.delay_s - _PEERS_LEAD_S, 0) * RATE)
    length = len(scene.microphone) // BLOCK * BLOCK
    tracks = scene.microphone, np.pad(scene.reference, (late, 0))
    blocks = list(zip(*(each[:length].reshape(-1, BLOCK) for each in tracks), strict=True))
    cancel = dict(zip(CANCELLERS, (own, aec3, speexdsp), strict=True))[name]()
    sound, clock_s = [], [time.process_time()]
    for part in blocks[:_LEARNING_BLOCKS], blocks[_LEARNING_BLOCKS:]:
        sound += [cancel(*block) for block in part]
        clock_s.append(time.process_time())
    return np.concatenate(sound), np.diff(clock_s)


def events_of(scene: Recorded, name: str) -> list[Event]:
    engine = Engine(models=load_models("moonshine"))
    if name == "edgeturn":
        return engine.feed(scene.microphone, scene.reference) + engine.finish()
    return engine.feed(cancelled(scene, name)[0]) + engine.finish()


def playback(home: Household, length: int, kind: int, rng: np.random.Generator) -> np.ndarray:
    if kind % 3 == 0:
        voice, texts = rng.choice(home.voices), (FORECAST, *STATEMENTS, *QUESTIONS, *NUMERALS)
        sounds = (synthesised(text, voice) for text in rng.choice(texts, 2 + length // RATE))
        return np.concatenate([np.pad(each, (0, RATE // 4)) for each in sounds])[:length]
    if kind % 3 == 1:
        return talk(home.turns, length, rng)
    piece = home.music[rng.integers(len(home.music))]
    return unit_level(piece.take(rng.integers(len(piece)) + np.arange(length), mode="wrap"))


def _recording(
    played: np.ndarray, echo: np.ndarray, wanted: np.ndarray, path: EchoPath
) -> Recorded:
    reference = clipped(played / np.abs(played).max() * 20_000)
    return Recorded(clipped((echo + wanted) * _LEVEL), reference, path.delay_s)


def alone(home: Household, seed: int) -> Recorded:
    rng, length = np.random.default_rng([1, seed]), 60 * RATE
    played, path = playback(home, length, seed, rng), draw_path(rng, home.room)
    echo, at = unit_level(path.echo_of(played)), rng.integers(5 * RATE, 50 * RATE)
    if seed % 4 == 2:
        echo[at:] *= gain(rng.choice([-10, 6, 10]))
    elif seed % 4 == 3:
        moved = replace(path, response=draw_path(rng, home.room).response)
        echo[at:] = unit_level(moved.echo_of(played))[at:]
    noise = coloured(length, rng) * gain(-rng.uniform(30, 50))
    return _recording(played, echo * gain(rng.choice(ECHO_LEVELS_DB)), noise, path)


def over(home: Household, seed: int, echo_db: float | None) -> tuple[Recorded, float, str]:
    """The scene, when the user starts, and what they say."""
    rng = np.random.default_rng([2, seed])
    read = [turn for turn in home.turns if turn.corpus in ("speechocean", "an4") and turn.end_s < 5]
    turn = read[rng.integers(len(read))] if seed % 2 else home.orders[seed // 2 % len(home.orders)]
    start_s, speech = rng.uniform(2.5, 6), recorded(turn)
    user = through(home.room(rng), np.pad(speech, (round(start_s * RATE), 3 * RATE)))
    user /= user[round(start_s * RATE) :][: len(speech)].std()
    user += coloured(len(user), rng) * gain(-rng.uniform(30, 45))
    played, path = playback(home, len(user), seed // 2, rng), draw_path(rng, home.room)
    if echo_db is None:
        return (
            Recorded(clipped(user * _LEVEL), np.zeros(len(user), np.int16)),
            start_s,
            said(turn),
        )
    echo = unit_level(path.echo_of(played)) * gain(echo_db)
    return _recording(played, echo, user, path), start_s, said(turn)


@cache
def said(turn: Recording) -> str:
    if turn.text:
        return turn.text
    stream = _labeller().stream()
    stream.feed(as_recognised(turn.samples(), turn.speech))
    return stream.finish().text


_labeller = cache(partial(load_recognizer, "moonshine_base"))


def _text(events: list[Event]) -> str:
    return " ".join(event.text for event in events if isinstance(event, Commit))


def try_alone(data: Path, split: str, seed: int, names: tuple[str, ...]) -> list[tuple[int, int]]:
    """The turns, and the `speech` events."""
    scene = alone(household(data, split), seed)
    found = (events_of(scene, name) for name in names)
    return [(_count(Commit, each), _count(Speech, each)) for each in found]


def _count(kind: type[Event], events: list[Event]) -> int:
    return sum(isinstance(event, kind) for event in events)


def try_over(data: Path, split: str, seed: int, names: tuple[str, ...]) -> np.ndarray:
    """For each level and canceller: heard, in time, more word errors than in quiet, and words."""
    quiet, start_s, text = over(household(data, split), seed, None)
    errors_in_quiet, words = word_errors(text, _text(events_of(quiet, "edgeturn")))
    rows = []
    for echo_db in ECHO_LEVELS_DB:
        scene = over(household(data, split), seed, echo_db)[0]
        for name in names:
            events = events_of(scene, name)
            first_s = next((event.t for event in events if isinstance(event, Speech)), np.inf)
            heard = _count(Commit, events) == 1 and first_s > start_s - 0.1
            errors = word_errors(text, _text(events))[0] - errors_in_quiet
            rows.append([heard, heard and first_s <= start_s + 0.3, errors, words])
    return np.reshape(rows, (len(ECHO_LEVELS_DB), len(names), -1))


def cost_row(home: Household, name: str) -> list[str]:
    scenes = [alone(home, seed) for seed in (0, 1, 5)]
    learning_s = _LEARNING_BLOCKS * BLOCK / RATE
    lengths_s = np.array([learning_s, len(scenes[0].microphone) / RATE - learning_s])
    playing_s = np.mean([cancelled(scene, name)[1] for scene in scenes], axis=0) / lengths_s
    silent = replace(scenes[0], reference=0 * scenes[0].reference)
    return [
        f"{1000 * each:.2f} ms"
        for each in (*playing_s, cancelled(silent, name)[1][1] / lengths_s[1])
    ]


def tables(
    data: Path, split: str, minutes: int, turns: int, names: tuple[str, ...]
) -> Iterator[str]:
    jobs = [(data, split, seed, names) for seed in range(max(minutes, turns))]
    false = np.sum(in_parallel(try_alone, jobs[:minutes], "playback alone"), axis=0)
    rows = [
        [name, *map(str, counts), *cost_row(household(data, split), name)]
        for name, counts in zip(names, false, strict=True)
    ]
    header = [
        "Canceller",
        "Turns",
        "`speech` events",
        "CPU a second: first 10 s",
        "Later",
        "In silence",
    ]
    yield table(f"{minutes} minutes of playback alone", header, rows)
    found, rows = np.array(in_parallel(try_over, jobs[:turns], "talking over")), []
    for level, at in np.ndindex(found.shape[1:3]):
        heard, in_time, *_ = found[:, level, at].sum(axis=0)
        added = (
            part[:, 2].sum() / part[:, 3].sum()
            for part in (found[1::2, level, at], found[::2, level, at])
        )
        counts = (out_of(count, turns) for count in (heard, in_time))
        rows.append(
            [f"{ECHO_LEVELS_DB[level]} dB", names[at], *counts, *(f"{100 * x:+.1f}" for x in added)]
        )
    header = ["Echo over the user", "Canceller", "Heard", "In time"]
    yield table("Talking over it", [*header, "Word errors, points: read", "Orders"], rows)


def real_table(folder: Path, names: tuple[str, ...]) -> str:
    """Of pairs such as x_mic.wav and x_lpb.wav."""
    rows, scores = [], []
    for file in sorted(folder.rglob("*_mic.wav")):
        heard, played = read_audio(file), read_audio(str(file).replace("_mic.", "_lpb."))
        scene = Recorded(heard, np.pad(played, (0, len(heard)))[: len(heard)])
        found = [events_of(scene, name) for name in names]
        rows.append([file.stem, *(_text(events) or "(no turn)" for events in found)])
        if "doubletalk" in file.name:
            scores.append([_score(events) for events in found])
    rows.append(["Mean score in double talk", *(f"{x:.2f}" for x in np.mean(scores, axis=0))])
    return table("Real recordings", ["Recording", *names], rows)


def _score(events: list[Event]) -> float:
    """Moonshine's mean probability for each token that it hears in the committed audio."""
    stream = load_models("moonshine").recognizer.stream()
    for event in events:
        if isinstance(event, Commit) and event.audio is not None:
            stream.feed(event.audio)
    return stream.finish().score


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.echo",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--turns", type=int, default=120)
    parser.add_argument("--canceller", nargs="+", choices=CANCELLERS, default=CANCELLERS)
    parser.add_argument("--real", type=Path, help="only transcribe this folder's recorded echoes")
    args = parser.parse_args()
    names = tuple(args.canceller)
    if args.real:
        print(real_table(args.real, names))
        return
    for text in tables(args.data, args.split, args.minutes, args.turns, names):
        print(text, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
