"""The last seconds of speech, in which the floor looks for other voices."""

import math
from collections import deque
from collections.abc import Callable

from edgeturn.hearing import talk
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import SPEECH_LOG_ODDS, Source, VadFrame
from edgeturn.hearing.stretch import Block, Stretch
from edgeturn.hearing.voiceprint import Voiceprints
from edgeturn.inference import Session

_REPLAYED_BLOCKS = 100
_EXAMPLE_BLOCKS, _EXAMPLE_TALK_BLOCKS = 125, 25


class RecentSpeech:
    def __init__(self, voiceprints: Voiceprints, talk_network: Callable[[], Session]) -> None:
        self._voiceprints, self._network = voiceprints, talk_network
        self._blocks: list[Block] = []
        self._frames: deque[VadFrame] = deque(maxlen=_REPLAYED_BLOCKS)  # silent ones too
        self._spoke_s = -math.inf
        self.unweighed = 0  # blocks
        self.talk_log_odds = -math.inf  # that there is other talk in it, as last weighed

    @property
    def stretch(self) -> Stretch:
        return Stretch(self._blocks[:], self._voiceprints)

    @property
    def start_s(self) -> float:
        return self._blocks[0].frame.end_s - BLOCK_S if self._blocks else math.inf

    def add(self, frame: VadFrame) -> None:
        frames = self._frames
        while frames and frames[-1].end_s >= frame.end_s:  # they come again after an echo
            frames.pop()
        frames.append(frame)
        if frame.source is not Source.USER:
            return
        if frame.is_speech or frame.log_odds > SPEECH_LOG_ODDS:
            if frame.end_s - self._spoke_s > talk.HANG_BLOCKS * BLOCK_S:
                for earlier in [*frames][-1 - talk.LEAD_BLOCKS : -1]:
                    self._keep(earlier)
            self._spoke_s = frame.end_s
        if frame.end_s - self._spoke_s < (talk.HANG_BLOCKS + 0.5) * BLOCK_S:
            self._keep(frame)

    def weighed(self) -> Stretch:
        """With what the talk network makes of it now."""
        if self.unweighed:
            self.talk_log_odds = talk.weigh(self._blocks, self._network())
        self.unweighed = 0
        return self.stretch

    def trim(self, user_end_s: float | None) -> None:
        """While only talk goes on, the user's last words stay, since it is known by them."""
        if (excess := len(self._blocks) - talk.MOST_BLOCKS) <= 0:
            return
        example = 0 if user_end_s is None else len(self.stretch.until(user_end_s))
        first = example + _EXAMPLE_TALK_BLOCKS if 0 < example <= _EXAMPLE_BLOCKS else 0
        del self._blocks[first : first + excess]

    def forget_until(self, t: float) -> None:
        del self._blocks[: len(self.stretch.until(t))]
        self.unweighed = len(self._blocks)

    def frames_since(self, t: float) -> list[VadFrame]:
        """Those whose hindsight is of that time or later."""
        return [frame for frame in self._frames if frame.hindsight_s > t - BLOCK_S / 2]

    def _keep(self, frame: VadFrame) -> None:
        last_s = self._blocks[-1].frame.end_s if self._blocks else -math.inf
        if frame.end_s > last_s and frame.source is Source.USER:
            gap_s = frame.end_s - last_s if self._blocks else 0.0
            self._blocks.append(Block(frame, frame.log_odds > SPEECH_LOG_ODDS, gap_s))
            self.unweighed += 1
