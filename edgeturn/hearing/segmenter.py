"""Turns the gate's frames into inter-pausal units (IPUs): stretches of speech between pauses."""

import math
from dataclasses import dataclass

from edgeturn.audio import FRAME_S
from edgeturn.hearing.gate import ONSET_LOG_ODDS, SPEECH_LOG_ODDS, Source, VadFrame
from edgeturn.users.profile import DEFAULT_USER

# A pause is reported this early, so that judging it is done by the first deadline, at 200 ms.
PAUSE_S = 0.16

_LONGEST_GAP_S = 0.3  # even if the gate's quick answer keeps hearing something
_ONSET_EVIDENCE = 12.0  # summed log odds that make a sound speech
_MOST_EVIDENCE_PER_FRAME = 3.0
_SILENT_LOG_ODDS = -10.0
# The gate doubts a soft first syllable until more follows, so an onset reaches back over its doubt.
_DOUBT_LOG_ODDS = -3.0
_LONGEST_DOUBT_S = 0.25

Span = tuple[float, float]  # start and end, in seconds


@dataclass(slots=True)
class Ipu:
    """The latest IPU, which is still growing if `in_progress`."""

    in_progress: bool = False
    start_s: float = 0.0
    end_s: float = 0.0
    user: str = DEFAULT_USER
    certainty: float = 1.0  # that it is a user's, and no trace of what the device plays
    clean_span: Span = (0.0, math.inf)  # how far around it the audio holds no other voice


class Segmenter:
    """Any sound but the user's is silence to it."""

    def __init__(self) -> None:
        self.ipu = Ipu()
        self.onset_pending = False  # speech may be starting; a moment more will tell
        self._onset_s: float | None = None
        self._last_silence_s = 0.0
        self._evidence = 0.0

    def update(self, frame: VadFrame) -> Ipu:
        ipu, at_s = self.ipu, frame.hindsight_s
        now, hindsight = frame.log_odds, frame.hindsight
        if frame.source is not Source.USER:
            now, hindsight = _SILENT_LOG_ODDS, [_SILENT_LOG_ODDS] * len(hindsight)
        for log_odds in hindsight:
            if not ipu.in_progress:
                self._weigh_onset(log_odds, at_s)
            at_s += FRAME_S
            if ipu.in_progress and log_odds > SPEECH_LOG_ODDS:
                ipu.end_s = at_s
        self.onset_pending = now > ONSET_LOG_ODDS or self._onset_s is not None
        gap_s = frame.end_s - ipu.end_s + FRAME_S / 2
        if gap_s > (_LONGEST_GAP_S if now > 0 else PAUSE_S):
            ipu.in_progress = False
        return ipu

    def _weigh_onset(self, log_odds: float, at_s: float) -> None:
        step = min(log_odds - SPEECH_LOG_ODDS, _MOST_EVIDENCE_PER_FRAME)
        self._evidence = max(self._evidence + step, 0.0)
        if log_odds < _DOUBT_LOG_ODDS and self._onset_s is None:
            self._last_silence_s = at_s + FRAME_S
        if not self._evidence:
            self._onset_s = None
        elif self._onset_s is None:
            self._onset_s = at_s
        elif self._evidence >= _ONSET_EVIDENCE:
            start_s = max(self._onset_s - _LONGEST_DOUBT_S, self._last_silence_s)
            # Just after an IPU, the doubt is that one dying away.
            if not self.ipu.end_s + _LONGEST_DOUBT_S <= start_s <= self._onset_s:
                start_s = self._onset_s
            self.ipu.in_progress, self.ipu.start_s = True, max(start_s, 0.0)
            self._onset_s, self._evidence = None, 0.0
