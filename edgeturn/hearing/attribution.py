"""Says whose each stretch of speech is: which user's, or the echo of the assistant's reply.

Where nothing cancels the echo, the first sound during a reply is held back and probed. That gives
the echo's level, and from then on only clearly louder speech is the user's. Speech that was in
progress before the reply is left alone.
"""

import math
from dataclasses import dataclass, field, replace

from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.echo_level import USER_RANGE_DB, EchoLevel, is_at_user_level
from edgeturn.hearing.echo_probe import MARGIN_S, EchoProbe
from edgeturn.hearing.gate import Source, VadFrame
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.segmenter import Ipu, Span
from edgeturn.hearing.voice import Voice

TAIL_S = 0.34  # loudspeakers and rooms go on after `spoken`
# Without `spoken`, a reply is over after this much silence, or this long.
LONGEST_SILENCE_S = 2.5
LONGEST_REPLY_S = 60.0

_TRAILING_MARGIN_S = 0.15  # a last syllable fades under the echo before it ends


@dataclass
class _Echo:
    """What is known of one reply's echo."""

    reply: Reply
    last_sound_s: float
    held_back: list[VadFrame] = field(default_factory=list)
    level: EchoLevel | None = None
    last_heard_s: float = -math.inf
    hid_user_level_speech: bool = False

    @property
    def end_s(self) -> float:
        reply = self.reply
        if reply.end_s is not None:
            inaudible = self.level is None and reply.end_s - reply.start_s > 1
            return reply.end_s + (0 if inaudible else TAIL_S)
        longest_s = 3 + 0.15 * len(reply.text) if reply.text else LONGEST_REPLY_S
        return min(self.last_sound_s + LONGEST_SILENCE_S, reply.start_s + longest_s)

    @property
    def talked_over(self) -> bool:
        return bool(self.level and self.level.talked_over_s)


class Attribution:
    def __init__(self, user: str, probe: EchoProbe) -> None:
        self.user = user  # as last named by a command
        self._probe = probe
        self._echo: _Echo | None = None

    @property
    def undecided(self) -> bool:
        """Whether it is holding back a sound."""
        return bool(self._echo and self._echo.held_back)

    def expect_echo(self, reply: Reply | None) -> None:
        self._echo = _Echo(reply, reply.start_s) if reply else None

    def take_ignored_speech(self) -> bool:
        """Whether speech as loud as the user's was taken for echo, since this was last asked."""
        if not (self._echo and self._echo.hid_user_level_speech):
            return False
        self._echo.hid_user_level_speech = False
        return True

    def attribute(self, frame: VadFrame, ipu: Ipu, voice: Voice | None) -> list[VadFrame]:
        """The frames whose source is now known. `voice` is the user's, when last heard."""
        if not (echo := self._echo):
            return [frame]
        if echo.held_back:
            echo.held_back.append(frame)
            return self._probed(echo, voice)
        if frame.hindsight_s >= echo.end_s or (ipu.in_progress and not echo.talked_over):
            return [frame]
        if not echo.level and echo.reply.stale and voice:  # the user is likely to go on
            echo.level = EchoLevel(voice.peak_db - 2 * USER_RANGE_DB)
        if not echo.level and frame.is_speech:
            echo.held_back.append(frame)
            return []
        return [_by_level(frame, echo, voice)]

    def clean_span(self, ipu: Ipu) -> Span:
        """How far before and after an IPU its audio is worth taking."""
        if not (echo := self._echo):
            return 0.0, math.inf
        if echo.talked_over and ipu.start_s < echo.end_s:
            until_s = ipu.end_s + _TRAILING_MARGIN_S if ipu.end_s < echo.end_s else math.inf
            return ipu.start_s - MARGIN_S, until_s
        return min(echo.last_heard_s, ipu.start_s), math.inf

    def _probed(self, echo: _Echo, voice: Voice | None) -> list[VadFrame]:
        if not self._probe.has_enough(echo.held_back, echo.reply, voice):
            return []
        frames, echo.held_back = echo.held_back, []
        if (echo_db := self._probe.echo_db(frames, echo.reply, voice)) is not None:
            echo.level = EchoLevel(echo_db)
        return [_by_level(frame, echo, voice) for frame in frames]


def _by_level(frame: VadFrame, echo: _Echo, voice: Voice | None) -> VadFrame:
    if not echo.level:
        return frame
    source = echo.level.source_of(frame, voice)
    if frame.is_speech:
        echo.last_sound_s = frame.end_s
        if source is Source.ECHO:
            echo.last_heard_s = frame.hindsight_s + BLOCK_S
            if voice and is_at_user_level(echo.level.envelope_db, voice):
                echo.hid_user_level_speech = True
    return replace(frame, source=source)
