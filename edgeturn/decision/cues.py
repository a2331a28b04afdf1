"""Everything that the decision model is told at a pause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import FRAME_S, Frames
from edgeturn.controls import Act
from edgeturn.decision.prosody import contour_cues, normalised
from edgeturn.hearing.segmenter import PAUSE_S, Span
from edgeturn.hearing.voice import Voice
from edgeturn.recognizers.base import States, Transcript
from edgeturn.users.profile import Profile

WINDOW_FRAMES = 184  # a little more than the network hears, so that training can vary the speed
ENCODER_STEPS = 40
STATE_SIZE = 288
ENDINGS = 6
ACTS = get_args(Act)


@dataclass(frozen=True)
class Cues:
    frames: Frames  # the last WINDOW_FRAMES, normalised, with zeros before the turn's start
    contours: NDArray[np.float32]
    context: NDArray[np.float32]
    voice: Voice
    transcript: Transcript
    recognised: bool  # false if the recognizer gives no text, or has failed
    pause_before_s: float  # 0 for a turn's first IPU

    @property
    def speech_s(self) -> float:
        """How much speech the turn has had, up to 10 s."""
        return math.exp(self.context[1]) - 0.1

    def after(self, act: Act | None) -> Self:
        """As if the turn had answered that act."""
        return replace(self, context=np.array([*self.context[: -len(ACTS)], *_one_hot(act)], "f"))


def gather_cues(
    frames: Frames,
    voice: Voice,
    ipus: Sequence[Span],
    transcript: Transcript | None,
    profile: Profile,
    act: Act | None,
) -> Cues:
    """`frames` are the turn's, up to PAUSE_S into the pause."""
    recent = normalised(frames[-WINDOW_FRAMES:], voice, profile)
    window = np.zeros((WINDOW_FRAMES, frames.shape[1]), np.float32)
    window[-len(recent) :] = recent
    contours = contour_cues(recent[: -round(PAUSE_S / FRAME_S)])
    pause_s = ipus[-1][0] - ipus[-2][1] if len(ipus) > 1 else 0.0
    context = [*_lengths(ipus), min(pause_s, 1.5), *_one_hot(act)]
    arrays = window, np.array(contours, "f"), np.array(context, "f")
    return Cues(*arrays, voice, transcript or Transcript(), transcript is not None, pause_s)


def state_cues(states: States | None) -> dict[str, NDArray[np.float32]]:
    """Moonshine's last encoder states, then their mean and the decoder's; zeros without them."""
    rows, ending = np.zeros((ENCODER_STEPS + 2, STATE_SIZE), np.float32), np.zeros(ENDINGS, "f")
    if states:
        recent = states.encoder[-ENCODER_STEPS:]
        rows[ENCODER_STEPS - len(recent) :] = [*recent, states.encoder.mean(0), states.last_word]
        ending = states.ending
    return {"states": rows, "ending": ending}


def _one_hot(act: Act | None) -> list[bool]:
    return [act == each for each in ACTS]


def _lengths(ipus: Sequence[Span]) -> list[float]:
    lengths_s = [end_s - start_s for start_s, end_s in ipus]
    return [
        math.log(min(lengths_s[-1], 6) + 0.1),
        math.log(min(sum(lengths_s), 10) + 0.1),
        math.log(min(len(ipus), 6)),
    ]
