"""Examines the first sound during a reply: is it the echo, and how loud is that?

It is taken for the echo, unless its words, or its timing and voice, show that it is the user.
"""

from collections.abc import Callable
from dataclasses import dataclass

from edgeturn.audio import Samples
from edgeturn.audio.frontend import Frontend
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.echo_level import USER_RANGE_DB, is_at_user_level, threshold_db
from edgeturn.hearing.gate import VadFrame
from edgeturn.hearing.history import History
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.voice import Voice, measure_voice
from edgeturn.languages import Language
from edgeturn.recognizers.base import Transcript

MARGIN_S = 0.05  # how far off the gate's edges may be

_SAMPLE_S = 0.2  # the user may come in this soon after the reply's first sound
_PROBE_S, _PROBE_WITH_WORDS_S = 0.4, 0.8
_SILENT_BLOCKS = 10
_PROMPT_ECHO_S = 0.2  # a sound that starts with the reply is the reply
_SURE_SCORE = 0.7
_USER_RANGE_LOG_F0 = 0.3


@dataclass(frozen=True)
class EchoProbe:
    history: History
    language: Language
    recognise: Callable[[Samples], Transcript] | None  # None where no recognizer gives text

    def has_enough(self, frames: list[VadFrame], reply: Reply, user: Voice | None) -> bool:
        needs_words = (reply.text and self.recognise) or not user
        fell_silent = not any(frame.is_speech for frame in frames[-_SILENT_BLOCKS:])
        enough_s = _PROBE_WITH_WORDS_S if needs_words else _PROBE_S
        return fell_silent or len(frames) * BLOCK_S >= enough_s

    def echo_db(self, frames: list[VadFrame], reply: Reply, user: Voice | None) -> float | None:
        """None if the sound is the user's alone."""
        start_s = frames[0].hindsight_s
        if start_s < reply.start_s - MARGIN_S:
            return None
        audio = self.history.between(start_s - MARGIN_S, frames[-1].end_s)
        echoed_share, score = self._compare_words(audio, reply)
        peak_db = max(frame.level_db for frame in frames)
        echo_db = max(frame.level_db for frame in frames if frame.end_s <= start_s + _SAMPLE_S)
        if echoed_share == 1 or not user:
            echo_db = peak_db
        late = start_s - reply.start_s > _PROMPT_ECHO_S
        other_words = echoed_share == 0 and score > _SURE_SCORE
        loud_enough = not user or is_at_user_level(peak_db, user)
        same_voice = late and echoed_share < 0.5 and user and _sounds_like(audio, user)
        over_an_echo = peak_db > threshold_db(echo_db, user) and not late
        is_user = (other_words and loud_enough) or same_voice
        return None if is_user and not over_an_echo else echo_db

    def _compare_words(self, audio: Samples, reply: Reply) -> tuple[float, float]:
        """The share of its words that are the reply's, and the recognizer's score."""
        if not (reply.text and self.recognise):
            return 0.0, 0.0
        transcript = self.recognise(audio)
        # Only beginnings are compared, as the last word is cut off.
        said = {word[:3] for word in self.language.words(reply.text)}
        echoed = [word[:3] in said for word in self.language.words(transcript.text)]
        return (sum(echoed) / len(echoed), transcript.score) if echoed else (0.0, 0.0)


def _sounds_like(audio: Samples, user: Voice) -> bool:
    voice = measure_voice(Frontend(spectrum=False).process(audio))
    if not (user.log_f0 and voice.log_f0):
        return False
    as_high = abs(voice.log_f0.mean - user.log_f0.mean) < _USER_RANGE_LOG_F0
    return as_high and abs(voice.peak_db - user.peak_db) < USER_RANGE_DB
