"""Trains the decision network: a committee of experts, weighed on speakers they never heard.

The speakers are dealt into folds. Each member of the committee learns from all folds but one, so
every pause gets odds from a member that has not heard its speaker. Those odds decide how much each
expert counts, which also calibrates the result.
"""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from models.training.experts import StateExpert, VoiceExpert
from models.training.fitting import draw_batches, fit
from models.training.table import Table
from models.training.voice import train_voice

# The columns of `Member.forward`, and those that count with each kind of evidence.
VOICE, SPEECH, OPENING, TEXT, STATES = range(5)
_EXPERTS_BY_EVIDENCE = [[VOICE], [VOICE, TEXT], [VOICE, TEXT, STATES]]
_LONGER = 3  # the state expert that ships is trained so many times as long as the teacher


class Member(nn.Module):
    def __init__(self, voice: VoiceExpert, states: StateExpert) -> None:
        super().__init__()
        self.voice, self.states = voice, states

    def forward(self, *inputs: Tensor) -> Tensor:
        frames, contours, context, states, ending, score, words = inputs
        log_odds = [
            self.voice(frames, contours, context),
            words[:, :1],
            self.states(states, ending, score, words, context),
        ]
        return torch.cat(log_odds, dim=1)


Fold = tuple[Member, Tensor]  # and the rows that it was not trained on


class Committee(nn.Module):
    def __init__(self, members: list[Member], weighing: nn.Linear) -> None:
        super().__init__()
        self.members, self.weighing = nn.ModuleList(members), weighing

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_odds = torch.stack([member(*inputs) for member in self.members]).mean(0)
        return self.weighing(log_odds), log_odds[:, SPEECH], log_odds[:, OPENING]


def inputs_of(table: Table, rough: bool = False) -> dict[str, Tensor]:
    return {
        "frames": table.frames.float(),
        "contours": table.contours,
        "context": table.context,
        "states": table.states.float(),
        "ending": table.ending,
        "score": table.score,
        "words": table.rough_words if rough else table.words,
    }


@torch.no_grad()
def expert_log_odds(member: Member, table: Table, rough: bool = False) -> Tensor:
    batches = torch.arange(len(table)).split(512)
    return torch.cat([member(*inputs_of(table[rows], rough).values()) for rows in batches])


def train_member(
    table: Table, rows: list[bool], seed: int, state_steps: int, voice_steps: int
) -> Member:
    torch.manual_seed(seed)
    table = table[torch.tensor(rows)]
    teacher = train_states(table, state_steps)
    with torch.no_grad():
        batches = torch.arange(len(table)).split(512)
        teacher_log_odds = torch.cat([_state_log_odds(teacher, table, each) for each in batches])
    voice = train_voice(table, teacher_log_odds, voice_steps)
    # Beside its own teacher, the voice expert would add less: it has learned that one's errors.
    torch.manual_seed(seed + 1)
    return Member(voice, train_states(table, _LONGER * state_steps)).eval()


def train_states(table: Table, steps: int) -> StateExpert:
    expert, batches = StateExpert(), draw_batches(table.weight, steps, 192)

    def loss() -> Tensor:
        rows = next(batches)
        return binary_cross_entropy_with_logits(
            _state_log_odds(expert, table, rows), table.done[rows]
        )

    fit(expert, loss, steps, "state expert", rate=2e-3, decay=0.3)
    return expert


def _state_log_odds(expert: StateExpert, table: Table, rows: Tensor) -> Tensor:
    cues = table.states, table.ending, table.score, table.words, table.context
    return expert(*(each[rows].float() for each in cues))[:, 0]


def weigh(log_odds: Tensor, rough_log_odds: Tensor, done: Tensor, weight: Tensor) -> nn.Linear:
    """A logistic regression on the experts' held-out odds, for each kind of evidence."""
    weighing = nn.Linear(log_odds.shape[1], len(_EXPERTS_BY_EVIDENCE)).requires_grad_(False)
    weighing.weight.zero_()
    for evidence, (columns, judged) in enumerate(
        zip(_EXPERTS_BY_EVIDENCE, [log_odds, rough_log_odds, log_odds], strict=True)
    ):
        regression = LogisticRegression().fit(judged[:, columns], done, weight)
        weighing.weight[evidence, columns] = torch.tensor(regression.coef_[0], dtype=torch.float)
        weighing.bias[evidence] = regression.intercept_.item()
    return weighing
