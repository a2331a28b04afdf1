"""Puts the trained members together, reports on what they had not heard, and writes the files."""

from pathlib import Path

import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from edgeturn.decision.judge import VOICE_ONLY, WITH_STATES, WITH_WORDS, Judgement
from edgeturn.decision.policy import SHORTEST_WAIT_S
from edgeturn.decision.words import WordReader
from models.training.decision import OPENING, Committee, Member, inputs_of, opinions_of, weigh
from models.training.fitting import export
from models.training.pauses import Pause
from models.training.restoration import cues_of_pairs, make_pairs, train_restoration
from models.training.table import Table
from models.training.word_model import WordNetwork


def assemble(
    folds: list[tuple[Member, Tensor]],
    pauses: list[Pause],
    table: Table,
    words: WordNetwork,
    reader: WordReader,
    out: Path | None,
) -> None:
    """Each fold is a member and the rows that it was not trained on."""
    opinions, rough_opinions = (held_out_opinions(folds, table, rough) for rough in (False, True))
    unheard = opinions[:, 0].isfinite()
    weighing = weigh(opinions[unheard], rough_opinions[unheard], table[unheard])
    with torch.no_grad():
        odds = weighing(opinions)
        odds[:, WITH_WORDS] = weighing(rough_opinions)[:, WITH_WORDS]
    _report(odds, pauses)
    if out is None:
        return

    def judged(evidence: int) -> list[Judgement]:
        columns = odds[:, evidence].tolist(), opinions[:, OPENING].tolist()
        return [Judgement(pause.cues, *each) for pause, *each in zip(pauses, *columns, strict=True)]

    pairs = make_pairs(pauses)
    cues = [cues_of_pairs(pairs, judged(each), words, reader) for each in (VOICE_ONLY, WITH_STATES)]
    restoration = train_restoration(cues[0], cues[1], pairs)
    committee = Committee([member for member, _ in folds], weighing)
    example = inputs_of(table[torch.arange(1)])
    export(committee, example, ["done", "speech", "opening"], [], out / "decision.onnx")
    export(restoration, {"pair": cues[0][:1]}, ["odds"], [], out / "restoration.onnx")
    export(words, {"ids": torch.tensor([1, 3, 4])}, ["summary"], ["ids"], out / "words.onnx")


def held_out_opinions(folds: list[tuple[Member, Tensor]], table: Table, rough: bool) -> Tensor:
    """NaN for rows that every member has heard."""
    parts = [opinions_of(member, table[rows], rough) for member, rows in folds]
    opinions = torch.full((len(table), parts[0].shape[1]), torch.nan)
    for part, (_, rows) in zip(parts, folds, strict=True):
        opinions[rows] = part
    return opinions


def _report(odds: Tensor, pauses: list[Pause]) -> None:
    print(f"AUC, held out {'none':>16} {'rough words':>12} {'moonshine':>12}")
    scored = [
        (row, pause)
        for row, pause in enumerate(pauses)
        if pause.label == "respond" or (pause.label == "hold" and pause.gap_s >= SHORTEST_WAIT_S)
    ]
    for corpus in sorted({pause.recording.corpus for _, pause in scored}):
        part = [(row, pause) for row, pause in scored if pause.recording.corpus == corpus]
        plainest = min(pause.take for _, pause in part)
        done = {row: pause.label == "respond" for row, pause in part if pause.take == plainest}
        found = odds[list(done)]
        if found.isfinite().all() and len(set(done.values())) == 2:
            areas = (roc_auc_score(list(done.values()), column) for column in found.T)
            print(f"{corpus:17}", *(f"{area:12.3f}" for area in areas))
