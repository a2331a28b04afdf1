"""Known sentences, through the whole engine: the text, the match, the waits and the cost.

Orders are real, and in `dishes` at Picovoice's SNRs: the loudest 128 ms of the speech over that of
the noise. Home commands and near misses are synthetic, in a measured office and in noise at 10 to
25 dB. Other speech is real turns that are no known sentence.

right    one commit, whose text has the intent and slots of what was said, or is none if that was
matched  a commit has a `match`
wrong    matched, but not right; for what is no known sentence, that is being forced into one
"""

import argparse
import json
import math
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, product
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks.markdown import ms, percent, table
from benchmarks.playing import load_models
from edgeturn import Commit, Config, Engine, Respond
from edgeturn.audio import RATE, Samples
from edgeturn.audio.files import read_audio
from edgeturn.config import DomainWords
from edgeturn.evaluation.recordings import load_manifest
from edgeturn.evaluation.scores import TAIL_S, calibration_error
from edgeturn.events import Match
from edgeturn.recognizers.base import Completeness, Transcript
from edgeturn.sentences import KnownSentences
from models.training.commands import HOME, NEAR_MISSES, draw, spoken
from models.training.noises import unit_level
from models.training.rooms import clipped

ORDER_SNRS_DB = (6, 9, 12, 15, 18, 21, 24)
VOICES = ("en_GB-cori-high", "en_US-john-medium", "en_US-ljspeech-medium")  # cori is in no fit
HOME_COMMANDS, NEAR_MISS_COUNT, OTHER_TURNS = 120, 90, 300
ROOMS = ("kitchen", "bedroom", "living room", "office", "hallway")
DEVICES = ("ceiling fan", "floor lamp", "TV", "coffee maker", "heater", "porch light")
DOORS = ("front door", "back door", "side gate", "main gate")
_LEVEL = 1500  # RMS
_LOUD_BLOCK = 2048


@dataclass(frozen=True)
class Clip:
    samples: Samples
    end_s: float
    text: str = ""
    slots: dict[str, str] | None = None  # of an order, which has no text


@dataclass(frozen=True)
class Outcome:
    known: bool  # what was said is a known sentence
    right: bool
    matched: bool
    final: bool
    confidence: float | None
    waits_s: tuple[float, float] | None  # for the last respond, and the commit
    cpu_s: float


def play(clip: Clip, known: KnownSentences, guided: bool = True) -> Outcome:
    """Without `guided`, the sentences only judge the engine's text."""
    engine = Engine(models=replace(load_models("moonshine"), sentences=known if guided else None))
    started = time.process_time()
    events = engine.feed(clip.samples) + engine.finish()
    cpu_s = time.process_time() - started
    said = known.annotated(Transcript(clip.text)).match
    commits = [event for event in events if isinstance(event, Commit)]
    is_known = bool(said or clip.slots)
    if not commits:
        return Outcome(is_known, not is_known, False, False, None, None, cpu_s)
    heard = known.annotated(Transcript(commits[-1].text))
    if clip.slots and heard.match:
        said = Match(heard.match.intent, clip.slots)
    right = heard.match == said and (not is_known or (len(commits) == 1 and bool(said)))
    respond = [event for event in events if isinstance(event, Respond)][-1]
    return Outcome(
        is_known,
        right,
        any(commit.match for commit in commits),
        heard.completeness is Completeness.FINAL,
        commits[-1].confidence if heard.match else None,
        (respond.t - clip.end_s, commits[-1].t - clip.end_s),
        cpu_s,
    )


def orders(data: Path, split: str, every: int, noisy: bool) -> Iterator[Clip]:
    manifest = data / f"commands/orders-{split}.jsonl"
    rows = map(json.loads, manifest.read_text().splitlines())
    noise, rng = read_audio(data / "noise/dishes.opus").astype(float), np.random.default_rng(0)
    turns = list(zip(load_manifest(manifest), rows, strict=True))[::every]
    for (turn, row), snr_db in zip(turns, cycle(ORDER_SNRS_DB)):
        sound = np.pad(turn.samples(TAIL_S).astype(float), (RATE, 0))
        if noisy:
            part = _excerpt(noise, len(sound), rng)
            beneath = part[RATE : round((turn.end_s + 1.5) * RATE)]
            sound += part * math.sqrt(_loudest(sound) / _loudest(beneath) / 10 ** (snr_db / 10))
        yield Clip(clipped(sound / np.abs(sound).max() * 16384), turn.end_s + 1, slots=row["slots"])


