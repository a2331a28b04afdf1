"""Puts the trained members together, and fits the rest on what each of them had not heard."""

import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from edgeturn.decision import rules
from edgeturn.decision.judge import VOICE_ONLY, WITH_STATES, WITH_WORDS, Judgement, as_a_command
from edgeturn.decision.policy import Policy
from edgeturn.languages import ENGLISH
from models.training.decision import OPENING, Committee, Fold, expert_log_odds, inputs_of, weigh
from models.training.fitting import export
from models.training.pauses import Pause
from models.training.policy import JudgedPair, fit_policy
from models.training.restoration import (
    Pair,
    cues_of_pairs,
    make_pairs,
    separate_requests,
    train_restoration,
)
from models.training.table import Table
from models.training.word_model import WordModel

_RULED_LOG_ODDS = 30.0
_SYNTHETIC_REALISM = 0.3


def assemble(
    folds: list[Fold], pauses: list[Pause], table: Table, words: WordModel
) -> tuple[dict[str, bytes], Policy]:
    """The bundle's files, but for the gate, and its policy."""
    weighing, log_odds, opening = _held_out(folds, pauses, table)
    _report(log_odds, pauses)
    columns = log_odds.tolist(), pauses, table.words[:, 0].tolist()
    log_odds[:, WITH_STATES] = torch.tensor(
        [
            as_a_command(each[WITH_STATES], pause.cues, text, each[VOICE_ONLY])
            for each, pause, text in zip(*columns, strict=True)
        ]
    )

    def judged(evidence: int) -> list[Judgement]:
        columns = log_odds[:, evidence].tolist(), opening.tolist()
        return [Judgement(pause.cues, *each) for pause, *each in zip(pauses, *columns, strict=True)]

    pairs = make_pairs(pauses)
    wordless, worded = (
        cues_of_pairs(pairs, judged(each), words) for each in (VOICE_ONLY, WITH_STATES)
    )
    restoration = train_restoration(wordless, worded, pairs)
    # Synthetic turns add long hesitations, but only recorded ones count as separate requests.
    tried = [pair for pair in pairs if pair[2]] + separate_requests(pauses)
    with torch.no_grad():
        one_turn = restoration(cues_of_pairs(tried, judged(WITH_STATES), words))[:, 1].tolist()
    ending = log_odds[:, WITH_STATES].tolist()
    recorded = [row for row, pause in enumerate(pauses) if not (pause.is_synthetic or pause.take)]
    policy = fit_policy(
        [pauses[row] for row in recorded],
        [ending[row] for row in recorded],
        _judged_pairs(tried, one_turn, pauses, judged(WITH_STATES)),
    )
    committee = Committee([member for member, _ in folds], weighing)
    example, ids = inputs_of(table[torch.arange(1)]), {"ids": torch.tensor([1, 3, 4])}
    files = {
        "decision.onnx": export(committee, example, ["done", "speech", "opening"], []),
        "restoration.onnx": export(restoration, {"pair": wordless[:1]}, ["log_odds"], []),
        "words.onnx": export(words.network, ids, ["summary"], ["ids"]),
        "vocabulary.txt": "".join(f"{token}\n" for token in words.tokens).encode(),
    }
    return files, policy


def report_left_out(folds: list[Fold], pauses: list[Pause], table: Table) -> None:
    _report(_held_out(folds, pauses, table)[1], pauses)


def _held_out(
    folds: list[Fold], pauses: list[Pause], table: Table
) -> tuple[nn.Linear, Tensor, Tensor]:
    """How to weigh the experts; the log odds of an ending that this gives; those of an opening."""
    experts, rough = (_held_out_experts(folds, table, each) for each in (False, True))
    rows, weight = experts[:, 0].isfinite(), table.weight * torch.tensor([*map(_realism, pauses)])
    weighing = weigh(experts[rows], rough[rows], table.done[rows], weight[rows])
    log_odds = weighing(experts)
    log_odds[:, WITH_WORDS] = weighing(rough)[:, WITH_WORDS]
    return weighing, log_odds, experts[:, OPENING]


def _realism(pause: Pause) -> float:
    """Made-up pauses teach the experts, but say little of how often and where people pause."""
    return 0.0 if pause.has_added_pauses else _SYNTHETIC_REALISM if pause.is_synthetic else 1.0


def _held_out_experts(folds: list[Fold], table: Table, rough: bool) -> Tensor:
    """NaN for rows that every member has heard."""
    parts = [expert_log_odds(member, table[rows], rough) for member, rows in folds]
    log_odds = torch.full((len(table), parts[0].shape[1]), torch.nan)
    for part, (_, rows) in zip(parts, folds, strict=True):
        log_odds[rows] = part
    return log_odds


def _judged_pairs(
    pairs: list[Pair], one_turn: list[float], pauses: list[Pause], judgements: list[Judgement]
) -> list[JudgedPair]:
    judged = []
    for (first, second, is_one), log_odds in zip(pairs, one_turn, strict=True):
        if rules.are_one_turn(judgements[first], judgements[second], ENGLISH):
            log_odds = _RULED_LOG_ODDS
        gap_s = pauses[second].gap_s if is_one else None
        judged.append(JudgedPair(judgements[first].log_odds, log_odds, gap_s))
    return judged


def _report(log_odds: Tensor, pauses: list[Pause]) -> None:
    print(f"AUC, held out {'none':>16} {'rough words':>12} {'moonshine':>12}")
    scored = [(row, pause) for row, pause in enumerate(pauses) if pause.ends_or_interrupts_turn]
    for corpus in sorted({pause.recording.corpus for _, pause in scored}):
        part = [(row, pause) for row, pause in scored if pause.recording.corpus == corpus]
        plainest = min(pause.take for _, pause in part)
        done = {row: pause.label == "respond" for row, pause in part if pause.take == plainest}
        found = log_odds[list(done)]
        if found.isfinite().all() and len(set(done.values())) == 2:
            areas = (roc_auc_score(list(done.values()), column) for column in found.T)
            print(f"{corpus:17}", *(f"{area:12.3f}" for area in areas))
