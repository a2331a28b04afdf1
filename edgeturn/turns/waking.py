"""What a wake word does: it opens a turn, whose request starts where the word ends.

Between the word's announcement and the moment its end is known, hearing waits. Then it catches up.
"""

from collections import deque
from collections.abc import Callable

from edgeturn.hearing.chain import Hearing
from edgeturn.hearing.reply import Reply
from edgeturn.languages import split_words
from edgeturn.recognizers.base import Prefix
from edgeturn.turns.machine import LONGEST_WAKE_WORD_S, TurnMachine
from edgeturn.turns.utterance import LEAD_S, Utterance
from edgeturn.wake.spotter import Spotted, Spotter

_QUICKEST_LETTER_S = 0.06
_UNSURE_S = 0.45  # how far off the first guess at the word's end may be


class Waking:
    def __init__(
        self,
        spotter: Spotter,
        hearing: Hearing,
        machine: TurnMachine[Utterance],
        catch_up: Callable[[float], None],
    ) -> None:
        """`catch_up` is to hear so many seconds again."""
        self._spotter, self._hearing, self._machine = spotter, hearing, machine
        self._catch_up = catch_up
        self._ipu_starts_s: deque[float] = deque([0.0], maxlen=4)
        self._latest: Spotted | None = None  # that woke it

    @property
    def is_pending(self) -> bool:
        return self._spotter.is_pending

    @property
    def holds_hearing(self) -> bool:
        return bool(self._latest and not self._latest.is_over)

    def hear(self, block: bytes, reply: Reply | None) -> None:
        if (start_s := self._hearing.ipu.start_s) > self._ipu_starts_s[-1]:
            self._ipu_starts_s.append(start_s)
        self._act_on(self._spotter.hear(block), reply)

    def conclude(self, reply: Reply | None) -> None:
        """The turn is about to be ended, and must have all that was said."""
        self._act_on(self._spotter.conclude(), reply)

    def forget_audio(self) -> None:
        self._spotter.forget_audio()
        self._latest = None

    def prefix_of(self, start_s: float) -> Prefix | None:
        """The wake word, if a turn that starts then follows it in one breath."""
        if not (latest := self._latest) or start_s - LEAD_S > latest.end_s:
            return None
        from_s = latest.end_s - latest.model.longest_s
        return Prefix(self._hearing.history.between(from_s, latest.end_s), latest.model.word)

    def _act_on(self, spotted: Spotted | None, reply: Reply | None) -> None:
        if spotted and spotted.is_new:
            start_s = self._start_of_ipu(spotted)
            if _is_said_by(reply, spotted) or self._is_mentioned(start_s, spotted):
                return
            self._machine.wake(spotted.model.word, start_s)
        elif not (spotted and self.holds_hearing):
            return
        self._latest = spotted
        if spotted.tail_end_s is not None:
            self._hearing.note_wake_word(spotted.tail_end_s)
            self._catch_up(self._hearing.history.end_s - spotted.end_s)

    def _start_of_ipu(self, spotted: Spotted) -> float:
        latest_s = spotted.end_s - _QUICKEST_LETTER_S * len(spotted.model.word)
        return max((each for each in self._ipu_starts_s if each < latest_s), default=latest_s)

    def _is_mentioned(self, ipu_start_s: float, spotted: Spotted) -> bool:
        """In the midst of a request, as in "remind me to buy a new Alexa"."""
        utterance, from_s = self._machine.utterance, spotted.end_s - LONGEST_WAKE_WORD_S
        runs_into_it = utterance is not None and utterance.end_s > spotted.end_s - _UNSURE_S
        return runs_into_it and ipu_start_s < from_s


def _is_said_by(reply: Reply | None, spotted: Spotted) -> bool:
    name = split_words(spotted.model.word)[-1:]
    return bool(reply and {*name} & {*split_words(reply.sounding_at(spotted.end_s))})
