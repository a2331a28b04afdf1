"""The stages of hearing, in order: canceller, history, gate, attribution, segmenter."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from edgeturn.controls import MAX_PREROLL_S
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.attribution import Attribution
from edgeturn.hearing.blocks import BLOCK, BLOCK_S
from edgeturn.hearing.floor import OVERHEARD_S, Change, Floor, Handover
from edgeturn.hearing.gate import SpeechGate
from edgeturn.hearing.history import History
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.reply_words import NO_WORDS, ReplyWords
from edgeturn.hearing.segmenter import Ipu, Segmenter
from edgeturn.hearing.voiceprint import Voiceprints
from edgeturn.inference import Session
from edgeturn.users.profile import DEFAULT_USER

if TYPE_CHECKING:
    from edgeturn.echo.canceller import Canceller

_KEPT_S = MAX_PREROLL_S + 1
_WARM_UP_S = 0.4  # lest a new gate hear an onset in the middle of a reply


def _missing(name: str) -> Session:
    raise EdgeturnError(f"there is no {name} network")


@dataclass(frozen=True)
class Networks:
    gate: Session
    load: Callable[[str], Session] = _missing  # any other, when it is first needed


class Hearing:
    """Each block is `take`n first, and then goes to `hear` or to `skip`."""

    def __init__(
        self,
        networks: Networks,
        user: str = DEFAULT_USER,
        words: ReplyWords = NO_WORDS,
        echo_cancelled: bool = False,
        on_handover: Callable[[Handover], None] | None = None,
    ) -> None:
        """Without `on_handover`, every voice is the user's."""
        self.history = History(_KEPT_S)
        voiceprints = Voiceprints(lambda: networks.load("voiceprints"))
        floor = Floor(voiceprints, lambda: networks.load("talk")) if on_handover else None
        self.attribution = Attribution(
            user, self.history, voiceprints, words, echo_cancelled, floor
        )
        self._networks, self._on_handover = networks, on_handover
        self._canceller: Canceller | None = None
        self._wake_word_end_s = -math.inf
        self.restart()

    @property
    def level_db(self) -> float:
        return self._gate.level_db

    @property
    def ipu(self) -> Ipu:
        """The latest."""
        return self._segmenter.ipu

    @property
    def onset_pending(self) -> bool:
        """Whether there is a sound that may yet turn out to be the user's speech."""
        return self._segmenter.onset_pending or self.attribution.undecided

    def expect_echo(self, reply: Reply | None) -> None:
        self.attribution.expect_echo(reply, self._segmenter.onset_pending)

    def expect_reference(self) -> "Canceller":
        """Loads now what the first block with a reference would."""
        if not self._canceller:
            from edgeturn.echo.canceller import Canceller

            self._canceller = Canceller(self._networks.load("suppressor"))
        return self._canceller

    def take(self, block: bytes, reference: bytes | None) -> bytes:
        """Returns the block as the later stages are to hear it."""
        if reference is not None:
            block, presence = self.expect_reference().process(block, reference)
            if presence:
                self.attribution.note_playback(self.history.end_s + BLOCK_S, presence)
        self.history.append(block)
        return block

    def hear(self, block: bytes) -> Iterator[Ipu]:
        """The latest IPU, each time that there is news of it."""
        attribution = self.attribution
        for unattributed in self._gate.process(block):
            for frame in attribution.attribute(unattributed, self._segmenter.ipu):
                ipu = self._segmenter.update(frame)
                from_s, until_s = attribution.clean_span(ipu)
                ipu.user, ipu.clean_span = attribution.user, (max(from_s, self._start_s), until_s)
                ipu.certainty = attribution.certainty_of(ipu)
                if self._hand_over(ipu) and ipu.end_s > self._wake_word_end_s:
                    yield ipu

    def skip(self, block: bytes) -> None:
        """Only measure the level, and any reply's echo. After this, hearing needs a `restart`."""
        if guard := self.attribution.guard:
            for frame in self._gate.process(block):
                guard.overhear(frame)
        else:
            self._gate.measure_level(block)

    def restart(self, preroll_s: float = 0.0) -> list[bytes]:
        """Start afresh, that long ago. Returns the blocks since then, to `hear`."""
        now_s = self.history.end_s
        if self.attribution.guard:
            preroll_s = max(preroll_s, _WARM_UP_S)
        preroll = self._blocks_before(now_s, preroll_s)
        self._start_s = now_s - len(preroll) * BLOCK_S
        if self.attribution.floor:
            self.attribution.floor.reset()
        self._gate, self._segmenter = SpeechGate(self._networks.gate, self._start_s), Segmenter()
        return preroll

    def note_wake_word(self, end_s: float) -> None:
        """No IPU counts until it outlasts it. It stops any reply, whose rest is background talk."""
        self._wake_word_end_s = end_s
        self.expect_echo(None)

    def overhear(self, since_s: float) -> None:
        """After a `restart`: learn of any talk that was going on before it, from that time on."""
        if floor := self.attribution.floor:
            blocks = self._blocks_before(self._start_s, min(self._start_s - since_s, OVERHEARD_S))
            gate = SpeechGate(self._networks.gate, self._start_s - len(blocks) * BLOCK_S)
            floor.overhear(
                [each for block in blocks for each in gate.process(block)], self._start_s
            )

    def forget_audio(self) -> None:
        self.history.forget()
        self.attribution.forget_voices()
        if self._canceller:
            self._canceller.forget_audio()

    def _hand_over(self, ipu: Ipu) -> bool:
        """Returns whether the IPU still stands."""
        if not (self.attribution.floor and self._on_handover):
            return True
        for handover in self.attribution.floor.weigh(ipu):
            self._on_handover(handover)
            if handover.change is Change.TALK_AFTER:
                self._segmenter = Segmenter()
        return ipu is self._segmenter.ipu

    def _blocks_before(self, end_s: float, seconds: float) -> list[bytes]:
        samples = self.history.between(end_s - round(seconds / BLOCK_S) * BLOCK_S, end_s)
        return [block.tobytes() for block in samples.reshape(-1, BLOCK)]
