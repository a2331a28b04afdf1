"""Moonshine tiny beside base: errors, the truth of `confidence`, CPU and memory.

Each recognizer is given the labelled speech of each test turn that has a true text, with long
pauses shortened as the engine does, so that no turn decision enters. It runs in a process of its
own. Numerals, case and punctuation are no errors. Turns without a text have no `confidence`; they
count as wrong, but not for calibration.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np

from benchmarks.markdown import ms, table
from benchmarks.workload import Workload, memory_mb
from edgeturn.audio import RATE, Samples
from edgeturn.config import RecognizerSettings
from edgeturn.evaluation.recordings import Recording, load_manifest
from edgeturn.evaluation.scores import calibration_error
from edgeturn.evaluation.texts import as_recognised
from edgeturn.languages.wording import word_errors
from edgeturn.recognizers.registry import MOONSHINE, MOONSHINE_BASE, RECOGNIZERS

CORPORA = {"words": "One-word commands", "an4": "Numbers and spelling", "speechocean": "Learners"}


@dataclass(frozen=True)
class Heard:
    text: str
    confidence: float | None
    cpu_s: float


def tables(workload: Workload) -> Iterator[str]:
    turns = workload.test_turns()
    if (words := workload.data / "commands/words-test.jsonl").exists():
        turns += load_manifest(words)
    turns = [each for each in turns if each.corpus in CORPORA][:: workload.size(1, 40)]
    audio = [as_recognised(each.samples(), each.speech) for each in turns]
    quality, costs = [], []
    for name in MOONSHINE.name, MOONSHINE_BASE.name:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            heard, loaded_mb, peak_mb = fresh.submit(_recognise, name, audio).result()
        pairs = list(zip(turns, heard, strict=True))
        for corpus, title in CORPORA.items():
            if part := [pair for pair in pairs if pair[0].corpus == corpus]:
                quality.append([f"`{name}`", title, *_quality(part)])
        quality.append([f"`{name}`", "All", *_quality(pairs)])
        cpu_s, audio_s = sum(each.cpu_s for each in heard), sum(map(len, audio)) / RATE
        cells = [ms(cpu_s / len(turns)), ms(cpu_s / audio_s)]
        costs.append([f"`{name}`", *cells, f"{loaded_mb:.0f} MB", f"{peak_mb:.0f} MB"])
    header = ["Recognizer", "Speech", "Turns", "Right", "Word errors", "No text"]
    yield table("Recognition", [*header, "Mean confidence", "Calibration error", "AUC"], quality)
    header = ["Recognizer", "CPU a turn", "CPU a second of audio", "Memory, loaded", "At most"]
    yield table("What recognition costs", header, costs)


def _recognise(name: str, audio: list[Samples]) -> tuple[list[Heard], float, float]:
    """Also the memory that the recognizer adds to its process."""
    before_mb = memory_mb(field="VmRSS")
    recognizer, heard = RECOGNIZERS[name].load(RecognizerSettings()), []
    sizes_mb = [memory_mb(field="VmRSS") - before_mb]
    for samples in audio:
        started, stream = time.process_time(), recognizer.stream()
        stream.feed(samples)
        transcript = stream.finish()
        heard.append(Heard(transcript.text, transcript.confidence, time.process_time() - started))
        sizes_mb.append(memory_mb(field="VmRSS") - before_mb)
    return heard, sizes_mb[0], max(sizes_mb)


def _quality(pairs: list[tuple[Recording, Heard]]) -> list[str]:
    errors, words = np.transpose([word_errors(turn.text, heard.text) for turn, heard in pairs])
    confidences = np.array([heard.confidence for _, heard in pairs], float)
    known = ~np.isnan(confidences)
    right, confidences = (errors == 0)[known], confidences[known]
    ranked = confidences[right, None] > confidences[~right]
    return [
        str(len(pairs)),
        f"{np.mean(errors == 0):.0%}",
        f"{errors.sum() / words.sum():.0%}",
        f"{np.mean(~known):.1%}",
        f"{confidences.mean():.2f}",
        f"{calibration_error(confidences, right):.3f}",
        f"{ranked.mean():.2f}" if ranked.size else "",
    ]
