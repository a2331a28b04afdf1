"""Keeps a turn to the voice that holds the floor.

All speech counts as that voice's at first, so that someone who is alone is never kept waiting. It
is weighed as it comes, and a `Handover` takes back what has proved to be another's:

- softer talk that came before the user, or that goes on after them. It is then known as the
  *background*, and for as long as it lasts, only speech that stands out from it is let through;
- a second speaker, who spoke up in a pause.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from edgeturn.hearing import talk
from edgeturn.hearing.background import Background
from edgeturn.hearing.blocks import BLOCK_FRAMES, BLOCK_S
from edgeturn.hearing.gate import HINDSIGHT, Source, VadFrame
from edgeturn.hearing.segmenter import Ipu
from edgeturn.hearing.stretch import Stretch
from edgeturn.hearing.voiceprint import Voiceprints

OVERHEARD_S = 3.0  # before a `listen`

# In blocks.
_LAG = HINDSIGHT // BLOCK_FRAMES
_KEPT, _RECENT = 600, 50
_WEIGH_EVERY, _ASK_AGAIN_AFTER = 5, 10
_LONG_REQUEST = 150
_TAIL_OVER_BACKGROUND, _TAIL_ALONE = 12, 20  # how much soft speech it takes to tell
_LOUD_BLOCKS, _LEAST_WINDOW, _WINDOW = 3, 20, 30  # and how much, to let the user through again

_SILENT_LOG_ODDS = -10.0
_BACKGROUND_LASTS_S = 3.0  # of silence
_LONGEST_GAP_IN_TALK_S = 1.5
_WAKE_WORD_WITHIN_S = 2.1  # from its start to the `listen`
_BREATH_S = 0.6  # the longest gap in talk that runs through a `listen`
_EDGE_S, _SOFT_ONSET_S = 0.15, 0.05
_SHORTEST_HANDOVER_S, _JOINT_LASTS_S = 0.35, 4.0

# Log odds for another voice, chosen on scenes with held-out training speakers.
_SECOND_SPEAKER_LOG_ODDS = -6.5, -2.5  # after a turn that is surely unfinished, and finished
_ADMITTED_LOG_ODDS = -1.0


class Change(Enum):
    TALK_AFTER = auto()  # what came since is background
    TALK_BEFORE = auto()  # what came before was background, unless it has had its own answer
    UNASKED_TALK_BEFORE = auto()  # even then, since it was going on before the `listen`
    SECOND_SPEAKER = auto()  # what came since may be someone else's turn


@dataclass(frozen=True)
class Handover:
    change: Change
    at_s: float
    log_odds: float = 0.0  # of a second speaker, where the words may yet decide


@dataclass(frozen=True)
class _Joint:
    """A pause at which the speaker may have changed."""

    at_s: float
    probability: float  # that the turn was over


class Floor:
    def __init__(self, voiceprints: Voiceprints) -> None:
        self._voiceprints = voiceprints
        self.reset()

    def reset(self) -> None:
        """Forget every voice."""
        self.clean_from_s = 0.0  # audio before this is the background's
        self._recent: deque[VadFrame] = deque(maxlen=_RECENT)
        self._speech: list[VadFrame] = []  # what was let through
        self._held_back: list[VadFrame] = []
        self._background: Background | None = None
        self._joints: deque[_Joint] = deque(maxlen=2)
        self._turn_s: float | None = None
        self._unasked_until_s = -math.inf
        self._unweighed = 0
        self._asked: dict[str, int] = {}
        self._is_holding_back = self._was_in_progress = False

    def follow(self, turn_s: float | None) -> None:
        """The start of the turn that speech would now join, if there is one."""
        if turn_s != self._turn_s:
            self._turn_s = turn_s
            self._asked.clear()

    def note_pause(self, end_s: float, probability: float) -> None:
        if not self._joints or end_s > self._joints[-1].at_s:
            self._joints.append(_Joint(end_s, probability))

    def speech_in(self, frames: Iterable[VadFrame]) -> Stretch:
        """Takes it in without weighing it."""
        self._speech += filter(None, map(self._aligned, frames))
        self._recent.clear()
        return self._stretch(self._speech[:])

    def overhear(self, frames: Iterable[VadFrame], listen_s: float) -> None:
        """What came before a `listen`. A word or two over softer talk are the wake word."""
        speech = self.speech_in(frames)
        if len(speech) >= _RECENT and listen_s - speech.end_s < _BREATH_S:
            self._unasked_until_s = listen_s + _BREATH_S
        rise = talk.find_rise(speech)
        if found := rise and talk.talk_before(rise, self._is_unasked(speech)):
            is_short = listen_s - found.user_start_s < _WAKE_WORD_WITHIN_S
            if is_short and not speech.soft_tail(found.user_over_db)[_WINDOW:]:
                self._background, self._is_holding_back, self._speech = found, True, []

    def admit(self, frame: VadFrame) -> list[VadFrame]:
        """The frame, silenced if it is background, or earlier ones too if the user has come in."""
        heard, background = self._aligned(frame), self._background
        if background and frame.end_s - background.heard_s > _BACKGROUND_LASTS_S:
            background = self._background = None
            self._is_holding_back, self._held_back = False, []
        if background and frame.is_speech:  # which may hide the talk
            background.heard_s += BLOCK_S
        if frame.source is not Source.USER:
            return [frame]
        if not (background and self._is_holding_back):
            if heard:
                self._speech.append(heard)
                del self._speech[:-_KEPT]
                self._unweighed += 1
            return [frame]
        if heard:
            self._held_back.append(heard)
            if (start_s := self._find_user(background)) is not None:
                return self._let_through(start_s)
        return [replace(frame, log_odds=_SILENT_LOG_ODDS, hindsight=[_SILENT_LOG_ODDS] * 2)]

    def weigh(self, ipu: Ipu) -> list[Handover]:
        """Call it with each news of the IPU, before the turn hears of that."""
        has_paused, self._was_in_progress = self._was_in_progress > ipu.in_progress, ipu.in_progress
        if not (has_paused or (ipu.in_progress and self._unweighed >= _WEIGH_EVERY)):
            return []
        self._unweighed = 0
        if not (has_paused or self._background or self._has_grown_soft()):
            return []
        found = [] if self._turn_s is None else self._handovers(self._turn_s, ipu)
        if self._background and not self._is_holding_back:
            self._is_holding_back = has_paused
        return found

    def _has_grown_soft(self) -> bool:
        """While the speech is at its loudest, nothing needs to be taken back yet."""
        levels_db = [frame.level_db for frame in self._speech[-_LONG_REQUEST:]]
        return max(levels_db[-_TAIL_OVER_BACKGROUND:]) < max(levels_db) - talk.NEAR_PEAK_DB

    def _handovers(self, turn_s: float, ipu: Ipu) -> list[Handover]:
        before, after = self._drop_talk_before(turn_s, ipu), None
        if turn := self._stretch(self._speech[:]).since(turn_s):
            after = self._drop_talk_after(turn, ipu) or self._second_speaker(turn, ipu)
        if after and after.change is Change.TALK_AFTER:
            before = before or self._drop_talk_before(turn_s, ipu)
        return [each for each in (before, after) if each]

    def _drop_talk_before(self, turn_s: float, ipu: Ipu) -> Handover | None:
        speech = self._unbroken_speech(turn_s)
        if not (found := self._talk_before(speech, ipu)):
            return None
        at_s, is_unasked = found.user_start_s, self._is_unasked(speech)
        self._background, self.clean_from_s = found, at_s
        found.heard_s = self._recent[-1].end_s
        self._speech = [*speech.since(at_s).frames]
        self._joints.clear()
        if at_s < turn_s + _EDGE_S:
            return None
        return Handover(Change.UNASKED_TALK_BEFORE if is_unasked else Change.TALK_BEFORE, at_s)

    def _talk_before(self, speech: Stretch, ipu: Ipu) -> Background | None:
        """It is asked late, since a raised voice differs from talk most by what follows it."""
        if not (rise := talk.find_rise(speech)):
            return None
        if self._is_holding_back:  # talk has just been found after it
            is_due = True
        elif len(rise.tail) >= _TAIL_OVER_BACKGROUND:
            is_due = self._is_due("soft again", len(rise.tail), ipu)
        else:
            is_due = self._is_due("still loud", len(speech) - rise.first, ipu, _LONG_REQUEST)
        return (
            talk.talk_before(rise, self._is_unasked(speech), self._background) if is_due else None
        )

    def _drop_talk_after(self, turn: Stretch, ipu: Ipu) -> Handover | None:
        if not (background := self._background or self._talk_after(turn, ipu)):
            return None
        enough = _TAIL_OVER_BACKGROUND if ipu.in_progress else _LOUD_BLOCKS
        if len(tail := turn.soft_tail(background.user_over_db)) < enough:
            return None
        count = max(len(turn) - len(tail) - _WEIGH_EVERY, 0)
        background.note_user(turn[: len(turn) - len(tail)])
        count += background.end_of_user(turn[count:])
        if len(rest := turn[count:]) < enough:
            return None
        if self._background and background.log_odds(rest[-talk.LONGEST_TAIL :]) < 0:
            return None
        last_words = turn[:count].since(ipu.start_s)
        if 0 < len(last_words) < _WINDOW and background.log_odds(last_words) > 0:
            count -= len(last_words)
        self._background, self._held_back = background, [*turn[count:].frames]
        background.heard_s = turn.end_s
        del self._speech[count - len(turn) :]
        self._is_holding_back, self._was_in_progress = True, False
        return Handover(Change.TALK_AFTER, turn[:count].end_s if count else -math.inf)

    def _talk_after(self, turn: Stretch, ipu: Ipu) -> Background | None:
        fall = talk.find_fall(turn)
        is_due = len(fall) >= _TAIL_ALONE and self._is_due("fallen", len(fall), ipu)
        return talk.talk_after(turn, fall) if is_due else None

    def _second_speaker(self, turn: Stretch, ipu: Ipu) -> Handover | None:
        if not self._joints or self._is_unasked(turn):  # a programme's voices take turns too
            return None
        latest = turn.since(self._joints[-1].at_s)
        if not self._is_due("resumed", len(latest), ipu, _RECENT):
            return None
        found = filter(None, (_change_at(joint, turn) for joint in self._joints))
        return max(found, key=lambda handover: handover.log_odds, default=None)

    def _find_user(self, background: Background) -> float | None:
        """Where, in what is held back, the user has come in."""
        held = self._stretch(self._held_back).since(self._recent[0].end_s - BLOCK_S)
        ahead = self._stretch([*self._recent][-_LAG - _LOUD_BLOCKS :])
        if sorted(ahead.levels_db)[-min(_LOUD_BLOCKS, len(ahead))] > background.user_over_db:
            sound = held[-_WINDOW:] + ahead.since(held.end_s)
            return min(sound[background.start_of_user(sound) :].start_s, held[-1:].start_s)
        if len(self._held_back) % _ASK_AGAIN_AFTER:
            return None
        sound = held[-_WINDOW:]
        if len(sound) >= _LEAST_WINDOW and background.log_odds(sound) < _ADMITTED_LOG_ODDS:
            start = background.start_of_user(sound)
            return sound[start if start < len(sound) - _WEIGH_EVERY else 0 :].start_s
        background.heard_s = held.end_s
        if len(self._held_back) >= 2 * _RECENT:
            background.learn(self._stretch(self._held_back[:_RECENT]))
            del self._held_back[:_RECENT]
        return None

    def _let_through(self, start_s: float) -> list[VadFrame]:
        self._speech += self._stretch(self._held_back).since(start_s).frames
        self._held_back, self._is_holding_back = [], False
        self.clean_from_s = start_s - _SOFT_ONSET_S
        return [frame for frame in self._recent if frame.hindsight_s > start_s - BLOCK_S / 2]

    def _aligned(self, frame: VadFrame) -> VadFrame | None:
        """The earlier frame that this one's hindsight is about, if that was speech and is new."""
        recent = self._recent
        while recent and recent[-1].end_s >= frame.end_s:  # they come again after an echo
            recent.pop()
        recent.append(frame)
        if not (frame.is_speech and frame.source is Source.USER):
            return None
        heard = recent[max(len(recent) - 1 - _LAG, 0)]
        latest = self._held_back or self._speech
        is_new = not latest or heard.end_s > latest[-1].end_s
        return heard if is_new and heard.end_s > frame.hindsight_s else None

    def _unbroken_speech(self, turn_s: float) -> Stretch:
        """The turn, and the talk that led up to it."""
        speech = self._stretch(self._speech[:])
        turn, earlier = speech.since(turn_s), speech.until(turn_s).since(turn_s - OVERHEARD_S)
        leads_up = earlier and turn_s - earlier.end_s < _LONGEST_GAP_IN_TALK_S
        return earlier + turn if leads_up else turn

    def _is_unasked(self, speech: Stretch) -> bool:
        return speech.start_s < self._unasked_until_s

    def _is_due(self, question: str, blocks: int, ipu: Ipu, every: int = _ASK_AGAIN_AFTER) -> bool:
        """Voiceprints are dear: a question comes again only at a pause, or with more speech."""
        asked = self._asked.get(question, 0)
        is_due = not ipu.in_progress or blocks >= asked + max(every, asked / 4)
        if is_due or blocks < asked:
            self._asked[question] = blocks
        return is_due

    def _stretch(self, frames: list[VadFrame]) -> Stretch:
        return Stretch(frames, self._voiceprints)


def _change_at(joint: _Joint, turn: Stretch) -> Handover | None:
    before, after = turn.until(joint.at_s), turn.since(joint.at_s + _EDGE_S)
    if (
        min(len(before), len(after)) < talk.LEAST_USER
        or turn.end_s - after.start_s > _JOINT_LASTS_S
    ):
        return None
    if after.start_s - joint.at_s < _SHORTEST_HANDOVER_S:
        return None
    unfinished, finished = _SECOND_SPEAKER_LOG_ODDS
    log_odds = unfinished + joint.probability * (finished - unfinished)
    if log_odds < talk.HOPELESS_LOG_ODDS:
        return None
    log_odds -= before[-_LONG_REQUEST:].log_odds_of_one_voice(after)
    return Handover(Change.SECOND_SPEAKER, after.start_s - 2 * _EDGE_S, log_odds)
