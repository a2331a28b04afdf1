"""The stages of training, in order.

Each stage leaves a checkpoint in the work folder, and a run that was stopped goes on from there.
"""

import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch

from edgeturn.decision.words import Vocabulary, WordClasses, WordReader
from edgeturn.evaluation.recordings import Recording, load_manifest, load_recordings
from edgeturn.inference import open_session
from edgeturn.languages import ENGLISH
from models.training import decision, gate, word_model
from models.training.assembly import assemble
from models.training.pauses import Pause, collect, collect_noise
from models.training.synthesis import synthesise
from models.training.table import Table, hashed
from models.training.workers import in_parallel

SYNTHETIC_TURNS = 7000
NOISE_SCENES = 4000
RECORDED_TAKES, MORE_TAKES = 4, 2

Result = TypeVar("Result")


def train(data: Path, more: list[Path], work: Path, out: Path, left_out: list[str] | None) -> None:
    recorded = load_manifest(data / "turns/train.jsonl")
    if not (manifest := work / "synthetic/turns.jsonl").exists():
        synthesise(data, manifest, range(SYNTHETIC_TURNS))
    synthetic = load_manifest(manifest)
    tokens, words = _gate_and_words(recorded + synthetic[:1500], data, work)

    def takes(turns: list[Recording], numbers: range) -> list[Pause]:
        name = f"{_fingerprint(turns)}-take"
        return [
            pause
            for take in numbers
            for pause in _kept(work / f"{name}-{take}.pt", collect, turns, take, data, gate_file)
        ]

    gate_file = work / "gate.onnx"
    pauses = takes(recorded, range(RECORDED_TAKES)) + takes(synthetic, range(1, 2))
    pauses += _kept(work / "noise.pt", collect_noise, NOISE_SCENES, data, gate_file)
    for folder in more:
        pauses += takes(load_recordings(folder, open_session(gate_file)), range(MORE_TAKES))

    folder = work / _fingerprint([pause.recording for pause in pauses])
    train_judge(pauses, tokens, words, folder, out, left_out)
    if not left_out:
        shutil.copy(gate_file, out)
        (out / "vocabulary.txt").write_text("\n".join(tokens) + "\n")


def train_judge(
    pauses: list[Pause],
    tokens: list[str],
    words: word_model.WordNetwork,
    work: Path,
    out: Path,
    left_out: list[str] | None,
) -> None:
    reader = WordReader(Vocabulary(tokens), WordClasses(ENGLISH))
    table = _kept(work / "table.pt", Table.of, pauses, words, reader)
    if left_out:
        folds = {corpus: table.corpus == hashed(corpus) for corpus in left_out}
    else:
        folds = {f"{n}": table.speaker % decision.FOLDS == n for n in range(decision.FOLDS)}
    jobs = [(work, name, held_out) for name, held_out in folds.items()]
    members = in_parallel(_member, jobs, "members")
    target = None if left_out else out
    assemble(list(zip(members, folds.values(), strict=True)), pauses, table, words, reader, target)


def _gate_and_words(
    turns: list[Recording], data: Path, work: Path
) -> tuple[list[str], word_model.WordNetwork]:
    """The two networks that need nothing from each other, on a core each."""
    jobs: list[tuple[object, ...]] = [(_kept, work / "words.pt", word_model.train_words, data)]
    if not (work / "gate.onnx").exists():
        jobs.append((gate.train_gate, gate.make_scenes(turns, data), work / "gate.onnx"))
    return in_parallel(_on_one_thread, jobs, "gate and words")[0]


def _member(work: Path, fold: str, held_out: torch.Tensor) -> decision.Member:
    def train_on_the_rest() -> decision.Member:
        table = torch.load(work / "table.pt", weights_only=False, mmap=True)
        return decision.train_member(table[~held_out], hashed(fold))

    return _on_one_thread(_kept, work / f"member-{fold}.pt", train_on_the_rest)


def _on_one_thread(job: Callable[..., Result], *arguments: object) -> Result:
    torch.set_num_threads(1)
    return job(*arguments)


def _kept(checkpoint: Path, make: Callable[..., Result], *arguments: object) -> Result:
    if checkpoint.exists():
        return torch.load(checkpoint, weights_only=False)
    result, partial = make(*arguments), checkpoint.with_suffix(".partial")
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.save(result, partial)
    partial.rename(checkpoint)
    return result


def _fingerprint(turns: list[Recording]) -> str:
    return f"{zlib.crc32(repr([(turn.id, turn.speech) for turn in turns]).encode()):08x}"
