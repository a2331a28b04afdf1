"""Keeps the assistant's own voice from counting as the user's, where nothing cancels the echo.

The first speech heard during a reply is held back for an audition. It is taken as a sample of the
echo, unless its words, or its timing and voice, show that it is the user. From then on, only speech
that is clearly louder gets through. Speech that was open before the reply is left alone.
"""

import math
from collections import deque
from dataclasses import replace

from edgeturn.audio import Samples
from edgeturn.audio.frontend import Frontend
from edgeturn.audio.gate import BLOCK_S, Opinion
from edgeturn.audio.history import History
from edgeturn.audio.segmenter import Span
from edgeturn.decision.prosody import Voice, measure_voice
from edgeturn.decision.words import split_words
from edgeturn.recognizers.base import Recognizer
from edgeturn.turns.reply import Reply

TAIL_S = 0.34  # loudspeakers and rooms go on after `spoken`
# Without `spoken`, a reply is over after this much silence, or this long.
LONGEST_SILENCE_S = 2.5
LONGEST_REPLY_S = 60.0

_SAMPLE_S = 0.2  # the user may come in this soon after the reply's first sound
_AUDITION_S, _AUDITION_WITH_WORDS_S = 0.4, 0.8
_PROMPT_ECHO_S = 0.2  # a sound that starts with the reply is the reply
_SURE_CONFIDENCE = 0.7
_ABOVE_ECHO_DB = 5.0
_SOFTER_DB = 3.0
_USER_RANGE_DB = 7.0
_USER_RANGE_LOG_F0 = 0.3
_ENVELOPE_BLOCKS = 11  # about 100 ms on either side of what the gate sees in hindsight
_LEARNING_LAG_BLOCKS = 25  # lest the user's soft first syllable be learned as echo
_GOING_ON_S = 0.5  # having talked over the echo, the user's softer syllables count for this long
_MARGIN_S = 0.05
_TRAILING_MARGIN_S = 0.15  # a last syllable fades under the echo before it ends
_SILENCE = -10.0


