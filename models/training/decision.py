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

FOLDS = 4
STEPS = 500

# The columns of `Member.forward`, and those that count with each kind of evidence.
VOICE, SPEECH, OPENING, TEXT, STATES = range(5)
_OPINIONS_BY_EVIDENCE = [[VOICE], [VOICE, TEXT], [VOICE, TEXT, STATES]]


class Member(nn.Module):
    def __init__(self, voice: VoiceExpert, states: StateExpert) -> None:
        super().__init__()
        self.voice, self.states = voice, states

    def forward(self, *inputs: Tensor) -> Tensor:
        frames, contours, context, states, ending, confidence, words = inputs
        opinions = [
            self.voice(frames, contours, context),
            words[:, :1],
            self.states(states, ending, confidence, words, context),
        ]
        return torch.cat(opinions, dim=1)


class Committee(nn.Module):
    def __init__(self, members: list[Member], weighing: nn.Linear) -> None:
        super().__init__()
        self.members, self.weighing = nn.ModuleList(members), weighing

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        opinions = torch.stack([member(*inputs) for member in self.members]).mean(0)
        return self.weighing(opinions), opinions[:, SPEECH], opinions[:, OPENING]


def inputs_of(table: Table, rough: bool = False) -> dict[str, Tensor]:
    return {
        "frames": table.frames.float(),
        "contours": table.contours,
        "context": table.context,
        "states": table.states.float(),
        "ending": table.ending,
        "confidence": table.confidence,
        "words": table.rough_words if rough else table.words,
    }


@torch.no_grad()
def opinions_of(member: Member, table: Table, rough: bool = False) -> Tensor:
    batches = torch.arange(len(table)).split(512)
    return torch.cat([member(*inputs_of(table[rows], rough).values()) for rows in batches])


def train_member(table: Table, seed: int) -> Member:
    torch.manual_seed(seed)
    states = train_states(table)
    with torch.no_grad():
        batches = torch.arange(len(table)).split(512)
        teacher_odds = torch.cat([_state_odds(states, table, rows) for rows in batches])
    return Member(train_voice(table, teacher_odds), states).eval()


def train_states(table: Table) -> StateExpert:
    expert, batches = StateExpert(), draw_batches(table.weight, STEPS, 192)

    def loss() -> Tensor:
        rows = next(batches)
        return binary_cross_entropy_with_logits(_state_odds(expert, table, rows), table.done[rows])

    fit(expert, loss, STEPS, "state expert", rate=2e-3, decay=0.3)
    return expert


def _state_odds(expert: StateExpert, table: Table, rows: Tensor) -> Tensor:
    cues = table.states, table.ending, table.confidence, table.words, table.context
    return expert(*(each[rows].float() for each in cues))[:, 0]


def weigh(opinions: Tensor, rough_opinions: Tensor, table: Table) -> nn.Linear:
    """A logistic regression on the experts' held-out odds, for each kind of evidence."""
    weighing = nn.Linear(opinions.shape[1], len(_OPINIONS_BY_EVIDENCE)).requires_grad_(False)
    weighing.weight.zero_()
    for evidence, (columns, odds) in enumerate(
        zip(_OPINIONS_BY_EVIDENCE, [opinions, rough_opinions, opinions], strict=True)
    ):
        regression = LogisticRegression().fit(odds[:, columns], table.done, table.weight)
        weighing.weight[evidence, columns] = torch.tensor(regression.coef_[0], dtype=torch.float)
        weighing.bias[evidence] = regression.intercept_.item()
    return weighing
