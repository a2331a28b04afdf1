"""Finds speech. webrtcvad, which is nearly free but easily fooled, wakes a small network.

For each block the network says whether there is speech right now and, with the benefit of
HINDSIGHT frames, whether there was a moment ago. Hindsight places the edges of speech; the quick
answer only warns that speech may be starting.
"""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import webrtcvad

from edgeturn.audio import FRAME_S, RATE, Frames
from edgeturn.audio.frontend import INTENSITY, Frontend
from edgeturn.audio.leveller import Leveller
from edgeturn.hearing.blocks import BLOCK_FRAMES, BLOCK_S
from edgeturn.inference import Session

HINDSIGHT = 8
STATE_SIZE = 96
SPEECH_LOG_ODDS = -1.0  # under even odds, since a missed syllable costs more than a late end
ONSET_LOG_ODDS = -2.0  # a sound that may yet be speech

_WEBRTC_MODE = 0  # its most generous
_CATCH_UP_BLOCKS = 12  # heard again on waking, as webrtcvad is late for soft onsets
_AWAKE_BLOCKS = 12  # after the last sign of speech
_MEMORY_BLOCKS = 150  # after a longer sleep the network starts afresh


class Source(Enum):
    """Whose a sound is. The gate takes all for the user's; attribution knows better."""

    USER = auto()
    ECHO = auto()


@dataclass(slots=True)
class VadFrame:
    """The network's log odds of speech, for one block."""

    end_s: float
    level_db: float
    log_odds: float  # at `end_s`
    hindsight: list[float]  # for each 10 ms from `hindsight_s` on
    source: Source = Source.USER
    features: Frames | None = None  # the front end's, for this block

    @property
    def is_speech(self) -> bool:
        return max(self.hindsight) > SPEECH_LOG_ODDS

    @property
    def hindsight_s(self) -> float:
        return self.end_s - (BLOCK_FRAMES + HINDSIGHT) * FRAME_S


class SpeechGate:
    def __init__(self, network: Session, start_s: float = 0.0) -> None:
        self._network = network
        self._leveller = Leveller()
        self._webrtc = webrtcvad.Vad(_WEBRTC_MODE)
        self._frontend = Frontend()
        self._state = np.zeros((1, 1, STATE_SIZE), np.float32)
        self._unheard: deque[bytes] = deque(maxlen=_CATCH_UP_BLOCKS)
        self._block = self._last_heard = round(start_s / BLOCK_S)
        self._awake_until = self._block + _AWAKE_BLOCKS  # webrtcvad needs a moment to settle

    @property
    def level_db(self) -> float:
        return self._leveller.level_db

    def process(self, block: bytes) -> list[VadFrame]:
        """Nothing while asleep; on waking, also the frames of the last few blocks."""
        self._block += 1
        self._unheard.append(block)
        if self._webrtc.is_speech(self._leveller.process(block), RATE):
            self._awake_until = self._block + _AWAKE_BLOCKS
        elif self._block > self._awake_until:
            return []
        frames = self._run_network()
        if max(frames[-1].log_odds, *frames[-1].hindsight) > ONSET_LOG_ODDS:
            self._awake_until = self._block + _AWAKE_BLOCKS
        return frames

    def measure_level(self, block: bytes) -> None:
        """Only keep `level_db` up to date, and the clock."""
        self._block += 1
        self._unheard.clear()
        self._leveller.process(block)

    def _run_network(self) -> list[VadFrame]:
        first = self._block - len(self._unheard)
        if first > self._last_heard:
            self._frontend.reset()
        if first > self._last_heard + _MEMORY_BLOCKS:
            self._state = np.zeros_like(self._state)
        features = self._frontend.process(b"".join(self._unheard))
        self._unheard.clear()
        self._last_heard = self._block
        log_odds, self._state = self._network.run(None, {"frames": features, "state": self._state})
        levels_db = features[BLOCK_FRAMES - 1 :: BLOCK_FRAMES, INTENSITY].tolist()
        blocks = features.reshape(len(levels_db), BLOCK_FRAMES, -1)
        return [
            VadFrame((first + at + 1) * BLOCK_S, levels_db[at], now, hindsight, features=blocks[at])
            for at, (now, *hindsight) in enumerate(log_odds.tolist())
        ]
