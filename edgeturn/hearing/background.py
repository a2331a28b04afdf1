"""Talk that is known to be going on, and the watch for a user who comes in over it."""

from edgeturn.hearing import talk
from edgeturn.hearing.gate import VadFrame
from edgeturn.hearing.recent_speech import RecentSpeech
from edgeturn.hearing.stretch import Stretch

_OVER_DB, _FAR_OVER_DB = 3.0, 8.0
_LATEST_S = 1.5  # how long ago a user who is found now may have come in
_EDGE_S = 0.1

# In blocks.
_WEIGH_EVERY, _WEIGH_IF_OVER_EVERY = 10, 2
_LEAST_FAR_OVER = 6
_LEAST_EXAMPLE, _MOST_EXAMPLE = 50, 100


class Background:
    def __init__(self, example: Stretch, recent: RecentSpeech) -> None:
        self._example, self._recent = example, recent

    @property
    def is_recent(self) -> bool:
        """Whether the talk network can still read some of it."""
        return self._example.end_s > self._recent.start_s

    def is_drowned_by(self, frame: VadFrame) -> bool:
        return frame.level_db > self._example.level_db + _OVER_DB

    def start_of_user(self, frame: VadFrame, held_from_s: float) -> float | None:
        """Where one has come in, in what has been held back up to this frame."""
        every = _WEIGH_IF_OVER_EVERY if self.is_drowned_by(frame) else _WEIGH_EVERY
        if self._recent.unweighed < every:
            return None
        latest_s = max(frame.end_s - _LATEST_S, held_from_s + _EDGE_S)
        held = self._recent.weighed().since(held_from_s)
        latest = held.since(latest_s)
        if user := talk.split(latest).user:
            has_gone_on = user.start_s < held_from_s + 2 * _EDGE_S
            return held_from_s if has_gone_on else user.start_s
        if latest.speech.blocks_over(self._example.level_db + _FAR_OVER_DB) >= _LEAST_FAR_OVER:
            # Beside the last user, a softer one passes for talk. So the last is forgotten.
            self._recent.forget_until(held_from_s)
            return (talk.split(self._recent.weighed().since(latest_s)).user or latest).start_s
        if len(earlier := held.until(latest_s).speech) >= _LEAST_EXAMPLE:
            self._example = earlier[-_MOST_EXAMPLE:]
        return None
