"""Weighs whether a sound in or just after a reply is a user's, by time, level, voice and words.

All weights are log odds for the user. They were chosen on scenes with held-out training speakers.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from edgeturn.audio.frontend import F0
from edgeturn.hearing.gate import VadFrame
from edgeturn.hearing.history import History
from edgeturn.hearing.onsets import Onset
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.reply_words import ReplyWords
from edgeturn.hearing.voiceprint import Voiceprint, Voiceprints

TAIL_S = 0.34  # loudspeakers and rooms go on after `spoken`
LONGEST_LAG_S = 1.6  # and playback may lag it by so much
EARLIEST_END_S = 0.5  # or `spoken` the playback
MARGIN_S = 0.05  # how far off the gate's edges may be
ABOVE_ECHO_DB = 5.0

_FAINT_DB = 16.0  # further under the user's level, a sound is hardly theirs
_USER_RANGE_DB = 7.0  # how far one user's turns differ in level
_PROMPT_S = 0.3  # a sound that starts with the reply is the reply
_LONGEST_DELAY_S = 4.0  # after which a reply that has not begun may never do so
_WORDS_CAN_TURN = 5.0
_LETTERS_PER_S = 12
_NEARBY_LETTERS = 60
_MOST_CHARACTERS = 2000
_CONTEXT_S, _LEAD_S = 2.0, 0.15
_CLEAR_RISE_DB = 11.0  # less may be a ripple in the room's ringing
_ECHO_FRAMES = 150
_FEWEST_FIRST_FRAMES = 8  # a click is not the reply
_WELL_KNOWN_FRAMES = 30
_FEWEST_VOICED_FRAMES, _WHISPER_FRAMES = 3, 22


@dataclass
class KnownVoices:
    """What lasts from one reply to the next, in memory only."""

    voiceprints: Voiceprints
    user_frames: deque[VadFrame]
    user_peak_db: float | None = None
    assistant: Voiceprint | None = None
    user: Voiceprint | None = None  # of the frames, once a reply has needed it

    def forget_user(self) -> None:
        self.user_frames.clear()
        self.user = None


class ReplyEvidence:
    """What is known of one reply's echo."""

    def __init__(
        self, reply: Reply, history: History, voices: KnownVoices, words: ReplyWords
    ) -> None:
        self.reply, self.voices = reply, voices
        voices.user = None  # they may have said more since
        self.echo_db: float | None = None  # its peak, once it has been heard
        self.last_echo_s = -math.inf
        self._history, self._words = history, words
        self._first_echo_s = reply.start_s
        self._echo_frames: deque[VadFrame] = deque(maxlen=_ECHO_FRAMES)

    @property
    def has_words(self) -> bool:
        return bool(self._letters)

    @property
    def knows_the_echo(self) -> bool:
        """Until it does, a louder sound may be the reply as it swells."""
        return len(self._echo_frames) >= _WELL_KNOWN_FRAMES

    def is_near_the_end(self, t: float) -> bool:
        return self.reply.end_s is not None and t > self.reply.end_s - EARLIEST_END_S

    def is_faint(self, level_db: float, under_db: float = _FAINT_DB) -> bool:
        user_db = self.voices.user_peak_db
        return user_db is not None and level_db < user_db - under_db

    def is_prompt(self, t: float) -> bool:
        return -MARGIN_S <= t - self.reply.start_s < _PROMPT_S

    def note_echo(self, frames: Sequence[VadFrame], is_its_voice: bool = True) -> None:
        speech = [frame for frame in frames if frame.is_speech]
        is_a_click = len(speech) < _FEWEST_FIRST_FRAMES and self.echo_db is None
        if not speech or (is_a_click and not self.is_prompt(speech[0].hindsight_s)):
            return
        if self.echo_db is None:
            self._first_echo_s = speech[0].hindsight_s
        self.echo_db = max(self.echo_db or -math.inf, *(frame.level_db for frame in frames))
        self.last_echo_s = speech[-1].hindsight_s
        if not is_its_voice:  # or it might learn the user's as the reply's
            return
        self._echo_frames.extend(frames)
        voice, known = self.voices.voiceprints.of(self._echo_frames), self.voices.assistant
        if voice and (not known or voice.speech_s > min(known.speech_s, 1.0)):
            self.voices.assistant = voice

    def of_timing(self, start_s: float, silence_s: float) -> float:
        """`silence_s` came just before the sound."""
        reply, since_s = self.reply, start_s - self.reply.start_s
        if reply.end_s is not None and self.is_near_the_end(start_s):
            return self._of_timing_at_the_end(start_s - reply.end_s)
        if self.echo_db is not None:
            return min(-3.0 + 0.6 * silence_s, 1.0)
        promptness = min(max((_PROMPT_S - since_s) / 0.2, 0), 1)
        overdue_s = max(since_s - _LONGEST_DELAY_S, 0)
        return min(-2.0 - 2 * promptness + 2.5 * reply.stale + overdue_s, 3.0)

    def of_level(self, frames: Sequence[VadFrame]) -> float:
        peak_db = max(frame.level_db for frame in frames)
        log_odds = -3.0 * self.is_faint(peak_db)
        if self.echo_db is None or (over_db := peak_db - self.echo_db) < ABOVE_ECHO_DB - 1:
            return log_odds
        if self.knows_the_echo:
            return log_odds + min(0.6 * over_db, 8.0)
        return log_odds + (
            0.0 if self.is_faint(peak_db, _USER_RANGE_DB) else min(0.5 * over_db, 3.5)
        )

    def of_voice(self, frames: Sequence[VadFrame]) -> float:
        if not (voice := self.voices.voiceprints.of(frames)):
            return 0.0
        assistant = self.voices.assistant
        log_odds = -voice.log_odds_of_one_voice(assistant) if assistant else 0.0
        if user := self._user_voice:  # a mismatch says less, as someone else may answer
            same = voice.log_odds_of_one_voice(user)
            log_odds += 0.8 * same if same > 0 else max(0.3 * same, -1.0)
        return log_odds

    def of_voicing(self, frames: Sequence[VadFrame]) -> float:
        """The "st" that ends the reply's last word comes after a dip too, but is no word."""
        voiced = sum(frame.features is not None and frame.features[:, F0].all() for frame in frames)
        return -5.0 * (voiced < _FEWEST_VOICED_FRAMES and len(frames) < _WHISPER_FRAMES)

    def with_words(self, log_odds: float, onset: Onset, end_s: float) -> float:
        """Recognition is dear, so it is asked only while it could change the answer."""
        letters, between, start_s = self._letters, self._history.between, onset.at_s
        if not letters or log_odds < -_WORDS_CAN_TURN:
            return log_odds
        if self.is_near_the_end(start_s) and self.echo_db is not None:
            echo_end_s = start_s - max(onset.silence_s - _LEAD_S, 0)
            before = between(max(echo_end_s - _CONTEXT_S, self._first_echo_s - _LEAD_S), echo_end_s)
            ended = self._words.of_what_came_before(before, letters[-2 * _NEARBY_LETTERS :])
            if ended < 0 or onset.rise_db > _CLEAR_RISE_DB:
                log_odds += ended
                if ended > 0 and log_odds > 0:  # then even the reply's words are the user's
                    return log_odds
        if abs(log_odds) < _WORDS_CAN_TURN:
            sound = between(start_s - min(max(onset.silence_s, 0.0), _LEAD_S), end_s)
            log_odds += self._words.of_sound(sound, self._letters_near(start_s))
        return log_odds

    def _of_timing_at_the_end(self, after_s: float) -> float:
        if self.echo_db is None:
            return 0.0 if self.has_words else 1.0
        lag_s = self._first_echo_s - self.reply.start_s
        if lag_s < LONGEST_LAG_S and after_s < lag_s - 0.3:  # it may end as late as it began
            return -1.5
        return -2.0 if after_s < -0.1 else min(0.5 + after_s, 2.0)

    def _letters_near(self, t: float) -> str:
        if self.echo_db is None:
            return self._letters[:_NEARBY_LETTERS]
        if self.is_near_the_end(t):
            return self._letters[-_NEARBY_LETTERS:]
        at = min(round((t - self._first_echo_s) * _LETTERS_PER_S), len(self._letters))
        return self._letters[max(at // 2 - _NEARBY_LETTERS, 0) : at + _NEARBY_LETTERS]

    @cached_property
    def _letters(self) -> str:
        text = self.reply.text or ""
        if len(text) > 2 * _MOST_CHARACTERS:
            text = text[:_MOST_CHARACTERS] + text[-_MOST_CHARACTERS:]
        return self._words.spelled(text)

    @property
    def _user_voice(self) -> Voiceprint | None:
        voices = self.voices
        voices.user = voices.user or voices.voiceprints.of(voices.user_frames)
        return voices.user
