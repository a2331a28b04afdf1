"""Short requests, corrections, announced pauses and whispers, as rates over voices and levels.

The speech is synthetic: one Piper voice that no model was trained on, as a smaller, a middling and
a larger person, each at three levels, the faintest in a reverberant room. No short request is among
the sentences that the word network learns from, even after word classes; any that were are left
out. The whispers are the recorded test turns, turned to whispers by a vocoder, as in training.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import soxr

from benchmarks.conditions import far_field
from benchmarks.markdown import ms, table
from benchmarks.playing import MODES, Take, load_models, out_of, play
from edgeturn.audio import RATE
from edgeturn.decision.words import WordClasses
from edgeturn.evaluation.recordings import Recording, load_manifest
from edgeturn.evaluation.scores import TAIL_S
from edgeturn.languages import ENGLISH
from models.training.recipe import Recipe
from models.training.rooms import clipped, whispered
from models.training.voices import VOICE_RATE, piper
from models.training.word_model import gather_sentences

VOICE = "en_GB-cori-high"
SIZES = (0.88, 1.0, 1.18)  # the voice, played at another rate
LEVELS = (6000, 1500, 300)  # RMS

SHORT = (
    *("Feed the cat.", "Boil some water.", "Who rang?", "Any parcels today?", "Warm the seats."),
    *("Is dinner ready?", "Shut the blinds a bit.", "Wash the windscreen.", "Ring my brother."),
    *(
        "Spell necessary.",
        "Where's my wallet?",
        "Make it cosy.",
        "Fold the mirrors.",
        "Quieter now.",
    ),
    *("Begin the workout.", "How deep is it?", "Unplug the iron.", "Name a planet.", "Lamps out."),
    *("What's for lunch?", "Count to ten.", "Switch that back.", "Did it snow?", "Brew some tea."),
)
CORRECTIONS = (
    ("Unlock the front door.", "No, sorry, the back door."),
    ("Set a timer for ten minutes.", "I mean twenty."),
    ("Call my sister.", "Actually, call my brother."),
    ("Turn the heating up.", "No, turn it down."),
)
ANNOUNCED = ("Hang on.", "Just a moment.", "Wait a second.", "Let me think.")

Part = str | float  # words, or a pause in seconds


@cache
def _said(text: str) -> np.ndarray:
    (sound,) = piper([text], VOICE, 1.0, np.random.default_rng(0))
    audible = np.flatnonzero(np.abs(sound) > 0.02)
    return sound[audible[0] : audible[-1]]


def takes_of(parts: tuple[Part, ...], mode: str) -> Iterator[Take]:
    for size, level in product(SIZES, LEVELS):
        pieces, spans = [np.zeros(RATE // 2)], []
        for part in (*parts, TAIL_S):
            if isinstance(part, str):
                sound, start_s = (
                    soxr.resample(_said(part), VOICE_RATE * size, RATE),
                    sum(map(len, pieces)) / RATE,
                )
                pieces.append(sound / sound.std() * level)
                spans.append((start_s, start_s + len(sound) / RATE))
            else:
                pieces.append(np.zeros(round(part * RATE)))
        sound = np.concatenate(pieces)
        turn = Recording(f"requests/{parts}", Path(), VOICE, tuple(spans))
        samples = clipped(sound + np.random.default_rng(0).normal(0, 8, len(sound)))
        yield play(
            turn, far_field(turn, samples) if level == min(LEVELS) else samples, load_models(mode)
        )


def unseen(texts: tuple[str, ...], data: Path) -> list[str]:
    dialogues = data / "dialogues/icsi-train.jsonl.gz"
    requests, talk = gather_sentences(data / "text", dialogues, Recipe().word_requests)
    seen, classes = {*map(tuple, requests + talk)}, WordClasses(ENGLISH)
    return [text for text in texts if tuple(classes.tokens(text)) not in seen]


def row(mode: str, short: list[str], recorded: list[Recording]) -> list[str]:
    def whole(scenes: list[tuple[Part, ...]]) -> str:
        takes = [take for parts in scenes for take in takes_of(parts, mode)]
        return out_of(sum(take.is_whole for take in takes), len(takes))

    waits_s = [take.score.wait_s for text in short for take in takes_of((text,), mode)]
    rng, answered = np.random.default_rng(0), 0
    for turn in recorded:
        samples = turn.samples(TAIL_S)
        whisper = whispered(samples.astype(np.float32), rng)
        answered += bool(
            play(
                turn, clipped(whisper / whisper.std() * samples.std() / 4), load_models(mode)
            ).commits
        )
    return [
        mode,
        ms(float(np.median(waits_s))),
        out_of(sum(wait_s <= 0.6 for wait_s in waits_s), len(waits_s)),
        whole(
            [(first, pause_s, second) for first, second in CORRECTIONS for pause_s in (0.8, 1.0)]
        ),
        whole([(text, 3.0, "Read me the headlines.") for text in ANNOUNCED]),
        out_of(answered, len(recorded)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.short_requests", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument(
        "--split", choices=("train", "test"), default="test", help="of the whispers"
    )
    args = parser.parse_args()
    short = unseen(SHORT, args.data)
    recorded = load_manifest(args.data / f"turns/{args.split}.jsonl")[::10]
    header = [
        *("Recognizer", f"{len(short)} short requests: median wait", "Within 0.6 s"),
        *("Corrections kept", "Announced pauses kept", "Whispers answered"),
    ]
    print(table("Requests", header, [row(mode, short, recorded) for mode in MODES[::2]]))


if __name__ == "__main__":
    main()
