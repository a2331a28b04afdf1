"""Turns the gate's opinions into inter-pausal units (IPUs): stretches of speech between pauses."""

from dataclasses import dataclass

from edgeturn.audio import FRAME_S
from edgeturn.audio.gate import SPEECH_ODDS, STIRRING_ODDS, Opinion

# A pause is judged this early, so that the work is done by the first deadline, at 200 ms.
LOOK_S = 0.16

_LONGEST_GAP_S = 0.3  # even if the quick opinion keeps hearing something
_PROOF = 12.0  # summed log odds that make a sound speech
_PROOF_PER_FRAME = 3.0

Span = tuple[float, float]  # start and end, in seconds


@dataclass(slots=True)
class Activity:
    """The latest IPU, which is still growing if `speaking`."""

    speaking: bool = False
    start_s: float = 0.0
    end_s: float = 0.0
    stirring: bool = False  # speech may be starting; a moment more will tell


class Segmenter:
    def __init__(self) -> None:
        self.activity = Activity()
        self._onset_s: float | None = None
        self._proof = 0.0

    def update(self, opinion: Opinion) -> Activity:
        activity, frame_s = self.activity, opinion.earlier_s
        for odds in opinion.earlier:
            if not activity.speaking:
                self._weigh_onset(odds, frame_s)
            frame_s += FRAME_S
            if activity.speaking and odds > SPEECH_ODDS:
                activity.end_s = frame_s
        activity.stirring = opinion.now > STIRRING_ODDS or self._onset_s is not None
        gap_s = opinion.now_s - activity.end_s + FRAME_S / 2
        if gap_s > (_LONGEST_GAP_S if opinion.now > 0 else LOOK_S):
            activity.speaking = False
        return activity

    def _weigh_onset(self, odds: float, frame_s: float) -> None:
        self._proof = max(self._proof + min(odds - SPEECH_ODDS, _PROOF_PER_FRAME), 0.0)
        if not self._proof:
            self._onset_s = None
        elif self._onset_s is None:
            self._onset_s = frame_s
        elif self._proof >= _PROOF:
            self.activity.speaking, self.activity.start_s = True, max(self._onset_s, 0.0)
            self._onset_s, self._proof = None, 0.0
