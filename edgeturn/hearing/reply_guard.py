"""Keeps one reply's echo out of the turns, where there is no reference to cancel it with.

Every sound counts as echo at first, and is weighed a moment later. If it then proves to be a user's
from some point on, the frames since that point are given again, as theirs. A user can come in

- after a silence, when the reply has not begun, has a gap, or is over;
- over the echo, if they are clearly louder;
- at the reply's end, with hardly a gap.

Speech that was in progress before the reply is left alone.
"""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from edgeturn.hearing.gate import Source, VadFrame
from edgeturn.hearing.onsets import Onset, onsets_within
from edgeturn.hearing.reply import LONGEST_REPLY_S
from edgeturn.hearing.reply_evidence import (
    ABOVE_ECHO_DB,
    LONGEST_LAG_S,
    MARGIN_S,
    TAIL_S,
    ReplyEvidence,
)
from edgeturn.hearing.segmenter import Ipu, Span

_KEPT_FRAMES = 140
_ENVELOPE_FRAMES = 11  # about 100 ms on either side of what the gate sees in hindsight
_LEVEL_FRAMES = 16  # a louder voice shows within its first syllable
_LEARNED_FRAMES = 20
_SILENCE_S = 0.08  # in hindsight, so about when the segmenter would report a pause
_WEIGH_EVERY_S = 0.1
_ENOUGH_S, _ENOUGH_FOR_WORDS_S, _ENOUGH_IF_LOUD_S = 0.5, 0.8, 0.3
_SHORTEST_S = 0.14
_COMPARED_S = 0.8  # on either side of an onset
_SETTLED_S = 1.3  # an older sound is echo for good
_MOST_TRIED = 3
_CLEAR_GAP_DB, _OPENING_RISE_DB = 18.0, 30.0
_TRAILING_LOG_ODDS = 1.0
_GOING_ON_S = 0.5  # having talked over the echo, the user's softer syllables count for this long
_SOFTER_DB, _SYLLABLE_RANGE_DB = 4.5, 13.0
_TRAILS_FOR_S = 0.6
_TRAILING_MARGIN_S = 0.2  # a last syllable fades under the echo before it ends
_DOUBTFUL_LOG_ODDS = -1.5
_OTHER_VOICE_LOG_ODDS = 3.0
_QUIET_DB = -42.0  # where no user has been heard yet, a louder sound is no remainder of an echo


class _Rated(NamedTuple):
    rank: float  # how well the onset divides two voices
    log_odds: float  # that the second is a user's
    onset: Onset


