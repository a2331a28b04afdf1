"""Speaks hesitant requests in many voices, into a folder of turns with a manifest."""

import json
import random
import subprocess
from functools import cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig

from edgeturn.audio import RATE
from edgeturn.inference import open_session
from models.training.sentences import Request, draw_request, public_texts
from models.training.workers import in_parallel

PIPER_REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
PIPER_VOICES = ["ljspeech", "john", "bryce", "kristin", "norman"]
ESPEAK_ACCENTS = ["en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-us-nyc"]
ESPEAK_VARIANTS = ["", "", "+m1", "+m2", "+m3", "+m7", "+f1", "+f2", "+f3", "+f4", "+klatt"]
QUESTION_WORDS = ("is ", "are ", "can ", "could ", "would ", "did ", "do ", "will ", "what", "how ")


def synthesise(data: Path, folder: Path, turns: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    texts, rng = public_texts(data), random.Random(0)
    texts = [text for text in texts if len(text.split()) <= 12]
    jobs = [(draw_request(texts, rng), folder / f"{n}.flac", n) for n in range(turns)]
    rows = in_parallel(_speak_turn, jobs, "synthesis")
    (folder / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def _speak_turn(request: Request, path: Path, seed: int) -> dict[str, object]:
    rng = random.Random(seed)
    speaker = rng.choice([*PIPER_VOICES, "espeak"])
    accent = rng.choice(ESPEAK_ACCENTS) + rng.choice(ESPEAK_VARIANTS)
    size, slowness = rng.uniform(0.88, 1.18), rng.uniform(0.9, 1.3)
    pieces, spans, t = [], [], 0.0
    fragments = _hesitate(request, rng)
    for text in fragments:
        if speaker == "espeak":
            samples, rate = _espeak(text, accent, slowness)
        else:
            samples, rate = _piper(text, speaker, slowness * size)
        # Played at another rate, a voice is a smaller or larger person's.
        samples = soxr.resample(samples, rate * size, RATE)
        start_s, end_s = _audible_span_s(samples)
        spans.append([round(t + start_s, 2), round(t + end_s, 2)])
        pause_s = min(0.25 + rng.lognormvariate(-0.9, 0.7), 2.2)
        pieces += [samples, np.zeros(round(pause_s * RATE), np.float32)]
        t += (len(samples) + len(pieces[-1])) / RATE
    soundfile.write(path, 0.5 * np.concatenate(pieces), RATE)
    return {
        "id": f"synthetic/{seed}",
        "audio": path.name,
        "speaker": f"{speaker}-{seed % 50}",
        "speech": spans,
        "text": " ".join(fragments),
        "act": request.act,
    }


def _hesitate(request: Request, rng: random.Random) -> list[str]:
    """The request's fragments, punctuated for the tune that each should have."""
    fragments = list(request.groups)
    if len(fragments) == 1:
        words = request.text.rstrip(".?!").split()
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


def _espeak(text: str, voice: str, slowness: float) -> tuple[np.ndarray, int]:
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(round(180 / slowness))]
    wav = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    return soundfile.read(BytesIO(wav), dtype="float32")


def _piper(text: str, name: str, slowness: float) -> tuple[np.ndarray, int]:
    voice = _piper_voice(name)
    chunks = voice.synthesize(text, SynthesisConfig(length_scale=slowness))
    return np.concatenate([chunk.audio_float_array for chunk in chunks]), voice.config.sample_rate


@cache
def _piper_voice(name: str) -> PiperVoice:
    file = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    model, config = (
        hf_hub_download("rhasspy/piper-voices", part, revision=PIPER_REVISION)
        for part in (file, file + ".json")
    )
    return PiperVoice(
        open_session(model), PiperConfig.from_dict(json.loads(Path(config).read_text()))
    )
