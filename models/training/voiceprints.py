"""Trains the network that turns speech into a voiceprint, by telling training speakers apart."""

from collections import defaultdict

import numpy as np
import soxr
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from edgeturn.audio import HOP, RATE
from edgeturn.audio.frontend import COLUMNS, F0, INTENSITY, MEL, Frontend
from edgeturn.evaluation.recordings import Recording
from edgeturn.hearing.voiceprint import SIZE
from models.training.experts import Convolution, Residual
from models.training.fitting import export, fit
from models.training.gate import frame_scaling
from models.training.noises import NoiseFiles, coloured, load_noises, unit_level
from models.training.playback import simulated_room, through
from models.training.rooms import clipped, gain, speech_of
from models.training.workers import in_parallel

CLIP_FRAMES = 260
SPEEDS = (0.8, 0.9, 1.0, 1.11, 1.24)  # each makes another person of a speaker

_CROP_FRAMES = (30, 40, 60, 80, 120, 160, 240)
_BATCH_FRAMES = 9600
_MARGIN, _SHARPNESS = 0.15, 24
_MOST_DULLING_DB, _PITCH_SPREAD = 14, 0.06
_MOST_TURNS = 150  # a "speaker" with more is a telephone that many people call from


class VoiceprintNetwork(nn.Module):
    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.scaling = frame_scaling()
        self.sounds = nn.Sequential(
            Convolution(COLUMNS, width, 5, stride=2),
            Residual(width, width, 3),
            Residual(width, width, 3, dilation=2),
            Convolution(width, 192, 1),
        )
        self.attention = nn.Conv1d(192, 1, 1)
        pooled = 2 * (192 + COLUMNS)
        self.summary = nn.Sequential(
            nn.BatchNorm1d(pooled), nn.Dropout(0.1), nn.Linear(pooled, SIZE)
        )

    def of_clips(self, frames: Tensor) -> Tensor:
        scaled = self.scaling(frames)
        level = scaled[..., INTENSITY : INTENSITY + 1].amax(1, keepdim=True)
        scaled = (scaled - level * one_hot(torch.tensor(INTENSITY), COLUMNS)).transpose(1, 2)
        sounds = self.sounds(scaled)
        weights, steps = self.attention(sounds).softmax(2), torch.cat([sounds, scaled[..., ::2]], 1)
        mean = (weights * steps).sum(2)
        spread = ((weights * steps**2).sum(2) - mean**2).clamp(min=1e-4).sqrt()
        return normalize(self.summary(torch.cat([mean, spread], 1)))

    def forward(self, frames: Tensor) -> Tensor:
        return self.of_clips(frames[None])[0]


def make_clips(
    recordings: list[Recording], noises: NoiseFiles, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Frames of speech without its pauses, and the number of each clip's voice."""
    by_speaker = defaultdict(list)
    for recording in recordings:
        by_speaker[recording.speaker].append(recording)
    speakers = [turns for turns in by_speaker.values() if len(turns) <= _MOST_TURNS]
    shares = [_share(turns) for turns in speakers]
    jobs = [
        (turns, speakers[seed - 1][0], noises, round(count * share / sum(shares)) + 1, seed)
        for seed, (turns, share) in enumerate(zip(speakers, shares, strict=True))
    ]
    frames, voices = zip(*in_parallel(_clips, jobs, "voice clips"), strict=True)
    return np.concatenate(frames), np.unique(np.concatenate(voices), return_inverse=True)[1]


def train_voiceprints(clips: tuple[np.ndarray, np.ndarray], steps: int) -> bytes:
    torch.manual_seed(0)
    frames, voices = map(torch.from_numpy, clips)
    network, centres = VoiceprintNetwork(), nn.Linear(SIZE, int(voices.max()) + 1, bias=False)
    ripples = torch.cos(torch.arange(1, 7)[:, None] * torch.linspace(0, torch.pi, 40))

    def loss() -> Tensor:
        length = _CROP_FRAMES[torch.randint(len(_CROP_FRAMES), ())]
        rows = torch.randint(len(frames), (min(_BATCH_FRAMES // length, 192),))
        firsts = torch.randint(CLIP_FRAMES - length, (len(rows), 1))
        crops = frames[rows[:, None], firsts + torch.arange(length)].float()
        # Another place in the room, or another turn of the head.
        colour = torch.randn(len(rows), 6) * torch.rand(len(rows), 1) * 2.5 @ ripples
        colour -= torch.rand(len(rows), 1) ** 3 * _MOST_DULLING_DB * torch.linspace(0, 1, 40)
        crops[..., MEL] += colour[:, None]
        crops[..., F0] *= (_PITCH_SPREAD * torch.randn(len(rows), 1)).exp()
        with torch.autocast("cpu", torch.bfloat16):  # faster, where the processor has it
            voiceprints = network.of_clips(crops)
        alike = voiceprints.float() @ normalize(centres.weight).T
        margins = _MARGIN * min(length / 120, 1) * one_hot(voices[rows], alike.shape[1])
        return cross_entropy(_SHARPNESS * (alike - margins), voices[rows])

    fit(nn.ModuleList([network, centres]), loss, steps, "voiceprints", rate=4e-3, decay=0.1)
    return export(network, {"frames": torch.zeros(50, COLUMNS)}, ["voiceprint"], ["frames"])


def _share(turns: list[Recording]) -> float:
    """Several turns teach more than one: what stays the same from sentence to sentence."""
    speech_s = sum(end - start for turn in turns for start, end in turn.speech)
    return speech_s**0.6 * (3 if len(turns) > 1 else 1)


def _clips(
    turns: list[Recording], other: Recording, noises: NoiseFiles, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    rng, length = np.random.default_rng([8, seed]), CLIP_FRAMES * HOP
    own, others = (
        np.concatenate([unit_level(speech_of(each.samples(), each.speech)) for each in part])
        for part in (turns, [other])
    )
    # As the shipped network heard them: any other network makes users enrol again.
    sounds = load_noises(noises, mix_down=False)
    clips, speeds = [], rng.integers(len(SPEEDS), size=count)
    if len(turns) == 1:  # too little for five people. Most are men, so many are sped up
        speeds[:] = rng.integers(SPEEDS.index(1.0), len(SPEEDS))
    paced = {at: soxr.resample(own.astype("f4"), RATE * SPEEDS[at], RATE, "LQ") for at in {*speeds}}
    for speed in speeds:
        places = rng.integers(len(own)) + np.arange(length)
        sound = paced[speed].take(places, mode="wrap")
        if rng.random() < 0.12:
            sound = sound + others.take(places, mode="wrap") * gain(-rng.uniform(9, 22))
        if rng.random() < 0.7:
            sound = through(simulated_room(rng), sound)
        if rng.random() < 0.25:
            sound = sound + sounds.draw(length, rng) * gain(-rng.uniform(6, 25))
        sound = sound + coloured(length, rng) * gain(-rng.uniform(10, 55))
        level = 32768 * gain(rng.uniform(-55, -14))
        clips.append(Frontend().process(clipped(sound * level)).astype(np.float16))
    return np.stack(clips), seed * len(SPEEDS) + speeds
