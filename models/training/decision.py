"""Trains the decision network: a committee of experts, weighed on speakers they never heard.

The speakers are dealt into folds. Each member of the committee learns from all folds but one, so
every pause gets odds from a member that has not heard its speaker. Those odds decide how much each
expert counts, which also calibrates the result.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from edgeturn.audio.frontend import F0, MEL
from edgeturn.decision.cues import ENCODER_STEPS
from models.training.experts import TAUGHT_SIZE, StateExpert, VoiceExpert, WordExpert
from models.training.fitting import fit
from models.training.table import Table

FOLDS = 3
VOICE_STEPS = 4000

# The columns of `Member.forward`, and those that count with each kind of evidence.
VOICE, SPEECH, OPENING, WORDS, TEXT, STATES = range(6)
_OPINIONS_BY_EVIDENCE = [[VOICE], [VOICE, WORDS, TEXT], [VOICE, WORDS, TEXT, STATES]]


class Member(nn.Module):
    def __init__(self, voice: VoiceExpert, words: WordExpert, states: StateExpert) -> None:
        super().__init__()
        self.voice, self.words, self.states = voice, words, states

    def forward(self, *inputs: Tensor) -> Tensor:
        frames, contours, context, states, ending, words = inputs
        opinions = [
            self.voice(frames, contours, context),
            self.words(words, context),
            words[:, :1],
            self.states(states, ending, context),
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
        "words": table.rough_words if rough else table.words,
    }


@torch.no_grad()
def opinions_of(member: Member, table: Table, rough: bool = False) -> Tensor:
    batches = torch.arange(len(table)).split(512)
    return torch.cat([member(*inputs_of(table[rows], rough).values()) for rows in batches])


def train_member(table: Table, seed: int, voice_steps: int = VOICE_STEPS) -> Member:
    torch.manual_seed(seed)
    words, states = train_words(table), train_states(table)
    return Member(train_voice(table, voice_steps), words, states).eval()


def train_words(table: Table) -> WordExpert:
    expert = WordExpert()

    def odds(rows: Tensor) -> Tensor:
        rough = torch.rand(len(rows), 1) < 0.5
        words = torch.where(rough, table.rough_words[rows], table.words[rows])
        return expert(words, table.context[rows])

    _fit_done(expert, odds, table, "word expert")
    return expert


def train_states(table: Table) -> StateExpert:
    expert = StateExpert()

    def odds(rows: Tensor) -> Tensor:
        return expert(table.states[rows].float(), table.ending[rows], table.context[rows])

    _fit_done(expert, odds, table, "state expert")
    return expert


def _fit_done(
    expert: nn.Module, odds: Callable[[Tensor], Tensor], table: Table, title: str, steps: int = 800
) -> None:
    batches = iter(torch.multinomial(table.weight, steps * 192, replacement=True).split(192))

    def loss() -> Tensor:
        rows = next(batches)
        return binary_cross_entropy_with_logits(odds(rows)[:, 0], table.done[rows])

    fit(expert, loss, steps, title, rate=2e-3, decay=0.3)


def train_voice(table: Table, steps: int, imitation: float = 2.0) -> VoiceExpert:
    """Besides its labels it learns to imitate Moonshine's states, which teach it speech sounds."""
    expert = VoiceExpert()
    # Five of the encoder's steps last as long as one and a half of the expert's.
    encoder = table.states[:, :ENCODER_STEPS].transpose(1, 2)
    encoder = torch.cat(
        [nn.functional.adaptive_avg_pool1d(x.float(), 12) for x in encoder.split(999)]
    )
    taught_encoder = _main_directions(encoder.transpose(1, 2)).transpose(1, 2)
    taught_decoder = _main_directions(table.states[:, -1].float())
    chance = table.weight + 0.4 * (table.weight == 0)
    batches = iter(torch.multinomial(chance, steps * 64, replacement=True).split(64))

    def loss() -> Tensor:
        rows = next(batches)
        frames = _varied(table.frames[rows].float())
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            heard, summary = expert.listen(frames, table.contours[rows], table.context[rows])
        heard, summary = heard.float(), summary.float()
        labels = torch.stack([table.done[rows], table.speech[rows], table.opening[rows]], dim=1)
        counts = torch.stack([table.weight[rows] > 0, torch.ones(64), 0.3 * (labels[:, 2] >= 0)], 1)
        return (
            3 * binary_cross_entropy_with_logits(expert.odds(summary), labels.clamp(0), counts)
            + imitation * mse_loss(expert.imitated_encoder(heard[..., -12:]), taught_encoder[rows])
            + imitation / 4 * mse_loss(expert.imitated_decoder(summary), taught_decoder[rows])
        )

    fit(expert, loss, steps, "voice expert", rate=4e-3, decay=0.1)
    return expert


def _main_directions(states: Tensor) -> Tensor:
    flat = states.reshape(-1, states.shape[-1])
    sample = flat[:: len(flat) // 20_000 + 1]
    directions = torch.pca_lowrank(sample, TAUGHT_SIZE)[2]
    projected = (states - sample.mean(0)) @ directions
    return projected / projected.std()


def _varied(frames: Tensor) -> Tensor:
    """Another microphone, a few bands lost, a wider or narrower tune."""
    count, bands = len(frames), MEL.stop - MEL.start
    present = (frames[..., MEL.start : MEL.start + 1] != 0).float()
    colour = nn.functional.interpolate(torch.randn(count, 1, 6) * 0.2, bands, mode="linear")
    distance = torch.arange(bands) - torch.randint(bands, (count, 1, 1))
    kept = distance.abs() >= torch.randint(5, (count, 1, 1))
    frames[..., MEL] = (frames[..., MEL] + colour * present) * kept
    frames[..., F0] *= torch.empty(count, 1).uniform_(0.7, 1.3)
    return frames


def weigh(opinions: Tensor, rough_opinions: Tensor, table: Table) -> nn.Linear:
    """A logistic regression on the experts' held-out odds, for each kind of evidence."""
    from sklearn.linear_model import LogisticRegression

    weighing = nn.Linear(opinions.shape[1], len(_OPINIONS_BY_EVIDENCE)).requires_grad_(False)
    weighing.weight.zero_()
    for evidence, (columns, odds) in enumerate(
        zip(_OPINIONS_BY_EVIDENCE, [opinions, rough_opinions, opinions], strict=True)
    ):
        regression = LogisticRegression().fit(odds[:, columns], table.done, table.weight)
        weighing.weight[evidence, columns] = torch.tensor(regression.coef_[0], dtype=torch.float)
        weighing.bias[evidence] = regression.intercept_.item()
    return weighing
