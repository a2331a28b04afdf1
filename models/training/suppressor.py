"""Trains the echo suppressor, on what the device's own filter leaves of simulated echoes."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edgeturn.audio import RATE
from edgeturn.audio.masker import BANDS, CUES, Masker
from edgeturn.echo.canceller import BAND_STATE, CONTEXT, SHARED_STATE, STATE_SIZE, Canceller
from edgeturn.echo.speexdsp import AdaptiveFilter
from edgeturn.echo.subtraction import LAG
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing.blocks import BLOCK, BLOCK_BYTES, BLOCK_FRAMES, BLOCK_S
from edgeturn.hearing.gate import HINDSIGHT
from models.training.fitting import export, fit
from models.training.noises import NoiseFiles, load_noises
from models.training.playback import draw_scene
from models.training.rooms import clipped
from models.training.workers import in_parallel

SCENE_BLOCKS = 480
_BAND_WIDTH, _BAND_FINDINGS = 16, 4
_PARTS = 8  # of a scene, which the network is taught one after another
_BATCH = 32
_COMPRESSION = 0.2  # of power, so that faint bands count too
_DISTORTION_WEIGHT = 4.0  # to a recognizer, taking from the user is worse than leaving some echo
_MASK_WEIGHT = 15  # beside that of the presence


class SuppressorNetwork(nn.Module):
    """One tiny network follows each band alike, and a larger one reads what they all find."""

    centre: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor([[7.5], [0.2], [0.6], [7.5], [0.2], [0.2]]))
        self.register_buffer("scale", torch.tensor([[0.6], [0.6], [1.2], [0.4], [4.0], [4.0]]))
        self.band_input = nn.Linear(CUES, _BAND_WIDTH)
        self.band_update = nn.Linear(_BAND_WIDTH, 2 * BAND_STATE)
        self.band_output = nn.Linear(_BAND_WIDTH + BAND_STATE, _BAND_FINDINGS)
        self.mix = nn.Linear(_BAND_FINDINGS * BANDS + CONTEXT, SHARED_STATE)
        self.memory = nn.GRU(SHARED_STATE, SHARED_STATE)
        self.log_odds = nn.Linear(SHARED_STATE, BANDS + 2)
        with torch.no_grad():  # memories of many lengths
            self.band_update.bias[:BAND_STATE] = torch.linspace(-4, 0, BAND_STATE)

    def of_scenes(self, cues: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Time comes first. Gives the log odds of each band's gain, and of the user's presence."""
        steps, scenes = cues.shape[:2]
        band_state, shared_state = state.split([BAND_STATE * BANDS, SHARED_STATE], 1)
        band_state = band_state.reshape(scenes, BAND_STATE, BANDS).transpose(0, 1).flatten(1)
        bands = cues[..., :-CONTEXT].reshape(steps, scenes, CUES, BANDS).transpose(1, 2).flatten(2)
        found = []
        for step in bands:  # all at once would not fit the cache
            findings, band_state = self._follow_bands(step, band_state)
            found.append(findings.reshape(-1, scenes, BANDS).transpose(0, 1).flatten(1))
        log_odds, shared_state = self._judge(torch.stack(found), cues[..., -CONTEXT:], shared_state)
        band_state = band_state.reshape(BAND_STATE, scenes, BANDS).transpose(0, 1).flatten(1)
        return log_odds, torch.cat([band_state, shared_state], 1)

    def forward(self, cues: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One block, as the engine runs it."""
        bands, context = cues.split([CUES * BANDS, CONTEXT])
        band_state, shared_state = state.split([BAND_STATE * BANDS, SHARED_STATE])
        findings, band_state = self._follow_bands(bands.view(-1, BANDS), band_state.view(-1, BANDS))
        log_odds, shared_state = self._judge(
            findings.view(1, 1, -1), context.view(1, 1, -1), shared_state[None]
        )
        gains, presence = log_odds.view(-1).split([BANDS, 2])
        state = torch.cat([band_state.view(-1), shared_state.view(-1)])
        return torch.cat([gains.sigmoid(), presence]), state

    def _follow_bands(self, cues: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """With a column for each band, which is the fast way round for so few rows."""

        def through(layer: nn.Linear, rows: Tensor) -> Tensor:
            return torch.addmm(layer.bias[:, None], layer.weight, rows)

        hidden = through(self.band_input, (cues - self.centre) * self.scale).relu()
        share, news = through(self.band_update, hidden).split(BAND_STATE)
        state = state + share.sigmoid() * (news - state)
        return through(self.band_output, torch.cat([hidden, state])), state

    def _judge(self, findings: Tensor, context: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        mixed = self.mix(torch.cat([findings, context], 2)).relu()
        heard, state = self.memory(mixed, state[None].contiguous())
        return self.log_odds(heard) + nn.functional.pad(3 * findings[..., :BANDS], (0, 2)), state[0]


class _Eavesdropper:
    """Stands where the network does, and keeps its cues."""

    def __init__(self) -> None:
        self.cues: list[np.ndarray] = []

    def run(self, outputs: None, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        self.cues.append(inputs["cues"].astype(np.float16))
        return [np.ones(BANDS + 2, np.float32), inputs["state"]]


def make_scenes(
    users: list[Recording], voices: list[Recording], noises: NoiseFiles, count: int
) -> tuple[np.ndarray, ...]:
    """For each block in which there was playback: the cues, the user's levels, and their speech."""
    rng = np.random.default_rng(0)
    jobs = [
        (
            [users[at] for at in rng.integers(len(users), size=3)],
            [voices[at] for at in rng.integers(len(voices), size=4)],
            noises,
            seed,
        )
        for seed in range(count)
    ]
    return tuple(map(np.stack, zip(*in_parallel(_scene, jobs, "echo scenes"), strict=True)))


def train_suppressor(scenes: tuple[np.ndarray, ...], steps: int) -> bytes:
    torch.manual_seed(0)
    cues, wanted, speech, loudness = map(torch.from_numpy, scenes)
    network, state, part = SuppressorNetwork(), torch.zeros(_BATCH, STATE_SIZE), 0
    chosen = torch.zeros(_BATCH, dtype=torch.long)
    # Each stream is at another point of its scene, so that a batch has beginnings and middles.
    parts, size = torch.arange(_BATCH) % _PARTS, SCENE_BLOCKS // _PARTS

    def loss() -> Tensor:
        nonlocal state, chosen, parts, part
        starts = (parts == 0) | (part == 0)
        chosen = torch.where(starts, torch.randint(len(cues), (_BATCH,)), chosen)
        state = state * ~(starts & (torch.rand(_BATCH) < 0.7))[:, None]
        rows = chosen[None], parts * size + torch.arange(size)[:, None]
        heard, labels = cues[rows].float(), speech[rows].float()
        log_odds, state = network.of_scenes(heard, state)
        state, parts, part = state.detach(), (parts + 1) % _PARTS, part + 1
        counts, scale = (labels[..., :1] >= 0).float(), loudness[chosen].float()[:, None]
        left = 10 ** (_COMPRESSION * (heard[..., :BANDS] - scale))
        clean = torch.minimum(10 ** (_COMPRESSION * (wanted[rows].float() - scale)), left)
        error = left * (log_odds[..., :BANDS].sigmoid() + 1e-4) ** (2 * _COMPRESSION) - clean
        weight = counts * torch.where(error < 0, _DISTORTION_WEIGHT, 1)
        presence = binary_cross_entropy_with_logits(log_odds[..., BANDS:], labels.clamp(0), counts)
        return _MASK_WEIGHT * (weight * error**2).mean() + presence

    fit(network, loss, steps, "echo suppressor", rate=6e-3, decay=0.03)
    example = {"cues": torch.zeros(BANDS * CUES + CONTEXT), "state": torch.zeros(STATE_SIZE)}
    return export(network, example, ["verdict", "next_state"], [])


def _scene(
    users: list[Recording], voices: list[Recording], noises: NoiseFiles, seed: int
) -> tuple[np.ndarray, ...]:
    rng, length = np.random.default_rng([7, seed]), (SCENE_BLOCKS + 80) * BLOCK
    scene = draw_scene(users, voices, load_noises(noises), length, rng)
    eavesdropper = _Eavesdropper()
    canceller = Canceller(eavesdropper)
    microphone, reference = scene.microphone.reshape(-1, BLOCK), scene.reference.reshape(-1, BLOCK)
    playing = [
        block
        for block, pair in enumerate(zip(microphone, reference, strict=True))
        if canceller.process(pair[0].tobytes(), pair[1].tobytes())[1]
    ][:SCENE_BLOCKS]
    times_s = (np.array(playing)[:, None] - [0, HINDSIGHT // BLOCK_FRAMES + 0.5]) * BLOCK_S
    speech = np.zeros(times_s.shape)
    for start_s, end_s in scene.speech:
        speech[(start_s < times_s) & (times_s < end_s)] = 1
    levels = _levels(scene.wanted)[playing]
    missing = (0, SCENE_BLOCKS - len(playing)), (0, 0)
    return (
        np.pad(np.reshape(eavesdropper.cues[:SCENE_BLOCKS], (-1, BANDS * CUES + CONTEXT)), missing),
        np.pad(levels, missing).astype(np.float16),
        np.pad(speech, missing, constant_values=-1).astype(np.int8),
        np.array(np.log10(scene.user_level**2 * RATE), np.float16),
    )


def _levels(wanted: np.ndarray) -> np.ndarray:
    """Those that the residual would have, were there no echo."""
    masker, notch, silence, levels = Masker(), AdaptiveFilter(0), bytes(2 * BLOCK_BYTES), []
    for block in clipped(np.pad(wanted, (LAG, 0))[: len(wanted)]).reshape(-1, BLOCK):
        masker.analyse(block.tobytes(), notch.cancel(block.tobytes(), silence), silence)
        levels.append(masker.cues[0].copy())
    return np.array(levels)
