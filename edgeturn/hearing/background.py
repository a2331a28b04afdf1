"""Talk that goes on under the user, such as a television's.

All weights are log odds for the background, chosen on scenes with held-out training speakers.
"""

from edgeturn.hearing import edges
from edgeturn.hearing.stretch import Stretch

LEAST_GAP_DB = 6.0  # a voice that is closer to the user's level is a second speaker

_KEPT_BLOCKS, _LEAST_USER_BLOCKS = 150, 20
_CLEAR_DB = 15.0
_OVER_DB = 4.0  # more over the talk's level is likelier the user
_LOG_ODDS_PER_DB, _MOST_LEVEL_LOG_ODDS = 0.9, 4.0
_USER_VOICE_WEIGHT, _OWN_VOICE_WEIGHT = 0.6, 0.4


class Background:
    def __init__(self, talk: Stretch, user: Stretch) -> None:
        self.talk = talk[-_KEPT_BLOCKS:]
        self.user_start_s, self.heard_s = user.start_s, user.end_s
        self.user = self._clear_part(user)

    @property
    def gap_db(self) -> float:
        return self.user.level_db - self.talk.level_db

    @property
    def user_over_db(self) -> float:
        """A sound that is louder is the user's, whatever its voice."""
        return self.talk.level_db + min(max(0.6 * self.gap_db, LEAST_GAP_DB), 9.0)

    def note_user(self, speech: Stretch) -> None:
        clear = self._clear_part(speech) if speech else speech
        is_new = len(clear) >= _LEAST_USER_BLOCKS and clear.end_s > self.user.end_s
        if is_new and clear.level_db > self.talk.level_db + LEAST_GAP_DB:
            self.user = clear

    def learn(self, talk: Stretch) -> None:
        self.talk = (self.talk + talk.since(self.talk.end_s))[-_KEPT_BLOCKS:]

    def log_odds(self, sound: Stretch) -> float:
        under_db = self.talk.level_db + _OVER_DB - sound.level_db
        of_level = min(_LOG_ODDS_PER_DB * under_db, _MOST_LEVEL_LOG_ODDS)
        of_user = sound.log_odds_of_one_voice(self.user)
        # Another voice says little, since a programme has many.
        of_talk = max(sound.log_odds_of_one_voice(self.talk), -2.0)
        return of_level - _USER_VOICE_WEIGHT * of_user + _OWN_VOICE_WEIGHT * of_talk

    def end_of_user(self, sound: Stretch) -> int:
        return edges.end_of_user(sound, self.talk, self.user)

    def start_of_user(self, sound: Stretch) -> int:
        return edges.start_of_user(sound, self.talk, self.user)

    def _clear_part(self, speech: Stretch) -> Stretch:
        """Without the blocks in which the talk may be the louder."""
        return speech.over(min(self.talk.level_db, speech.level_db - _CLEAR_DB))[-_KEPT_BLOCKS:]
