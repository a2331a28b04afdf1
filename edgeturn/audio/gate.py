"""Finds speech. webrtcvad, which is nearly free but easily fooled, wakes a small network.

The network gives two opinions of each block: whether there is speech right now, and, with the
benefit of HINDSIGHT frames, whether there was a moment ago. Hindsight places the edges of speech;
the quick opinion only warns that speech may be starting.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
import webrtcvad

from edgeturn.audio import FRAME_S, HOP, RATE
from edgeturn.audio.frontend import INTENSITY, Frontend
from edgeturn.audio.leveller import Leveller
from edgeturn.inference import Session

BLOCK_FRAMES = 2
BLOCK = BLOCK_FRAMES * HOP
BLOCK_S = BLOCK / RATE
HINDSIGHT = 8
STATE_SIZE = 96
SPEECH_ODDS = -1.0  # under even odds, since a missed syllable costs more than a late end
STIRRING_ODDS = -2.0  # a sound that may yet be speech

_WEBRTC_MODE = 0  # its most generous
_CATCH_UP_BLOCKS = 12  # heard again on waking, as webrtcvad is late for soft onsets
_AWAKE_BLOCKS = 12  # after the last sign of speech
_MEMORY_BLOCKS = 150  # after a longer sleep the network starts afresh


@dataclass(slots=True)
class Opinion:
    """The network's log odds of speech, on one block."""

    now_s: float  # the block's end
    level_db: float
    now: float
    earlier: list[float]  # for each frame from `earlier_s` on

    @property
    def heard_speech(self) -> bool:
        return max(self.earlier) > SPEECH_ODDS

    @property
    def earlier_s(self) -> float:
        return self.now_s - (BLOCK_FRAMES + HINDSIGHT) * FRAME_S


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

    def process(self, block: bytes) -> list[Opinion]:
        """Nothing while asleep; on waking, also the opinions of the last few blocks."""
        self._block += 1
        self._unheard.append(block)
        if self._webrtc.is_speech(self._leveller.process(block), RATE):
            self._awake_until = self._block + _AWAKE_BLOCKS
        elif self._block > self._awake_until:
            return []
        opinions = self._listen()
        if max(opinions[-1].now, *opinions[-1].earlier) > STIRRING_ODDS:
            self._awake_until = self._block + _AWAKE_BLOCKS
        return opinions

    def doze(self, block: bytes) -> None:
        """Only keep `level_db` up to date. A gate that has dozed is replaced, not woken."""
        self._leveller.process(block)

    def _listen(self) -> list[Opinion]:
        first = self._block - len(self._unheard)
        if first > self._last_heard:
            self._frontend.reset()
        if first > self._last_heard + _MEMORY_BLOCKS:
            self._state = np.zeros_like(self._state)
        frames = self._frontend.process(b"".join(self._unheard))
        self._unheard.clear()
        self._last_heard = self._block
        odds, self._state = self._network.run(None, {"frames": frames, "state": self._state})
        levels_db = frames[BLOCK_FRAMES - 1 :: BLOCK_FRAMES, INTENSITY].tolist()
        return [
            Opinion((first + block + 1) * BLOCK_S, levels_db[block], now, earlier)
            for block, (now, *earlier) in enumerate(odds.tolist())
        ]
