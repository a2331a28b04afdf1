"""Trains the speech gate's network, on turns and noises mixed into scenes."""

import numpy as np
import torch
from scipy.ndimage import binary_erosion
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edgeturn.audio import FRAME_S, HOP
from edgeturn.audio.frontend import COLUMNS, F0, INTENSITY, MEL, VOICING, Frontend
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing.blocks import BLOCK_FRAMES
from edgeturn.hearing.gate import HINDSIGHT, STATE_SIZE
from models.training.fitting import export, fit
from models.training.noises import NoiseFiles, load_noises
from models.training.rooms import in_a_room, restage
from models.training.workers import in_parallel

SCENE_FRAMES = 480

_SHORT_TURN_S = 0.6  # with so few frames, each counts double: to miss them is to miss the turn


def frame_scaling() -> nn.Linear:
    """Parts a frame's level from the shape of its spectrum, and brings all to about unit size."""
    weight, bias, bands = torch.zeros(COLUMNS, COLUMNS), torch.zeros(COLUMNS), MEL.stop - MEL.start
    weight[F0, F0], weight[VOICING, VOICING], weight[INTENSITY, INTENSITY] = 1 / 150, 3, 1 / 12
    weight[MEL, MEL] = (torch.eye(bands) - 1 / bands) / 12
    bias[VOICING], bias[INTENSITY] = -1.5, 45 / 12
    scaling = nn.Linear(COLUMNS, COLUMNS).requires_grad_(False)
    scaling.load_state_dict({"weight": weight, "bias": bias})
    return scaling


class GateNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scaling = frame_scaling()
        self.block = nn.Sequential(
            nn.Linear(BLOCK_FRAMES * COLUMNS, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()
        )
        self.memory = nn.GRU(64, STATE_SIZE)
        self.log_odds = nn.Linear(STATE_SIZE, 1 + BLOCK_FRAMES)

    def forward(self, frames: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One stream, as the engine runs it."""
        blocks = self.block(self.scaling(frames).reshape(-1, BLOCK_FRAMES * COLUMNS))
        heard, state = self.memory(blocks.reshape(-1, 1, 64), state)
        return self.log_odds(heard.reshape(-1, STATE_SIZE)), state

    def of_scenes(self, frames: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        blocks = self.block(self.scaling(frames).reshape(len(frames), -1, BLOCK_FRAMES * COLUMNS))
        heard, state = self.memory(blocks.transpose(0, 1), state)
        return self.log_odds(heard).transpose(0, 1), state


def make_scenes(
    recordings: list[Recording], noises: NoiseFiles, count: int
) -> tuple[np.ndarray, ...]:
    """Frames, whether each is speech, and how much that label counts."""
    choices = np.random.default_rng(0).integers(len(recordings), size=(count, 3))
    jobs = [([recordings[at] for at in row], noises, seed) for seed, row in enumerate(choices)]
    return tuple(map(np.stack, zip(*in_parallel(_scene, jobs, "gate scenes"), strict=True)))


def train_gate(scenes: tuple[np.ndarray, ...], steps: int) -> bytes:
    torch.manual_seed(0)
    frames, speech, weight = map(torch.from_numpy, scenes)
    targets, weights = _per_block(speech), _per_block(weight)
    network, batch = GateNetwork(), 64
    state, chosen, part = torch.zeros(1, batch, STATE_SIZE), torch.zeros(batch), 0

    def loss() -> Tensor:
        # A scene is heard in two halves, and at times with the last scene still in memory.
        nonlocal state, chosen, part
        if part == 0:
            chosen = torch.randint(len(frames), (batch,))
            state = state * (torch.rand(batch, 1) < 0.25)
        half = frames[chosen].chunk(2, dim=1)[part].float()
        log_odds, state = network.of_scenes(half, state)
        target, counts = (labels[chosen].chunk(2, dim=1)[part] for labels in (targets, weights))
        state, part = state.detach(), 1 - part
        return binary_cross_entropy_with_logits(log_odds, target.float(), counts.float())

    fit(network, loss, steps, "gate", rate=5e-3, decay=0.02)
    example = {"frames": torch.zeros(4, COLUMNS), "state": torch.zeros(1, 1, STATE_SIZE)}
    return export(network, example, ["log_odds", "next_state"], ["frames", "log_odds"])


def _per_block(labels: Tensor) -> Tensor:
    """For each block: its own last frame, then the frames that it sees in hindsight."""
    blocks = labels.reshape(len(labels), -1, BLOCK_FRAMES)
    earlier = nn.functional.pad(labels, (HINDSIGHT, -HINDSIGHT)).reshape(blocks.shape)
    return torch.cat([blocks[..., -1:], earlier], dim=-1)


def _scene(turns: list[Recording], noises: NoiseFiles, seed: int) -> tuple[np.ndarray, ...]:
    rng = np.random.default_rng(seed)
    sound = np.zeros(SCENE_FRAMES * HOP, np.float32)
    speech, weight = np.zeros(SCENE_FRAMES, np.float16), np.ones(SCENE_FRAMES, np.float16)
    noise_alone, at = rng.random() < 0.22, 0
    for turn in [] if noise_alone else turns:
        if at > SCENE_FRAMES - 100:
            break
        voice, spans = restage(turn.samples(rng.uniform(0.7, 1.6)), turn.speech, rng)
        voice = voice[: len(sound) - at * HOP] * rng.uniform(0.5, 1)
        sound[at * HOP :][: len(voice)] = voice
        frames = len(voice) // HOP
        inside = np.zeros(frames, bool)
        for start, end in spans:
            inside[round(start / FRAME_S) : round(end / FRAME_S)] = True
        # Spans take in gaps under 0.2 s. Whether those count as speech is left to the network.
        faint = voice[: frames * HOP].reshape(frames, HOP).std(axis=1) < 0.06
        speech[at : at + frames] = inside
        weight[at : at + frames] = ~(faint & binary_erosion(inside, iterations=6))
        if spans[-1][1] - spans[0][0] < _SHORT_TURN_S:
            weight[at : at + frames] *= 1 + inside
        at += frames
    samples = in_a_room(sound, load_noises(noises), 1.0 if noise_alone else 0.5, rng)
    return Frontend().process(samples).astype(np.float16), speech, weight