class EchoGuard:
    """Screens the gate's opinions during one reply."""

    def __init__(
        self, reply: Reply, user: Voice | None, history: History, recognizer: Recognizer
    ) -> None:
        self.user = user
        self.ignored_user_level = False  # set when speech as loud as the user's is dropped
        self._reply, self._history, self._recognizer = reply, history, recognizer
        self._knows_words = bool(reply.text) and recognizer.gives_text
        self._audition: list[Opinion] = []
        self._echo_db: float | None = None
        self._levels_db: deque[float] = deque(maxlen=_LEARNING_LAG_BLOCKS)
        self._last_sound_s = reply.start_s
        self._last_echo_s = -math.inf
        self._talked_over_s: float | None = None

    @property
    def undecided(self) -> bool:
        return bool(self._audition)

    def margins(self, start_s: float, end_s: float) -> Span:
        """How far before and after an IPU its audio is worth taking."""
        if self._talked_over_s and start_s < self._end_s():
            return (
                start_s - _MARGIN_S,
                end_s + _TRAILING_MARGIN_S if end_s < self._end_s() else math.inf,
            )
        return min(self._last_echo_s, start_s), math.inf

    def screen(self, opinion: Opinion, user_speaking: bool) -> list[Opinion]:
        """The opinions to pass on now, with those of the echo turned to silence."""
        if self._audition:
            self._audition.append(opinion)
            return self._conclude_audition() if self._heard_enough() else []
        if opinion.earlier_s >= self._end_s() or (user_speaking and not self._talked_over_s):
            return [opinion]
        if self._echo_db is None and self._reply.stale and self.user:
            self._echo_db = self.user.peak_db - 2 * _USER_RANGE_DB  # the user is likely to go on
        if self._echo_db is not None:
            return [self._by_level(opinion, self._echo_db)]
        if opinion.heard_speech:
            self._audition.append(opinion)
            return []
        return [opinion]

    def _end_s(self) -> float:
        reply = self._reply
        if reply.end_s is not None:
            inaudible = self._echo_db is None and reply.end_s - reply.start_s > 1
            return reply.end_s + (0 if inaudible else TAIL_S)
        longest_s = 3 + 0.15 * len(reply.text) if reply.text else LONGEST_REPLY_S
        return min(self._last_sound_s + LONGEST_SILENCE_S, reply.start_s + longest_s)

    def _heard_enough(self) -> bool:
        heard = self._audition
        enough_s = _AUDITION_WITH_WORDS_S if self._knows_words or not self.user else _AUDITION_S
        fell_silent = not any(each.heard_speech for each in heard[-10:])
        return fell_silent or len(heard) * BLOCK_S >= enough_s

    def _conclude_audition(self) -> list[Opinion]:
        heard, self._audition = self._audition, []
        start_s = heard[0].earlier_s
        if start_s < self._reply.start_s - _MARGIN_S:
            return heard
        audio = self._history.between(start_s - _MARGIN_S, heard[-1].now_s)
        echoed_share, confidence = self._compare_words(audio)
        peak_db = max(each.level_db for each in heard)
        echo_db = max(each.level_db for each in heard if each.now_s <= start_s + _SAMPLE_S)
        if echoed_share == 1 or not self.user:
            echo_db = peak_db
        late = start_s - self._reply.start_s > _PROMPT_ECHO_S
        other_words = echoed_share == 0 and confidence > _SURE_CONFIDENCE
        same_voice = late and echoed_share < 0.5 and self._sounds_like_the_user(audio)
        if (other_words and self._is_at_user_level(peak_db)) or same_voice:
            over_an_echo = peak_db > self._bar_db(echo_db) and not late
            if not over_an_echo:
                return heard
        self._echo_db = echo_db
        return [self._by_level(opinion, echo_db) for opinion in heard]

    def _compare_words(self, audio: Samples) -> tuple[float, float]:
        """The share of its words that are the reply's, and the recognizer's confidence."""
        if not self._knows_words:
            return 0.0, 0.0
        stream = self._recognizer.stream()
        stream.feed(audio)
        transcript = stream.finish()
        # Only beginnings are compared, as the last word is cut off.
        said = {word[:3] for word in split_words(self._reply.text or "")}
        echoed = [word[:3] in said for word in split_words(transcript.text)]
        return (sum(echoed) / len(echoed), transcript.score) if echoed else (0.0, 0.0)

    def _sounds_like_the_user(self, audio: Samples) -> bool:
        voice = measure_voice(Frontend(spectrum=False).process(audio))
        if not (self.user and self.user.log_f0 and voice.log_f0):
            return False
        as_high = abs(voice.log_f0.mean - self.user.log_f0.mean) < _USER_RANGE_LOG_F0
        return as_high and abs(voice.peak_db - self.user.peak_db) < _USER_RANGE_DB

    def _is_at_user_level(self, level_db: float) -> bool:
        return not self.user or level_db > self.user.peak_db - _USER_RANGE_DB

    def _bar_db(self, echo_db: float) -> float:
        if not self.user:
            return echo_db + _ABOVE_ECHO_DB + 1
        halfway_db = (echo_db + self.user.peak_db) / 2
        return max(
            echo_db + _ABOVE_ECHO_DB, min(halfway_db, self.user.peak_db - _USER_RANGE_DB + 1)
        )

    def _by_level(self, opinion: Opinion, echo_db: float) -> Opinion:
        levels_db = self._levels_db
        levels_db.append(opinion.level_db)
        if opinion.heard_speech:
            self._last_sound_s = opinion.now_s
        envelope_db = max(list(levels_db)[-_ENVELOPE_BLOCKS:])
        going_on = opinion.now_s - (self._talked_over_s or -math.inf) < _GOING_ON_S
        bar_db = self._bar_db(echo_db) - _SOFTER_DB * going_on
        if envelope_db > bar_db:
            self._talked_over_s = opinion.now_s
            return opinion
        if len(levels_db) == levels_db.maxlen and max(levels_db) <= bar_db and not going_on:
            self._echo_db = max(echo_db, levels_db[0])
        if opinion.heard_speech:
            self._last_echo_s = opinion.earlier_s + BLOCK_S
            self.ignored_user_level |= bool(self.user) and self._is_at_user_level(envelope_db)
        return replace(opinion, now=_SILENCE, earlier=[_SILENCE] * len(opinion.earlier))
