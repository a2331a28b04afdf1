"""The stages of hearing, in order: history, gate, attribution, segmenter."""

from collections.abc import Iterator

from edgeturn.audio import RATE
from edgeturn.hearing.attribution import Attribution
from edgeturn.hearing.blocks import BLOCK, BLOCK_S
from edgeturn.hearing.gate import SpeechGate
from edgeturn.hearing.history import History
from edgeturn.hearing.segmenter import Ipu, Segmenter
from edgeturn.hearing.voice import Voice
from edgeturn.inference import Session


class Hearing:
    """Each block goes into the history first, and then to `hear` or to `skip`."""

    def __init__(self, gate_network: Session, history: History, attribution: Attribution) -> None:
        self._gate_network, self._history, self._attribution = gate_network, history, attribution
        self.restart()

    @property
    def level_db(self) -> float:
        return self._gate.level_db

    @property
    def onset_pending(self) -> bool:
        """Whether there is a sound that may yet turn out to be the user's speech."""
        return self._segmenter.onset_pending or self._attribution.undecided

    def hear(self, block: bytes, voice: Voice | None) -> Iterator[Ipu]:
        """The latest IPU, each time that there is news of it. `voice` is the user's."""
        attribution, segmenter = self._attribution, self._segmenter
        for unattributed in self._gate.process(block):
            for frame in attribution.attribute(unattributed, segmenter.ipu, voice):
                ipu = segmenter.update(frame)
                from_s, until_s = attribution.clean_span(ipu)
                ipu.user, ipu.clean_span = attribution.user, (max(from_s, self._start_s), until_s)
                yield ipu

    def skip(self, block: bytes) -> None:
        """Only measure the level. After this, hearing needs a `restart`."""
        self._gate.measure_level(block)

    def restart(self, preroll_s: float = 0.0) -> list[bytes]:
        """Start afresh, that long ago. Returns the blocks since then, to `hear`."""
        now_s = self._history.end_s
        preroll = self._history.between(now_s - round(preroll_s / BLOCK_S) * BLOCK_S, now_s)
        self._start_s = now_s - len(preroll) / RATE
        self._gate, self._segmenter = SpeechGate(self._gate_network, self._start_s), Segmenter()
        return [block.tobytes() for block in preroll.reshape(-1, BLOCK)]
