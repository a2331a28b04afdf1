"""A tempo for each of the voices that share one user id, since nobody has named them.

Their voiceprints live in memory only. The shared profile stores each voice's tempo and pitch, and
after a restart a voice takes back the tempo whose pitch is like its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations

from edgeturn.hearing.voice import Voice
from edgeturn.hearing.voiceprint import Voiceprint
from edgeturn.users.profile import MAX_VOICES, Profile, SharedProfile

Lesson = Callable[[Profile], Profile]  # what one turn teaches

# The log odds of one voice that it takes to use its tempo, to teach it, and to merge two.
_TO_USE, _TO_TEACH, _TO_MERGE = -2.0, 1.0, 4.0
_ENOUGH_S = 0.6  # a shorter turn starts no new voice
_PITCH_SPREAD, _MOST_PITCH_CHANGE = 0.1, 0.3  # of the log of one person's mean, from turn to turn
_MISSED_PAUSES = 2.0  # so many fewer than a stored tempo foretold, and it was someone else's


@dataclass(eq=False)
class _Member:
    profile: Profile
    voiceprint: Voiceprint | None = None  # None until it is heard after a restart
    stored: Profile | None = None  # what it took back, while that is in doubt
    own: Profile = field(default_factory=Profile)  # what it has learned since


class Household:
    def __init__(self) -> None:
        self._members: list[_Member] = []  # the one heard longest ago first
        self._turns = 0  # of the shared profile, when this last saw it

    def profile_of(self, voiceprint: Voiceprint | None, voice: Voice, shared: Profile) -> Profile:
        self._follow(shared)
        member = self._heard_before(voiceprint, _TO_USE) or self._stored_for(voice)
        return member.profile if member else Profile()

    def taught(
        self, lesson: Lesson, voiceprint: Voiceprint | None, voice: Voice, shared: Profile
    ) -> Profile:
        """The shared profile, with the lesson learned by all together and by that voice."""
        self._follow(shared)
        is_enough = voiceprint is not None and voiceprint.speech_s >= _ENOUGH_S
        member = self._heard_before(voiceprint, _TO_TEACH if is_enough else _TO_USE)
        member = member or self._stored_for(voice)
        if not member and (is_enough or not self._members):
            member = _Member(Profile())
        if member:
            _teach(member, lesson, voiceprint)
            self._members = [*(each for each in self._members if each is not member), member]
            self._tidy()
        together = lesson(shared.without_voices())
        self._turns, voices = together.turns, tuple(each.profile for each in self._members)
        return together if voices == (together,) else SharedProfile(**vars(together), voices=voices)

    def _follow(self, shared: Profile) -> None:
        """Starts from what is stored, at first and after a `forget`."""
        if not self._members or shared.turns < self._turns:
            voices = shared.voices if isinstance(shared, SharedProfile) else (shared,)
            self._members = [_Member(each, stored=each) for each in voices if each != Profile()]
        self._turns = shared.turns

    def _heard_before(self, voiceprint: Voiceprint | None, least: float) -> _Member | None:
        heard = [(each.voiceprint, each) for each in self._members if each.voiceprint]
        if not (voiceprint and heard):  # too short to tell, so likely whoever spoke last
            return heard[-1][1] if heard else None
        known, member = max(heard, key=lambda pair: voiceprint.likeness(pair[0]))
        return member if voiceprint.log_odds_of_member(known) > least else None

    def _stored_for(self, voice: Voice) -> _Member | None:
        def change(member: _Member) -> float:
            known = member.profile.log_f0
            return abs(voice.log_f0.mean - known.mean) if voice.log_f0 and known.count else 0.0

        def log_odds(member: _Member) -> float:
            return math.log(member.profile.turns + 1) - (change(member) / _PITCH_SPREAD) ** 2 / 2

        unheard = (each for each in self._members if not each.voiceprint)
        near = (each for each in unheard if change(each) < _MOST_PITCH_CHANGE)
        return max(near, key=log_odds, default=None)

    def _tidy(self) -> None:
        for earlier, later in combinations(self._members, 2):
            first, second = earlier.voiceprint, later.voiceprint
            is_news = later is self._members[-1]
            if is_news and first and second and first.log_odds_of_member(second) > _TO_MERGE:
                later.profile = earlier.profile.pooled(later.profile)
                later.voiceprint, later.stored = Voiceprint.pooled([first, second]), None
                self._members.remove(earlier)
                break
        if len(self._members) > MAX_VOICES:
            self._members.remove(min(self._members[:-2], key=lambda each: each.profile.turns))


def _teach(member: _Member, lesson: Lesson, voiceprint: Voiceprint | None) -> None:
    member.profile = lesson(member.profile)
    if voiceprint:
        member.voiceprint = Voiceprint.pooled([member.voiceprint, voiceprint])
    if member.stored:
        member.own = own = lesson(member.own)
        if own.log_pause_s.count:
            member.stored = None
        elif own.turns * member.stored.pauses_per_turn.mean > _MISSED_PAUSES:
            member.profile, member.stored = own, None