class ReplyGuard:
    def __init__(self, evidence: ReplyEvidence, echo_cancelled: bool, onset_pending: bool) -> None:
        """`onset_pending` if a sound had just begun, which is then no echo."""
        self.doubted_s = -math.inf  # when it last took for echo what may have been the user's
        self._is_in_doubt = False
        self._evidence, self._echo_cancelled = evidence, echo_cancelled
        self._frames: deque[VadFrame] = deque(maxlen=_KEPT_FRAMES)
        self._opening: Onset | None = None  # of the sound that is going on
        self._last_sound_s = self._weighed_s = self._settled_s = -math.inf
        self._rejected: set[float] = set()
        self._talked_over_s = -math.inf
        self._clean_from_s = 0.0
        self.is_over = False
        self._from_s = evidence.reply.start_s + (_ENOUGH_IF_LOUD_S if onset_pending else -MARGIN_S)

    @property
    def undecided(self) -> bool:
        opening, evidence = self._opening, self._evidence
        if not opening:
            return False
        is_new = opening.at_s not in self._rejected
        return is_new or evidence.is_near_the_end(self._last_sound_s) or self._is_loud()

    def attribute(self, frame: VadFrame, ipu: Ipu) -> list[VadFrame]:
        if self.is_over or self._has_ended(frame.hindsight_s):
            self.is_over = True
            return [frame]
        while self._frames and self._frames[-1].end_s >= frame.end_s:  # a preroll comes again
            self._frames.pop()
        self._frames.append(frame)
        if self._passes_at_once(frame, ipu):
            if self._opening and frame.hindsight_s - self._opening.at_s < _SHORTEST_S:
                return self._give_to_user(self._opening)
            self._opening, self._settled_s = None, frame.end_s
            return [frame]
        has_stopped = self._follow_sound(frame)
        if self._opening and (has_stopped or frame.end_s - self._weighed_s >= _WEIGH_EVERY_S):
            self._weighed_s = frame.end_s
            if onset := self._find_user(self._opening, has_stopped):
                return self._give_to_user(onset)
            self._settle(self._opening, has_stopped)
        return [replace(frame, source=Source.ECHO)]

    def overhear(self, frame: VadFrame) -> None:
        """While nobody is listened to, it only learns the echo, for a `listen` that may follow."""
        self.is_over = self._has_ended(frame.hindsight_s)
        self._frames.append(frame)
        if self._follow_sound(frame):
            self._opening = None
        self._rejected = {self._opening.at_s} if self._opening else set()
        until_s = frame.end_s - _ENOUGH_S
        frames = self._between(max(self._settled_s, self._from_s), until_s)
        if len(frames) >= _LEARNED_FRAMES:
            self._evidence.note_echo(frames)
            self._settled_s = until_s

    def clean_span(self, ipu: Ipu) -> Span:
        has_talked_over = ipu.start_s <= self._talked_over_s + _GOING_ON_S
        is_over_echo = has_talked_over and self._is_playing(ipu.end_s)
        until_s = ipu.end_s + _TRAILING_MARGIN_S if is_over_echo else math.inf
        return min(max(self._clean_from_s, self._evidence.last_echo_s), ipu.start_s), until_s

    def _follow_sound(self, frame: VadFrame) -> bool:
        """Returns whether it has stopped."""
        if frame.is_speech:
            silence_s = frame.hindsight_s - max(self._last_sound_s, self._evidence.reply.start_s)
            self._opening = self._opening or Onset(frame.hindsight_s, _OPENING_RISE_DB, silence_s)
            self._last_sound_s = max(self._last_sound_s, frame.hindsight_s)
        return frame.hindsight_s - self._last_sound_s > _SILENCE_S

    def _has_ended(self, t: float) -> bool:
        evidence, reply = self._evidence, self._evidence.reply
        if reply.end_s is None:
            return t > reply.start_s + LONGEST_REPLY_S
        if evidence.echo_db is None and not self._opening:  # it was inaudible, or is late
            return t > max(reply.end_s, reply.start_s + LONGEST_LAG_S * bool(reply.text))
        return not self._opening and t > reply.end_s + LONGEST_LAG_S

    def _is_playing(self, t: float) -> bool:
        end_s = self._evidence.reply.end_s
        return end_s is None or t < end_s + TAIL_S

    def _passes_at_once(self, frame: VadFrame, ipu: Ipu) -> bool:
        evidence, envelope_db = self._evidence, self._envelope_db()
        if frame.end_s - self._talked_over_s < _GOING_ON_S and self._is_playing(frame.hindsight_s):
            return self._goes_on_talking_over(frame)
        if frame.hindsight_s < self._from_s:
            return True
        if ipu.in_progress:  # a remainder of the echo must not keep it going
            is_over_echo = evidence.echo_db is not None and self._is_playing(frame.hindsight_s)
            return not (self._echo_cancelled and is_over_echo) or self._is_loud()
        if not self._echo_cancelled or (evidence.echo_db is not None and not self._is_loud()):
            return False
        is_known = evidence.voices.user_peak_db is not None
        return not evidence.is_faint(envelope_db) if is_known else envelope_db > _QUIET_DB

    def _goes_on_talking_over(self, frame: VadFrame) -> bool:
        """A sound hardly over the echo may be the reply as it swells, or a soft syllable.

        It is the user's only while they have just been clearly louder, though not by too much.
        """
        recent = self._between(frame.end_s - _TRAILS_FOR_S, frame.end_s)
        under_db = max(each.level_db for each in recent) - self._envelope_db()
        is_soft = under_db < _SYLLABLE_RANGE_DB and self._is_loud(min(under_db, _SOFTER_DB))
        if goes_on := is_soft or self._is_loud():
            self._talked_over_s = frame.end_s
        return goes_on

    def _envelope_db(self) -> float:
        count = min(len(self._frames), _ENVELOPE_FRAMES)
        return max(self._frames[-back].level_db for back in range(1, count + 1))

    def _is_loud(self, less_db: float = 0.0) -> bool:
        echo_db = self._evidence.echo_db
        return echo_db is not None and self._envelope_db() > echo_db + ABOVE_ECHO_DB - less_db

    def _between(self, start_s: float, end_s: float) -> list[VadFrame]:
        return [frame for frame in self._frames if start_s < frame.end_s <= end_s]

    def _find_user(self, opening: Onset, has_stopped: bool) -> Onset | None:
        evidence = self._evidence
        end_s = self._last_sound_s + MARGIN_S if has_stopped else self._frames[-1].end_s
        if self._trails_off(opening) and opening.at_s not in self._rejected:
            if has_stopped or end_s - opening.at_s >= _ENOUGH_IF_LOUD_S:
                if evidence.of_voice(self._between(opening.at_s, end_s)) > _TRAILING_LOG_ODDS:
                    return opening
                self._rejected.add(opening.at_s)
            return None
        if evidence.echo_db is None and evidence.is_prompt(opening.at_s):
            self._allow_for_a_user_over_the_first_sound(opening)
        ranked = sorted(self._rated(each, opening, end_s) for each in self._onsets(opening, end_s))
        for _, log_odds, onset in ranked[: -_MOST_TRIED - 1 : -1]:
            if not has_stopped and end_s - onset.at_s < self._enough_s(onset, end_s):
                return None
            log_odds = evidence.with_words(log_odds, onset, end_s + 2 * MARGIN_S)
            if log_odds > 0:
                return self._earliest_likely(ranked, onset, end_s)
            self._rejected.add(onset.at_s)
            voice = evidence.of_voice(self._between(onset.at_s, end_s))
            self._is_in_doubt |= log_odds > _DOUBTFUL_LOG_ODDS or voice > _OTHER_VOICE_LOG_ODDS - 1
        return None

    def _trails_off(self, onset: Onset) -> bool:
        """Whether the sound goes straight on from a user's louder words."""
        return onset.at_s - self._talked_over_s < MARGIN_S

    def _earliest_likely(self, ranked: list[_Rated], found: Onset, end_s: float) -> Onset:
        """A first word, such as "don't", matters more than a last one of the reply's."""
        for _, log_odds, onset in sorted(ranked, key=lambda rated: rated.onset):
            is_likely = log_odds > 1 and onset.rise_db > _CLEAR_GAP_DB and onset.at_s < found.at_s
            if is_likely and self._evidence.with_words(log_odds, onset, end_s) > 1:
                return onset
        return found

    def _allow_for_a_user_over_the_first_sound(self, opening: Onset) -> None:
        """A faint sound that a far louder one then joins is the echo, and tells its level."""
        for onset in onsets_within(self._between(opening.at_s + 0.1, math.inf)):
            before = self._between(opening.at_s, onset.at_s)
            after = self._between(onset.at_s, math.inf)
            quiet_db, loud_db = (max(each.level_db for each in part) for part in (before, after))
            is_under_the_user = self._evidence.is_faint(quiet_db, ABOVE_ECHO_DB)
            if is_under_the_user and loud_db > quiet_db + ABOVE_ECHO_DB:
                self._evidence.note_echo(before)
            if self._evidence.echo_db is not None:
                self._rejected.add(opening.at_s)
                self._settled_s = onset.at_s
                return

    def _onsets(self, opening: Onset, end_s: float) -> list[Onset]:
        evidence, found = self._evidence, [opening]
        if evidence.echo_db is not None:
            frames = self._between(max(opening.at_s, self._settled_s - 0.3), end_s)
            runs_past_the_tail = not self._is_playing(end_s)
            found += [
                onset
                for onset in onsets_within(frames)
                if (runs_past_the_tail and evidence.is_near_the_end(onset.at_s))
                or self._is_loud_after(onset, 0.25)
            ]
        return [
            onset
            for onset in found
            if onset.at_s not in self._rejected
            and (
                onset is opening or self._settled_s - MARGIN_S <= onset.at_s <= end_s - _SHORTEST_S
            )
        ]

    def _is_loud_after(self, onset: Onset, for_s: float) -> bool:
        frames = self._between(onset.at_s, onset.at_s + for_s)
        return bool(frames) and self._evidence.of_level(frames) > 0

    def _rated(self, onset: Onset, opening: Onset, end_s: float) -> _Rated:
        evidence, at_s = self._evidence, onset.at_s
        after = self._between(at_s, min(at_s + _COMPARED_S, end_s)) or [self._frames[-1]]
        log_odds = evidence.of_timing(at_s, onset.silence_s) + min(onset.rise_db / 10 - 2, 0)
        log_odds += evidence.of_level(after[:_LEVEL_FRAMES]) + evidence.of_voice(after)
        log_odds += evidence.of_voicing(after)
        before = self._between(max(at_s - _COMPARED_S / 2, opening.at_s), at_s)
        user_before = max(evidence.of_voice(before) + evidence.of_level(before), 0) if before else 0
        rank = log_odds - 1.5 * user_before + min(onset.rise_db, _OPENING_RISE_DB) / 8
        return _Rated(rank - 2 * at_s, log_odds, onset)

    def _enough_s(self, onset: Onset, end_s: float) -> float:
        evidence = self._evidence
        if evidence.knows_the_echo and self._is_loud_after(onset, end_s - onset.at_s):
            return _ENOUGH_IF_LOUD_S
        return _ENOUGH_FOR_WORDS_S if evidence.has_words and evidence.echo_db is None else _ENOUGH_S

    def _settle(self, opening: Onset, has_stopped: bool) -> None:
        """Learns from the sound that can no longer be the user's."""
        evidence, now_s = self._evidence, self._frames[-1].end_s
        if has_stopped:
            until_s, self._opening = now_s, None
            self._rejected.clear()
        elif opening.at_s not in self._rejected:
            return
        elif evidence.echo_db is None:
            until_s = now_s - _SHORTEST_S
        else:
            until_s = now_s - (_SETTLED_S if self._settled_s > opening.at_s + 0.5 else _ENOUGH_S)
        frames = self._between(max(self._settled_s, opening.at_s), until_s)
        if len(frames) >= (1 if has_stopped else _LEARNED_FRAMES):
            voice = 0.0 if evidence.echo_db is None else evidence.of_voice(frames)
            is_other = voice > _OTHER_VOICE_LOG_ODDS and not evidence.is_faint(self._envelope_db())
            if self._is_in_doubt or is_other:
                self.doubted_s, self._is_in_doubt = now_s, False
            evidence.note_echo(frames, is_its_voice=voice < -1 or not evidence.knows_the_echo)
            self._settled_s = until_s

    def _give_to_user(self, onset: Onset) -> list[VadFrame]:
        evidence, last = self._evidence, self._frames[-1]
        follows_echo, trails_off = onset is not self._opening, self._trails_off(onset)
        just_before = self._between(onset.at_s - _COMPARED_S / 2, onset.at_s)
        if follows_echo and evidence.of_voice(just_before) > _OTHER_VOICE_LOG_ODDS - 1:
            self.doubted_s = last.end_s
        if not trails_off:
            self._clean_from_s = onset.at_s - max(onset.silence_s - MARGIN_S, MARGIN_S)
        self.is_over = not self._is_playing(last.hindsight_s)
        is_over_echo = trails_off or follows_echo or self._is_loud_after(onset, math.inf)
        if is_over_echo and not self.is_over:
            self._talked_over_s = last.end_s
        self._opening, self._settled_s, self._is_in_doubt = None, last.end_s, False
        return [frame for frame in self._frames if frame.hindsight_s > onset.at_s - 0.015]
