"""Speaks hesitant requests in many voices, into a folder of turns with a manifest."""

import json
import random
from itertools import pairwise
from pathlib import Path
from string import punctuation

import numpy as np
import soundfile
import soxr

from edgeturn.audio import RATE
from models.training.sentences import Request, Requests
from models.training.voices import VOICE_RATE, espeak, piper
from models.training.workers import in_parallel

ESPEAK = "espeak"
PIPER_NAMES = ["ljspeech", "john", "bryce", "kristin", "norman"]
TRAINING_VOICES = (*(f"en_US-{name}-medium" for name in PIPER_NAMES), ESPEAK)
ESPEAK_ACCENTS = ["en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-us-nyc"]
ESPEAK_VARIANTS = ["", "", "+m1", "+m2", "+m3", "+m7", "+f1", "+f2", "+f3", "+f4", "+klatt"]
QUESTION_WORDS = ("is ", "are ", "can ", "could ", "would ", "did ", "do ", "will ", "wh", "how ")


def synthesise(
    texts: Path, folder: Path, seeds: range, voices: tuple[str, ...] = TRAINING_VOICES
) -> Path:
    """A turn for each seed. Returns their manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    requests, rng = Requests(texts, most_words=12), random.Random(seeds.start)
    jobs = [
        (requests.draw(rng), rng.choice(voices), folder / f"{seed}.flac", seed) for seed in seeds
    ]
    rows, manifest = in_parallel(_speak_turn, jobs, "synthesis"), folder / "turns.jsonl"
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return manifest


def _speak_turn(request: Request, voice: str, path: Path, seed: int) -> dict[str, object]:
    rng, noise_rng = random.Random(seed), np.random.default_rng(seed)
    size, slowness = rng.uniform(0.88, 1.18), rng.uniform(0.9, 1.3)
    fragments = _hesitate(request, rng)
    if voice == ESPEAK:
        voice = rng.choice(ESPEAK_ACCENTS) + rng.choice(ESPEAK_VARIANTS)
        sounds = espeak(fragments, voice, slowness)
    else:
        breaths = [fragments] if rng.random() < 0.55 else [[text] for text in fragments]
        sounds = [
            each for part in breaths for each in piper(part, voice, slowness * size, noise_rng)
        ]
    pieces, spans, t = [], [], 0.0
    for sound in sounds:
        # Played at another rate, a voice is a smaller or larger person's.
        samples = soxr.resample(sound, VOICE_RATE * size, RATE)
        start_s, end_s = _audible_span_s(samples)
        spans.append([round(t + start_s, 2), round(t + end_s, 2)])
        pause_s = min(0.15 + rng.lognormvariate(-0.9, 0.7), 2.2)
        pieces += [samples, np.zeros(round(pause_s * RATE), np.float32)]
        t += (len(samples) + len(pieces[-1])) / RATE
    soundfile.write(path, 0.5 * np.concatenate(pieces), RATE)
    return {
        "id": f"synthetic/{seed}",
        "audio": path.name,
        "speaker": voice,
        "speech": spans,
        "text": " ".join(fragments),
        "act": request.act,
    }


def _hesitate(request: Request, rng: random.Random) -> list[str]:
    """The request's fragments, punctuated for the tune that each should have."""
    fragments = list(request.groups)
    if len(fragments) == 1:
        words = [word for word in request.text.rstrip(".?!").split() if word.strip(punctuation)]
        count = min(rng.choice([0, 0, 1, 1, 1, 2]), (len(words) - 1) // 2 + (rng.random() < 0.2))
        cuts = [0, *sorted(rng.sample(range(1, len(words)), min(count, len(words) - 1))), None]
        fragments = [" ".join(words[start:stop]) for start, stop in pairwise(cuts)]
    # People also break off with a final tune, and end with none.
    endings = [",", ",", ",", ",", ",", "", "", ".", " um,", " uh,"]
    unfinished = [fragment.rstrip(",") + rng.choice(endings) for fragment in fragments[:-1]]
    final = "?" if request.text.lower().startswith(QUESTION_WORDS) else "."
    return [*unfinished, fragments[-1] + rng.choice([final] * 5 + [""])]


def _audible_span_s(samples: np.ndarray) -> tuple[float, float]:
    power = np.convolve(samples**2, np.ones(160), "same")
    audible = np.flatnonzero(power > power.max() * 10**-3.2)
    return audible[0] / RATE, audible[-1] / RATE
