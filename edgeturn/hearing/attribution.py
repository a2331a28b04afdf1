"""Says whose each stretch of speech is: the user's, another's, or the device's own echo.

With a reference, the canceller knows the echo. Without one, a guard watches over each reply. Of
what is left, the floor keeps other voices out of a turn.
"""

import math
from collections import deque

from edgeturn.hearing.floor import Floor
from edgeturn.hearing.gate import Source, VadFrame
from edgeturn.hearing.history import History
from edgeturn.hearing.playback import Playback, Presence
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.reply_evidence import KnownVoices, ReplyEvidence
from edgeturn.hearing.reply_guard import ReplyGuard
from edgeturn.hearing.reply_words import ReplyWords
from edgeturn.hearing.segmenter import Ipu, Span
from edgeturn.hearing.voice import Voice
from edgeturn.hearing.voiceprint import Voiceprints

_USER_FRAMES = 125  # 2.5 s


class Attribution:
    def __init__(
        self,
        user: str,
        history: History,
        voiceprints: Voiceprints,
        words: ReplyWords,
        echo_cancelled: bool,
        floor: Floor | None = None,
    ) -> None:
        self.user = user  # as last named by a command
        self._history, self._words, self._echo_cancelled = history, words, echo_cancelled
        self._voices = KnownVoices(voiceprints, deque(maxlen=_USER_FRAMES))
        self.floor = floor
        self._playback = Playback()
        self._guard: ReplyGuard | None = None

    @property
    def undecided(self) -> bool:
        """Whether a sound that it has called echo may yet turn out to be the user's."""
        return bool(self._guard and self._guard.undecided)

    @property
    def guard(self) -> ReplyGuard | None:
        """While a reply may be sounding."""
        return None if not self._guard or self._guard.is_over else self._guard

    def note_voice(self, voice: Voice) -> None:
        """The user's, as it was at their latest pause."""
        self._voices.user_peak_db = voice.peak_db

    def note_playback(self, end_s: float, presence: Presence) -> None:
        self._playback.note(end_s, presence)

    def expect_echo(self, reply: Reply | None, onset_pending: bool = False) -> None:
        self._guard = None
        if reply:
            evidence = ReplyEvidence(reply, self._history, self._voices, self._words)
            self._guard = ReplyGuard(evidence, self._echo_cancelled, onset_pending)

    def forget_voices(self) -> None:
        self._voices.forget_user()
        if self.floor:
            self.floor.reset()

    def ignored_speech_since(self, t: float) -> bool:
        """Whether it has taken for echo what may have been the user's."""
        return bool(self._guard and self._guard.doubted_s > t)

    def attribute(self, frame: VadFrame, ipu: Ipu) -> list[VadFrame]:
        """The frame with its source, or earlier ones again if they have proved to be the user's."""
        if weighed := self._playback.weighed(frame, ipu.in_progress):
            self._guard, frames = None, [weighed]
        else:
            frames = self._guard.attribute(frame, ipu) if self._guard else [frame]
        if self.floor:
            frames = [admitted for each in frames for admitted in self.floor.admit(each)]
        if ipu.in_progress and frames[-1].source is Source.USER:
            self._voices.user_frames.append(frame)
        return frames

    def certainty_of(self, ipu: Ipu) -> float:
        return self._playback.certainty_since(ipu.start_s)

    def clean_span(self, ipu: Ipu) -> Span:
        """How far before and after an IPU its audio is worth taking."""
        from_s, until_s = self._guard.clean_span(ipu) if self._guard else (0.0, math.inf)
        return max(from_s, self.floor.clean_from_s) if self.floor else from_s, until_s
