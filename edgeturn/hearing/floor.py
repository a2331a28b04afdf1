"""Keeps a turn to the voice that holds the floor.

All speech counts as that voice's at first, so that someone who is alone is never kept waiting. It
is weighed at each pause, and whenever it has grown soft. A `Handover` then takes back what has
proved to be another's: softer talk before or after the user (`talk.py`), or a second person who
spoke up in a pause (`second_speaker.py`).

Once talk is known, the floor *holds back* whatever follows the user's speech: later stages hear
silence. When a user comes in again, their frames are let through from where they began
(`background.py`).
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from edgeturn.hearing import talk
from edgeturn.hearing.background import Background
from edgeturn.hearing.gate import Source, VadFrame
from edgeturn.hearing.recent_speech import RecentSpeech
from edgeturn.hearing.second_speaker import Pauses
from edgeturn.hearing.segmenter import Ipu
from edgeturn.hearing.stretch import Stretch
from edgeturn.hearing.voiceprint import Voiceprints
from edgeturn.inference import Session

OVERHEARD_S = 3.0  # before a `listen`

# How many blocks pass before the speech is looked at again, and before the network weighs it.
_LOOK_EVERY, _IF_UNLIKELY, _IF_LOUD = 4, 12, 100
_SOFT_BLOCKS, _SOFT_DB = 16, 6.0  # the first or last so many lie so far under the turn's level

_UNASKED_BLOCKS = 50  # of speech up to a `listen`, which is more than a wake word
_LONG_TALK_BLOCKS = 75
_SILENT_LOG_ODDS = -10.0
_FORGOTTEN_AFTER_S = 3.0  # of silence
_WAKE_WORD_WITHIN_S = 2.1  # from its start to the `listen`
_BREATH_S = 0.6  # the longest gap in talk that runs through a `listen`
_EDGE_S, _SOFT_ONSET_S = 0.1, 0.05


class Change(Enum):
    TALK_AFTER = auto()  # what came since is other talk
    TALK_BEFORE = auto()  # what came before was, unless it has had its own answer
    UNASKED_TALK_BEFORE = auto()  # even then, since it was going on before the `listen`
    SECOND_SPEAKER = auto()  # what came since may be someone else's turn


@dataclass(frozen=True)
class Handover:
    change: Change
    at_s: float
    log_odds: float = 0.0  # of a second speaker, where the words may yet decide


class Floor:
    def __init__(self, voiceprints: Voiceprints, talk_network: Callable[[], Session]) -> None:
        self._voiceprints, self._talk_network = voiceprints, talk_network
        self._held_from_s: float | None = None  # set while speech is held back
        self.reset()

    def reset(self) -> None:
        """Forget every voice."""
        self.clean_from_s = 0.0  # audio before this is the talk's
        self._turn_s: float | None = None
        self._unasked_until_s = -math.inf  # a turn that began earlier was not meant by the `listen`
        self._was_in_progress, self._unlooked = False, 0
        self._pauses = Pauses()
        self._forget_speech()

    def follow(self, turn_s: float | None) -> None:
        """The start of the turn that speech would now join, if there is one."""
        self._turn_s = turn_s

    def note_pause(self, start_s: float, probability: float) -> None:
        self._pauses.note(start_s, probability)

    def overhear(self, frames: Iterable[VadFrame], listen_s: float) -> None:
        """What came before a `listen`. A word or two over softer talk are the wake word."""
        for frame in frames:
            self._take(frame)
        speech = self._recent.stretch.speech
        if len(speech) < _UNASKED_BLOCKS or listen_s - speech.end_s > _BREATH_S:
            return
        self._unasked_until_s = listen_s + _BREATH_S
        parts = talk.split(self._recent.weighed())
        user = parts.user
        is_short = user and listen_s - user.start_s < _WAKE_WORD_WITHIN_S
        if is_short and listen_s - user.end_s < _BREATH_S and self._find_talk(parts, True):
            self._held_from_s = listen_s

    def admit(self, frame: VadFrame) -> list[VadFrame]:
        """The frame, silenced if it is held back, or earlier ones too if a user has come in."""
        self._take(frame)
        if not self._background or self._held_from_s is None or frame.source is not Source.USER:
            return [frame]
        if (start_s := self._background.start_of_user(frame, self._held_from_s)) is not None:
            self._held_from_s, self.clean_from_s = None, start_s - _SOFT_ONSET_S
            return self._recent.frames_since(start_s) or [frame]
        # The gate's quick answer only puts off a deadline, while a loud sound is in doubt.
        log_odds = frame.log_odds if self._background.is_drowned_by(frame) else _SILENT_LOG_ODDS
        return [replace(frame, log_odds=log_odds, hindsight=[_SILENT_LOG_ODDS] * 2)]

    def weigh(self, ipu: Ipu) -> list[Handover]:
        """Call it with each news of the IPU, before the turn hears of that."""
        has_paused = self._was_in_progress and not ipu.in_progress
        self._was_in_progress = ipu.in_progress
        self._unlooked += ipu.in_progress
        if self._turn_s is None or not (has_paused or self._unlooked >= _LOOK_EVERY):
            return []
        self._unlooked, turn_s = 0, self._turn_s
        turn = self._recent.stretch.since(turn_s)
        has_waited = has_paused or self._recent.unweighed >= _IF_LOUD
        is_due = self._background or self._may_hold_talk(turn.speech, has_waited)
        handovers = self._drop_talk(turn_s, has_waited) if is_due else []
        if has_paused and self._background and self._held_from_s is None:
            self._held_from_s = ipu.end_s
        return handovers or self._change_speaker(turn, turn_s, has_paused)

    def _forget_speech(self) -> None:
        self._recent = RecentSpeech(self._voiceprints, self._talk_network)
        self._heard_s = math.inf
        self._background: Background | None = None
        self._held_from_s = None

    def _take(self, frame: VadFrame) -> None:
        if frame.end_s - self._heard_s > _FORGOTTEN_AFTER_S:
            self._forget_speech()
        if frame.is_speech:  # even an echo, which may hide the talk
            self._heard_s = frame.end_s
        self._recent.add(frame)
        self._recent.trim(self._held_from_s)

    def _may_hold_talk(self, speech: Stretch, has_waited: bool) -> bool:
        """The network is dear, and a turn that is loud at both ends has nothing to take back."""
        is_possible = talk.is_possible(self._recent.talk_log_odds)
        if not (has_waited or is_possible or self._recent.unweighed >= _IF_UNLIKELY):
            return False
        if len(speech) <= _SOFT_BLOCKS:
            return False
        soft_db = speech.level_db - _SOFT_DB
        if speech[:_SOFT_BLOCKS].level_db < soft_db:
            return has_waited or speech[-_SOFT_BLOCKS // 2 :].level_db < soft_db
        return speech[-_SOFT_BLOCKS:].level_db < soft_db

    def _drop_talk(self, turn_s: float, has_waited: bool) -> list[Handover]:
        recent, is_unasked = self._recent.weighed(), turn_s < self._unasked_until_s
        if self._background and not self._background.is_recent:
            self._background = None
        if not (self._background or talk.is_possible(self._recent.talk_log_odds)):
            return []
        before, user, after = talk.split(recent.since(turn_s))
        ends_in_talk = talk.is_talk(after)
        # A raised voice differs from talk most by what follows it, so that is waited for.
        if not self._background and user and (ends_in_talk or has_waited):
            earlier = talk.split(recent.until(user.end_s)).before  # it may reach back past the turn
            self._find_talk(talk.Parts(earlier, user, after), is_unasked)
        if not self._background:
            return []
        handovers = []
        if user and self._begins_with_talk(before, turn_s):
            self.clean_from_s, self._pauses = user.start_s, Pauses()
            change = Change.UNASKED_TALK_BEFORE if is_unasked else Change.TALK_BEFORE
            handovers.append(Handover(change, user.start_s))
        if ends_in_talk:
            self._held_from_s, self._was_in_progress = after.start_s, False
            handovers.append(Handover(Change.TALK_AFTER, user.end_s if user else -math.inf))
        return handovers

    def _find_talk(self, parts: talk.Parts, is_unasked: bool) -> bool:
        if example := talk.find(parts, self._recent.talk_log_odds, is_unasked):
            self._background = Background(example, self._recent)
        return bool(example)

    def _begins_with_talk(self, before: Stretch, turn_s: float) -> bool:
        if not talk.is_talk(before) or before.end_s < turn_s + _EDGE_S:
            return False
        if turn_s > self._recent.start_s - _BREATH_S:
            return True
        # The turn's start is out of sight, and this may be only a pause in a long request.
        return len(before) >= _LONG_TALK_BLOCKS and self.clean_from_s < turn_s - _EDGE_S

    def _change_speaker(self, turn: Stretch, turn_s: float, has_paused: bool) -> list[Handover]:
        if turn_s < self._unasked_until_s:  # a programme's voices take turns too
            return []
        if not self._background and talk.is_likely(self._recent.talk_log_odds):
            return []  # a user who has come in over it would have to wait behind its turn
        found = self._pauses.second_speaker(turn, has_paused)
        return [Handover(Change.SECOND_SPEAKER, found.at_s, found.log_odds)] if found else []
