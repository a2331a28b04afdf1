"""Keeps the assistant's own voice from counting as the user's, where nothing cancels the echo.

The first speech heard during a reply is held back for a moment and taken as a sample of the echo,
unless its words or its lateness show that it is the user. From then on, only speech that is
clearly louder gets through. Speech that was already open when the reply began is left alone.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from edgeturn.audio.gate import BLOCK_S, Opinion
from edgeturn.decision.words import split_words
from edgeturn.turns.reply import Reply

TAIL_S = 0.34  # loudspeakers and rooms go on after `spoken`
# Without `spoken`, a reply is over after this much silence, or this long.
LONGEST_SILENCE_S = 2.5
LONGEST_REPLY_S = 60.0

_SAMPLE_S = 0.2  # the user may come in this soon after the reply's first sound
_AUDITION_S = 0.8  # enough for a few words
_LATEST_ECHO_S = 0.6
_ABOVE_ECHO_DB = 5.0
_STILL_ABOVE_ECHO_DB = 2.0
_UNDER_USER_DB = 7.0
_ENVELOPE_BLOCKS = 11  # about 100 ms on either side of what the gate sees in hindsight
_LEARNING_LAG_BLOCKS = 25  # lest the user's soft first syllable be learned as echo
_SILENCE = -10.0

Transcriber = Callable[[float, float], str]


class EchoGuard:
    """Screens the gate's opinions during one reply."""

    def __init__(self, reply: Reply, user_db: float | None, transcribe: Transcriber | None) -> None:
        """`user_db` is the user's peak level; `transcribe` gives the words between two times."""
        self.ignored_user_level = False
        self._reply, self._user_db = reply, user_db
        self._transcribe = transcribe if reply.text else None
        self._audition: list[Opinion] = []
        self._echo_db: float | None = None
        self._levels_db: deque[float] = deque(maxlen=_LEARNING_LAG_BLOCKS)
        self._last_sound_s = reply.start_s
        self._last_echo_s = -math.inf
        self._over_echo = False  # the latest speech let through was louder than an echo

    @property
    def undecided(self) -> bool:
        return bool(self._audition)

    def margins(self, start_s: float, end_s: float) -> tuple[float, float]:
        """How far before and after an IPU its audio is worth taking."""
        if self._over_echo and start_s < self._end_s():
            return start_s - 0.05, end_s + 0.05 if end_s < self._end_s() else math.inf
        return min(self._last_echo_s, start_s), math.inf

    def screen(self, opinion: Opinion, user_speaking: bool) -> list[Opinion]:
        """The opinions to pass on now, with those of the echo turned to silence."""
        if self._audition:
            self._audition.append(opinion)
            return self._conclude_audition() if self._heard_enough() else []
        already_open = user_speaking and not self._over_echo
        if already_open or not self._reply.start_s <= opinion.earlier_s + 0.1 < self._end_s() + 0.1:
            if already_open:
                self._last_sound_s = max(self._last_sound_s, min(opinion.now_s, self._end_s()))
            return [opinion]
        if self._echo_db is not None:
            return [self._by_level(opinion, self._echo_db, user_speaking)]
        if max(opinion.earlier) > 0:
            self._audition.append(opinion)
            return []
        return [opinion]

    def _end_s(self) -> float:
        reply = self._reply
        if reply.end_s is not None:
            heard = self._echo_db is not None or self._audition
            return reply.end_s + (TAIL_S if heard or reply.end_s - reply.start_s < 1 else 0)
        spoken_s = 3 + 0.15 * len(reply.text) if reply.text else LONGEST_REPLY_S
        return min(self._last_sound_s + LONGEST_SILENCE_S, reply.start_s + spoken_s)

    def _heard_enough(self) -> bool:
        heard = self._audition
        can_hurry = self._user_db is not None and not self._transcribe
        fell_silent = len(heard) > 10 and all(max(each.earlier) < 0 for each in heard[-10:])
        return fell_silent or len(heard) * BLOCK_S >= (_SAMPLE_S if can_hurry else _AUDITION_S)

    def _conclude_audition(self) -> list[Opinion]:
        heard, self._audition = self._audition, []
        start_s = heard[0].earlier_s
        levels_db = [opinion.level_db for opinion in heard]
        peak_db = max(levels_db)
        sample_db = max(each.level_db for each in heard if each.now_s <= start_s + _SAMPLE_S)
        reply_words = self._share_of_reply_words(start_s, heard[-1].now_s)
        if reply_words == 1 or self._user_db is None:
            sample_db = peak_db
        late = start_s - self._reply.start_s > _LATEST_ECHO_S
        as_loud_as_user = self._user_db is not None and peak_db > self._user_db - _UNDER_USER_DB
        if reply_words is None:
            user_alone = late and as_loud_as_user
        else:
            user_alone = reply_words == 0 and (as_loud_as_user or self._user_db is None)
        if user_alone and peak_db < self._bar_db(sample_db):
            return heard
        self._echo_db = sample_db
        return [self._by_level(opinion, sample_db, user_speaking=False) for opinion in heard]

    def _share_of_reply_words(self, start_s: float, end_s: float) -> float | None:
        words = split_words(self._transcribe(start_s - 0.1, end_s)) if self._transcribe else []
        if not words:
            return None
        # Only beginnings are compared, as the last word is cut off.
        said = {word[:3] for word in split_words(self._reply.text or "")}
        return sum(word[:3] in said for word in words) / len(words)

    def _bar_db(self, echo_db: float) -> float:
        if self._user_db is None:
            return echo_db + _ABOVE_ECHO_DB + 1
        halfway_db = (echo_db + self._user_db) / 2
        return max(echo_db + _ABOVE_ECHO_DB, min(halfway_db, self._user_db - _UNDER_USER_DB))

    def _by_level(self, opinion: Opinion, echo_db: float, user_speaking: bool) -> Opinion:
        levels_db = self._levels_db
        levels_db.append(opinion.level_db)
        is_sound = max(opinion.earlier) > 0
        if is_sound:
            self._last_sound_s = opinion.now_s
        envelope_db = max(list(levels_db)[-_ENVELOPE_BLOCKS:])
        bar_db = echo_db + _STILL_ABOVE_ECHO_DB if user_speaking else self._bar_db(echo_db)
        if envelope_db > bar_db:
            self._over_echo = True
            return opinion
        if (
            len(levels_db) == _LEARNING_LAG_BLOCKS
            and max(levels_db) <= bar_db
            and not user_speaking
        ):
            self._echo_db = max(echo_db, levels_db[0])
        if is_sound:
            self._last_echo_s = opinion.earlier_s + BLOCK_S
            if self._user_db is not None and envelope_db > self._user_db - _UNDER_USER_DB:
                self.ignored_user_level = True
        return replace(opinion, now=_SILENCE, earlier=[_SILENCE] * len(opinion.earlier))
