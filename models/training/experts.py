"""Two networks that judge a pause: one from the sound, and one from Moonshine's hidden states."""

import torch
from torch import Tensor, nn

from edgeturn.audio.frontend import MEL
from edgeturn.decision.cues import ENCODER_STEPS, ENDINGS, STATE_SIZE
from models.training import word_model

CONTOURS, CONTEXT = 13, 10
HEARD_FRAMES = 160
TAUGHT_SIZE = 48  # how many directions of Moonshine's states the voice network learns to imitate


def perceptron(inputs: int, hidden: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )


class Convolution(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, width: int, stride: int = 1, dilation: int = 1):
        padding = dilation * (width // 2)
        convolution = nn.Conv1d(inputs, outputs, width, stride, padding, dilation, bias=False)
        super().__init__(convolution, nn.BatchNorm1d(outputs), nn.ReLU())


class Residual(Convolution):
    def forward(self, steps: Tensor) -> Tensor:
        return steps + super().forward(steps)


class Encoder(nn.Module):
    """From frames to a step for each 40 ms. It slides over frequency too, as voices differ so."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spectrum = nn.Sequential(
            *(nn.Conv2d(1, 16, 5, 2, 2, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, 2, 1, bias=False), nn.BatchNorm2d(32), nn.ReLU()),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.prosody = Convolution(MEL.start, 32, 9, stride=4)
        self.mix = Convolution(32 * (MEL.stop - MEL.start) // 4 + 32, width, 1)

    def forward(self, frames: Tensor) -> Tensor:
        spectrum = self.spectrum(frames[:, None, :, MEL]).transpose(2, 3).flatten(1, 2)
        prosody = self.prosody(frames[..., : MEL.start].transpose(1, 2))
        return self.mix(torch.cat([spectrum, prosody], dim=1))


class VoiceExpert(nn.Module):
    """Hears the frames. Gives log odds that a turn is over, is speech, and opens here."""

    def __init__(self, width: int = 96) -> None:
        super().__init__()
        self.sounds = nn.Sequential(
            Encoder(width), Residual(width, width, 3), Residual(width, width, 3)
        )
        self.phrases = nn.Sequential(
            Convolution(width, width, 3, stride=2),
            Residual(width, width, 3),
            Residual(width, width, 3, dilation=2),
            Residual(width, width, 3, dilation=4),
        )
        self.dropout = nn.Dropout(0.2)
        self.summary = nn.Sequential(nn.Linear(4 * width + CONTOURS + CONTEXT, 96), nn.GELU())
        self.log_odds = nn.Linear(96, 3)
        self.imitated_encoder = nn.Conv1d(width, TAUGHT_SIZE, 1)
        self.imitated_decoder = nn.Linear(96, TAUGHT_SIZE)

    def forward(self, frames: Tensor, contours: Tensor, context: Tensor) -> Tensor:
        return self.log_odds(self.encode(frames, contours, context)[1])

    def encode(self, frames: Tensor, contours: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        steps = self.phrases(self.sounds(frames[:, -HEARD_FRAMES:]))
        stretches = [steps[..., -3:], steps[..., -6:-3], steps[..., -12:-6], steps]
        pooled = self.dropout(torch.cat([stretch.mean(2) for stretch in stretches], dim=1))
        return steps, self.summary(torch.cat([pooled, contours, context], dim=1))


class StateExpert(nn.Module):
    """Reads Moonshine's hidden states, and so can tell how far to trust its words."""

    def __init__(self) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.25)
        wide = 5 * STATE_SIZE + word_model.SIZE
        self.scaling = nn.BatchNorm1d(wide, affine=False)
        self.narrowing = nn.Sequential(nn.Linear(wide, 48), nn.GELU(), nn.Dropout(0.3))
        self.log_odds = perceptron(48 + ENDINGS + 2 + CONTEXT, 32, 1, dropout=0.1)

    def forward(
        self, states: Tensor, ending: Tensor, score: Tensor, words: Tensor, context: Tensor
    ) -> Tensor:
        recent = states[:, :ENCODER_STEPS]
        stretches = [recent[:, -7:], recent[:, -15:-7], recent[:, -28:-15]]
        pooled = [*(stretch.mean(1) for stretch in stretches), states[:, -2], states[:, -1]]
        narrow = self.narrowing(self.dropout(self.scaling(torch.cat([*pooled, words[:, 2:]], 1))))
        few = [ending.clamp(min=-12) / 4, 5 * score - 3, words[:, :1] / 2, context]
        return self.log_odds(torch.cat([narrow, *few], dim=1))
