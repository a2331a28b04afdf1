"""Trains the voice expert, which has to judge a pause with no recognizer at all.

There are too few pauses to learn speech from their labels. So it also imitates Moonshine's states,
and takes most of its target from the state expert's odds.
"""

import torch
from torch import Tensor
from torch.nn.functional import (
    adaptive_avg_pool1d,
    binary_cross_entropy_with_logits,
    interpolate,
    mse_loss,
)

from edgeturn.audio.frontend import F0, MEL
from edgeturn.decision.cues import ENCODER_STEPS
from models.training.experts import HEARD_FRAMES, TAUGHT_SIZE, VoiceExpert
from models.training.fitting import draw_batches, fit
from models.training.table import Table

_BATCH = 64
_TEACHER_SHARE = 0.6
_IMITATED_STEPS = 12  # of the expert's, which last as long as the encoder's ENCODER_STEPS


def train_voice(table: Table, teacher_log_odds: Tensor, steps: int) -> VoiceExpert:
    expert = VoiceExpert()
    encoder = torch.cat(
        [
            adaptive_avg_pool1d(states[:, :ENCODER_STEPS].float().mT, _IMITATED_STEPS).mT
            for states in table.states.split(1000)
        ]
    )
    taught = _main_directions(encoder).mT, _main_directions(table.states[:, -1].float())
    done = table.done.lerp(teacher_log_odds.sigmoid(), _TEACHER_SHARE)
    is_turn = (table.weight > 0).float()
    batches = draw_batches(table.weight + (1 - is_turn) * (0.8 - 0.5 * table.speech), steps, _BATCH)
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported()

    def loss() -> Tensor:
        rows = next(batches)
        # Each turn's pause is blended with a little of its neighbour's, targets and all.
        share = 0.3 * torch.rand(_BATCH) * is_turn[rows] * is_turn[rows].roll(1)
        share *= torch.rand(_BATCH) < 0.8
        parts = [each[rows] for each in (table.contours, table.context, done, *taught)]
        frames, contours, context, target, encoder, decoder = (
            part.lerp(part.roll(1, 0), share.view(-1, *[1] * (part.dim() - 1)))
            for part in (_varied(table.frames[rows].float()), *parts)
        )
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            heard, summary = expert.encode(frames, contours, context)
        heard, summary = heard.float()[..., -_IMITATED_STEPS:], summary.float()
        log_odds, opening = expert.log_odds(summary).T, table.opening[rows]
        return (
            binary_cross_entropy_with_logits(log_odds[0], target, is_turn[rows])
            + 0.5 * binary_cross_entropy_with_logits(log_odds[1], table.speech[rows])
            + 0.2
            * binary_cross_entropy_with_logits(
                log_odds[2], opening.clamp(0), (opening >= 0).float()
            )
            + 0.5 * mse_loss(expert.imitated_encoder(heard), encoder)
            + 0.125 * mse_loss(expert.imitated_decoder(summary), decoder)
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
    """Faster or slower, higher or lower, through another microphone, with bits lost."""
    length = round(HEARD_FRAMES * torch.empty(1).uniform_(-0.12, 0.12).exp().item())
    frames = interpolate(frames[:, -length:].mT, HEARD_FRAMES, mode="linear").mT
    count, bands = len(frames), MEL.stop - MEL.start
    spectrum = frames[..., MEL].roll(int(torch.randint(-1, 2, ())), dims=2)
    colour = interpolate(torch.randn(count, 1, 6) * 0.2, bands, mode="linear") * (spectrum != 0)
    frames[..., MEL] = (spectrum + colour) * _all_but_a_stretch(count, bands, bands, 5)
    frames[..., F0] *= torch.empty(count, 1).uniform_(0.7, 1.3)
    return frames * _all_but_a_stretch(count, HEARD_FRAMES, HEARD_FRAMES - 20, 10).mT


def _all_but_a_stretch(count: int, size: int, before: int, reach: int) -> Tensor:
    distance = torch.arange(size) - torch.randint(before, (count, 1, 1))
    return distance.abs() >= torch.randint(reach, (count, 1, 1))