def across_a_room(texts: list[str], data: Path) -> Iterator[Clip]:
    rng = np.random.default_rng(1)
    rooms = [read_audio(file).astype(float) for file in sorted(data.glob("rooms/*.flac"))]
    noises = [read_audio(data / f"noise/{name}.opus") for name in ("running-tap", "dishes")]
    for text, voice, noise in zip(texts, cycle(VOICES), cycle(noises)):
        speech, room = spoken(f"{text}.", voice, rng), rooms[rng.integers(len(rooms))]
        sound = signal.fftconvolve(speech, room[np.abs(room).argmax() :])
        sound = np.pad(sound / sound[: len(speech)].std(), (RATE, round(TAIL_S * RATE)))
        sound += unit_level(_excerpt(noise, len(sound), rng)) * 10 ** -(rng.uniform(10, 25) / 20)
        yield Clip(clipped(sound * _LEVEL), 1 + len(speech) / RATE, text)


def other_speech(data: Path, split: str, count: int) -> Iterator[Clip]:
    turns = load_manifest(data / f"turns/{'test' if split == 'test' else 'train'}.jsonl")
    for turn in random.Random(0).sample([each for each in turns if each.text], count):
        yield Clip(turn.samples(TAIL_S), turn.end_s, turn.text)


def large_home(data: Path) -> Config:
    """Home Assistant's whole English set, with 1,000 names."""
    text = (data / "text/slurp.txt").read_text()
    words = sorted({word for word in text.split() if word.isalpha() and len(word) > 3})
    made_up = [" ".join(pair) for pair in product(words, ("lamp", "fan", "switch", "sensor 2"))]
    names = (*DEVICES, *DOORS, *random.Random(0).sample(made_up, 1000 - len(DEVICES + DOORS)))
    return Config(sentences=(Path("home-assistant"),), words=DomainWords(ROOMS, names))


def load_time_s(config: Config) -> float:
    """CPU time in a new process, with the imports that only sentences need."""
    program = (
        "import time; from pathlib import Path; from edgeturn import Engine;"
        "from edgeturn.config import Config, DomainWords; started = time.process_time();"
        "from edgeturn.sentences import KnownSentences;"
        f"words = {config.words!r};"
        "config = Config(sentences=(Path('home-assistant'),), words=words);"
        "KnownSentences.load(config, 'en'); print(time.process_time() - started)"
    )
    return float(subprocess.check_output([sys.executable, "-c", program]))


def command_row(name: str, guided: list[Outcome], free: list[Outcome]) -> list[str]:
    pairs = [(each, plain) for each, plain in zip(guided, free, strict=True) if each.known]
    guided, free = [each for each, _ in pairs], [plain for _, plain in pairs]
    return [
        name,
        str(len(guided)),
        _share([each.right for each in free]),
        _share([each.right for each in guided]),
        _share([each.matched for each in guided]),
        _share([each.matched and not each.right for each in guided]),
        _waits(guided),
        _waits([each for each in guided if each.final]),
        _added_cpu(guided, free),
    ]


def stranger_row(name: str, guided: list[Outcome], free: list[Outcome] | None = None) -> list[str]:
    others = [each for each in guided if not each.known]
    forced = _share([each.matched for each in others]), _share([not each.right for each in others])
    return [name, str(len(others)), *forced, _added_cpu(guided, free) if free else ""]


