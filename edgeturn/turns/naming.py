"""Names the enrolled user whose voice a turn is in, if that is sure.

What it hears in use sharpens that, in memory only: more of each member's voice, and the voices of
frequent guests. All log odds were chosen on households of held-out training speakers.
"""

import math
from collections.abc import Mapping

import numpy as np

from edgeturn.hearing.voiceprint import SIZE, Voiceprint, Whitening
from edgeturn.limits import throttled_logger
from edgeturn.turns.enrolment import TYPICAL_CONSISTENCY
from edgeturn.users.profile import MAX_VOICES
from edgeturn.users.voices import EnrolledVoice

_TO_NAME, _TO_ADAPT, _STRANGER = 0.25, 2.25, -1.5
_SAME_GUEST, _GUEST_IS_LIKELIER = 1.0, 1.0
# More is asked of a voice that always sounds the same, and a little less of one that varies.
_STEADY_WEIGHT, _VARYING_WEIGHT = 1.0, 0.3
_LEAD = 0.04  # in likeness, over the next enrolled voice

log = throttled_logger(__name__)


class Naming:
    """It is asked about whitened voiceprints."""

    def __init__(
        self, enrolled: Mapping[str, EnrolledVoice], network: str | None, whitened: Whitening
    ) -> None:
        self._enrolled, self._network, self._whitened = enrolled, network, whitened
        self._stored: list[EnrolledVoice] = []
        self._members: dict[EnrolledVoice, Voiceprint] = {}
        self._guests: list[Voiceprint] = []

    def name(self, voiceprint: Voiceprint) -> str | None:
        self._follow_enrolments()
        voice, log_odds = self._likeliest(voiceprint)
        return voice.user if voice and log_odds > _TO_NAME else None

    def learn(self, voiceprint: Voiceprint) -> None:
        voice, log_odds = self._likeliest(voiceprint)
        if voice and log_odds > _TO_ADAPT:
            self._members[voice] = Voiceprint.pooled([self._members[voice], voiceprint])
        elif self._members and log_odds < _TO_NAME:
            at, of_guest = self._likeliest_guest(voiceprint)
            if of_guest > _SAME_GUEST:
                self._guests.append(Voiceprint.pooled([self._guests.pop(at), voiceprint]))
            elif log_odds < _STRANGER:
                self._guests = [*self._guests, voiceprint][-MAX_VOICES:]

    def _follow_enrolments(self) -> None:
        """Any change starts it afresh, since a guest may have become a member."""
        stored = list(self._enrolled.values())
        if stored == self._stored:
            return
        self._stored, self._members, self._guests = stored, {}, []
        for voice in stored:
            if voice.network == self._network and len(voice.voiceprint) == SIZE:
                voiceprint = Voiceprint(np.array(voice.voiceprint, "f"), voice.speech_s)
                self._members[voice] = self._whitened(voiceprint)
            else:
                log.warning("%s enrolled with another voiceprint network; enrol again", voice.user)

    def _likeliest(self, voiceprint: Voiceprint) -> tuple[EnrolledVoice | None, float]:
        """No voice, if two are about as likely."""
        ranked = sorted(self._members.items(), key=lambda pair: -voiceprint.likeness(pair[1]))
        if not ranked:
            return None, -math.inf
        (voice, known), *others = ranked
        log_odds = voiceprint.log_odds_of_member(known)
        if (over := self._likeliest_guest(voiceprint)[1] - log_odds) > 0:
            log_odds -= over + _GUEST_IS_LIKELIER
        steadiness = voice.consistency - TYPICAL_CONSISTENCY
        log_odds -= steadiness * (_STEADY_WEIGHT if steadiness > 0 else _VARYING_WEIGHT)
        is_close = others and voiceprint.likeness(known) - voiceprint.likeness(others[0][1]) < _LEAD
        return None if is_close else voice, log_odds

    def _likeliest_guest(self, voiceprint: Voiceprint) -> tuple[int, float]:
        log_odds = enumerate(map(voiceprint.log_odds_of_member, self._guests))
        return max(log_odds, key=lambda pair: pair[1], default=(0, -math.inf))
