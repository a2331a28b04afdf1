"""Trains the network that tells, block by block, a user's speech from softer talk around it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edgeturn.audio.frontend import F0, INTENSITY, MEL, VOICING
from edgeturn.hearing.gate import SPEECH_LOG_ODDS
from edgeturn.hearing.talk import CUES, GAP, MOST_BLOCKS, SPEECH, STEP_BLOCKS
from models.training.fitting import export, fit
from models.training.talk_scenes import Scene

_BATCH_BLOCKS = 9000
_FEWEST_BLOCKS, _FEWEST_USER_BLOCKS, _FEWEST_TALK_BLOCKS = 20, 6, 8
_LONE_WEIGHT = 2.0  # to lose a user's words is worse than to let talk in
_PITCHES = 12


class TalkNetwork(nn.Module):
    """It reads the speech once to find the main voice, and again to compare each step with that."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.pitches: Tensor
        self.register_buffer("pitches", torch.linspace(np.log(70), np.log(450), _PITCHES))
        inputs = STEP_BLOCKS * (MEL.stop - MEL.start + _PITCHES + 8)
        self.steps = nn.Sequential(
            nn.Linear(inputs, 96), nn.ReLU(), nn.Linear(96, width), nn.LayerNorm(width)
        )
        self.first = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.attention = nn.Linear(width, 1)
        self.compare = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.LayerNorm(width))
        self.second = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.of_blocks = nn.Linear(width, STEP_BLOCKS * 2)
        self.of_steps = nn.Sequential(nn.Linear(width, 32), nn.ReLU())
        self.of_all = nn.Sequential(nn.Linear(2 * 32 + width, 32), nn.ReLU(), nn.Linear(32, 1))

    def of_scenes(self, cues: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds of other talk; and for each block, of only that, and of any."""
        blocks, level = self._scaled(cues)
        count = cues.shape[0]
        steps = self.steps(blocks.reshape(count, -1, STEP_BLOCKS * blocks.shape[2]))
        steps = steps + self.first(steps)[0]
        weights = (2 * level[:, ::STEP_BLOCKS] + self.attention(steps)).softmax(1)
        voice = (weights * steps).sum(1, keepdim=True)
        steps = self.compare(torch.cat([steps, steps * voice, (steps - voice).abs()], 2))
        steps = self.second(steps)[0]
        signs = self.of_steps(steps)
        pooled = torch.cat([signs.amax(1), signs.mean(1), steps[:, 0] + steps[:, -1]], 1)
        return 3 * self.of_all(pooled)[:, 0], 3 * self.of_blocks(steps).reshape(count, -1, 2)

    def forward(self, cues: Tensor) -> tuple[Tensor, Tensor]:
        of_all, of_blocks = self.of_scenes(cues[None])
        return of_all[0], of_blocks[0, :, 0]

    def _scaled(self, cues: Tensor) -> tuple[Tensor, Tensor]:
        """Levels and pitch count against those of the loudest speech, so the gain does not."""
        f0, voicing, level_db, speech, gap_s = (
            cues[..., at : at + 1] for at in (F0, VOICING, INTENSITY, SPEECH, GAP)
        )
        loudest = (level_db / 6 + speech.clamp(max=0) + 2 * voicing).softmax(1)
        level = ((level_db - (loudest * level_db).sum(1, keepdim=True)) / 10).clamp(min=-5)
        bands = (cues[..., MEL] - level_db).clamp(min=-70) / 12
        bands = bands + 2 - 0.6 * (loudest * (bands + 2)).sum(1, keepdim=True)
        voiced, log_f0 = (f0 > 0).float(), f0.clamp(min=60).log()
        weights = loudest * voiced + 1e-6
        usual = (weights * log_f0).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
        pitch = voiced * (1 - (log_f0 - self.pitches).abs() / 0.25).clamp(min=0)
        parts = [bands / 2, 2 * pitch, 4 * voiced * (log_f0 - usual), voiced, 4 * voicing - 2]
        parts += [2 * level + 2, 3 * level.clamp(-1.5, 0.5), speech / 4]
        return torch.cat([*parts, gap_s.clamp(max=2), 5 * gap_s.clamp(max=0.4)], 2), level


def train_talk(scenes: list[Scene], steps: int) -> bytes:
    torch.manual_seed(0)
    network, batches = TalkNetwork(), _batches(scenes, np.random.default_rng(0))
    fit(network, lambda: _loss(network, *next(batches)), steps, "talk", rate=5e-3, decay=0.05)
    return export(network, {"cues": torch.zeros(50, CUES)}, ["talk", "blocks"], ["cues", "blocks"])


def _loss(
    network: TalkNetwork, cues: Tensor, is_user: Tensor, is_talk: Tensor, has_talk: Tensor
) -> Tensor:
    # Until a louder voice has spoken over it, talk is a user like any other.
    has_user = is_user.sum(1, keepdim=True) >= _FEWEST_USER_BLOCKS
    is_talk, has_talk = is_talk & has_user, has_talk & has_user
    is_speech, is_there = cues[..., SPEECH] > SPEECH_LOG_ODDS, has_talk.any(1)
    is_bare = (is_talk & is_speech).sum(1) >= _FEWEST_TALK_BLOCKS
    of_all, of_blocks = network.of_scenes(_recoloured(cues))
    # A block's log odds are asked for only once talk has been found.
    weights = torch.where(is_there, 1, 0.15)[:, None] * torch.where(is_speech, 1, 0.3)
    loss = binary_cross_entropy_with_logits(of_blocks[..., 0], is_talk.float(), weights)
    loss = loss + 0.15 * binary_cross_entropy_with_logits(of_blocks[..., 1], has_talk.float())
    weights = torch.where(is_there, torch.where(is_bare, 1, 0.1), _LONE_WEIGHT)
    return loss + 0.25 * binary_cross_entropy_with_logits(of_all, is_there.float(), weights)


def _batches(scenes: list[Scene], rng: np.random.Generator) -> Iterator[list[Tensor]]:
    """Excerpts of one length. Many end just after a user does, which is when it matters."""
    ends = [np.flatnonzero(each.is_user[:-1] & ~each.is_user[1:]) for each in scenes]
    while True:
        excerpts = []
        for scene, user_ends in zip(scenes, ends, strict=True):
            end = int(rng.integers(len(scene.cues))) + _FEWEST_BLOCKS
            if len(user_ends) and rng.random() < 0.5:
                end = rng.choice(user_ends) + rng.integers(5, 50)
            end = min(end, len(scene.cues))
            length = min(end, MOST_BLOCKS) * rng.choice([1, 1, 1, rng.uniform(0.4, 1)])
            if length >= _FEWEST_BLOCKS:
                excerpts.append((int(length) // STEP_BLOCKS * STEP_BLOCKS, end, scene))
        excerpts.sort(key=lambda excerpt: excerpt[0] + 6 * rng.random())
        groups = np.cumsum([length for length, _, _ in excerpts]) // _BATCH_BLOCKS
        for group in rng.permutation(groups[-1] + 1):
            chosen = [excerpts[at] for at in np.flatnonzero(groups == group)]
            length = min(length for length, _, _ in chosen)
            rows = [[part[end - length : end] for part in scene] for _, end, scene in chosen]
            yield [torch.from_numpy(np.stack(part)) for part in zip(*rows, strict=True)]


def _recoloured(cues: Tensor) -> Tensor:
    """As from another microphone, and from people with other pitches."""
    cues, count = cues.float(), len(cues)
    ripples = torch.cos(torch.arange(1, 7)[:, None] * torch.linspace(0, torch.pi, 40))
    cues[..., MEL] += (torch.randn(count, 6) * torch.rand(count, 1) * 3 @ ripples)[:, None]
    cues[..., F0] *= (0.08 * torch.randn(count, 1)).exp()
    cues[..., SPEECH] += 0.5 * torch.randn(count, 1)
    return cues