def calibration_table(outcomes: list[Outcome]) -> str:
    rated = [(each.confidence, each.right) for each in outcomes if each.confidence is not None]
    confidences, right = np.array(rated).T
    rows = []
    for low, high in (0, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1):
        inside = (confidences > low) & (confidences <= high)
        if inside.any():
            means = (percent(each[inside].mean()) for each in (confidences, right))
            rows.append([f"{low} to {high}", str(inside.sum()), *means])
    error = calibration_error(confidences, right)
    title = f"Confidence where the text is a known sentence: calibration error {error:.3f}"
    return table(title, ["Confidence", "Turns", "Mean, %", "Right, %"], rows)


def tables(data: Path, split: str, every: int) -> Iterator[str]:
    def both(clips: list[Clip], known: KnownSentences) -> tuple[list[Outcome], list[Outcome]]:
        pairs = [(play(clip, known), play(clip, known, guided=False)) for clip in clips]
        return [guided for guided, _ in pairs], [free for _, free in pairs]

    bar = KnownSentences.load(Config(sentences=(data / "commands/orders.yaml",)), "en")
    home = KnownSentences.load(Config(sentences=(HOME,)), "en")
    large, rng = KnownSentences.load(large_home(data), "en"), random.Random(1)
    commands = list(across_a_room(draw(HOME, HOME_COMMANDS // every, rng), data))
    misses = list(across_a_room(draw(NEAR_MISSES, NEAR_MISS_COUNT // every, rng, "Home"), data))
    others = list(other_speech(data, split, OTHER_TURNS // every))
    play(commands[0], large)  # the first turn also prepares Moonshine's vocabulary
    said = {
        "Orders in noise": both(list(orders(data, split, every, noisy=True)), bar),
        "Orders": both(list(orders(data, split, every, noisy=False)), bar),
        "Home commands, `home.yaml`": both(commands, home),
        "Home commands, Home Assistant": both(commands, large),
    }
    header = ["Speech", "Turns", "Right without, %", "Right, %", "Matched, %", "Wrong, %"]
    header += ["Median respond, commit", "If it cannot go on", "CPU a turn"]
    yield table(
        "Known sentences", header, [command_row(name, *each) for name, each in said.items()]
    )
    strangers = {
        "Near misses, `home.yaml`": ([play(clip, home) for clip in misses], None),
        "Near misses, Home Assistant": ([play(clip, large) for clip in misses], None),
        "Other speech, `orders.yaml`": ([play(clip, bar) for clip in others], None),
        "Other speech, `home.yaml`": ([play(clip, home) for clip in others], None),
        "Other speech, Home Assistant": both(others, large),
    }
    header = ["Speech", "Turns", "Matched, %", "Text is a sentence, %", "CPU a turn"]
    rows = [stranger_row(name, *each) for name, each in strangers.items()]
    yield table("What is no known sentence", header, rows)
    yield calibration_table([each for guided, _ in (said | strangers).values() for each in guided])
    yield f"Home Assistant's set with 1,000 names loads in {load_time_s(large_home(data)):.2f} s."


def _share(flags: list[bool]) -> str:
    return percent(float(np.mean(flags))) if flags else ""


def _waits(outcomes: list[Outcome]) -> str:
    waits_s = [each.waits_s for each in outcomes if each.waits_s]
    return ", ".join(map(ms, np.median(waits_s, axis=0))) if waits_s else ""


def _added_cpu(guided: list[Outcome], free: list[Outcome]) -> str:
    with_s, without_s = (float(np.mean([o.cpu_s for o in each])) for each in (guided, free))
    return f"{ms(without_s)} + {with_s / without_s - 1:.0%}"


def _excerpt(noise: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    return noise.take(rng.integers(len(noise)) + np.arange(length), mode="wrap")


def _loudest(sound: np.ndarray) -> float:
    blocks = sound[: len(sound) // _LOUD_BLOCK * _LOUD_BLOCK].reshape(-1, _LOUD_BLOCK)
    return float((blocks**2).sum(axis=1).max())


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.sentences",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--data", type=Path, required=True, help="holds commands/, turns/, rooms/")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use one part in N")
    args = parser.parse_args()
    for text in tables(args.data, args.split, args.every):
        print(text, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
