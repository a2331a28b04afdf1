"""Whose a turn is, and so which profile applies to it and learns from it.

A `user` command comes first, then an enrolled voice. All other turns are the shared user's.
"""

import threading
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field

from edgeturn.audio import Frames
from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.voice import Voice
from edgeturn.hearing.voiceprint import Voiceprint, Voiceprints, Whitening
from edgeturn.turns.enrolment import learn_voice
from edgeturn.turns.household import Household, Lesson
from edgeturn.turns.models import Models
from edgeturn.turns.naming import Naming
from edgeturn.users.profile import DEFAULT_USER, Profile
from edgeturn.users.store import ProfileStore
from edgeturn.users.voices import EnrolledVoice


@dataclass(frozen=True)
class Speaker:
    user: str
    profile: Profile
    voiceprint: Voiceprint | None = field(default=None, repr=False)  # whitened


class Speakers:
    """Engines that hear the same people may share one, on any threads."""

    def __init__(
        self,
        config: Config,
        models: Models,
        profiles: MutableMapping[str, Profile] | None = None,
        shared_user: str = DEFAULT_USER,
    ) -> None:
        """With a ProfileStore, enrolled voices are read from its folder and kept there."""
        self.shared_user = shared_user
        self.profiles = {} if profiles is None else profiles
        self._enrolled: MutableMapping[str, EnrolledVoice]
        self._enrolled = profiles.voices if isinstance(profiles, ProfileStore) else {}
        self._learns = config.profiles.learn
        self._network = models.voiceprint_network if config.voices.identify else None
        self._voiceprints = Voiceprints(lambda: models.networks.load("voiceprints"))
        self._whitened = Whitening(lambda: models.networks.load("whitening"))
        self._household, self._lock = Household(), threading.Lock()
        self._naming = Naming(self._enrolled, self._network, self._whitened)

    def profile(self, user: str) -> Profile:
        return self.profiles.get(user) or Profile()

    def identify(self, named: str, frames: Frames, voice: Voice) -> Speaker:
        """`named` is the user as set."""
        if named != self.shared_user or not self._network:
            return Speaker(named, self.profile(named))
        if voiceprint := self.voiceprint(frames):
            voiceprint = self._whitened(voiceprint)
        with self._lock:
            if voiceprint and (user := self._naming.name(voiceprint)):
                return Speaker(user, self.profile(user), voiceprint)
            profile = self._household.profile_of(voiceprint, voice, self.profile(named))
        return Speaker(named, profile, voiceprint)

    def voiceprint(self, frames: Frames) -> Voiceprint | None:
        return self._voiceprints.of_features(frames)

    def learn(self, speaker: Speaker, voice: Voice, lesson: Lesson) -> Profile:
        """Returns the speaker's own profile as it is now."""
        is_named_by_voice = speaker.voiceprint and speaker.user != self.shared_user
        was_forgotten = is_named_by_voice and speaker.user not in self._enrolled  # during the turn
        if was_forgotten or not self._learns:
            return speaker.profile
        with self._lock:
            if speaker.voiceprint:
                self._naming.learn(speaker.voiceprint)
            known = self.profile(speaker.user)
            if speaker.user != self.shared_user or not self._network:
                self.profiles[speaker.user] = learned = lesson(known)
                return learned
            learned = self._household.taught(lesson, speaker.voiceprint, voice, known)
            self.profiles[speaker.user] = learned
            return self._household.profile_of(speaker.voiceprint, voice, learned)

    def check_enrolment(self, user: str) -> None:
        if not self._network:
            raise EdgeturnError("nobody can enrol while voices.identify is off")
        if user == self.shared_user:
            raise EdgeturnError(f"{user} stands for everyone who is not enrolled; take another id")

    def enrol(self, user: str, turns: Sequence[Voiceprint]) -> list[int]:
        """Replaces any earlier voice. Returns the places of turns that were someone else's."""
        self.check_enrolment(user)
        voice, consistency, left_out = learn_voice(turns, self._whitened)
        direction = tuple(round(value, 4) for value in voice.direction.tolist())
        network, speech_s = str(self._network), round(voice.speech_s, 2)
        self._enrolled[user] = EnrolledVoice(
            user, network, speech_s, round(consistency, 2), direction
        )
        return left_out

    def forget(self, user: str) -> None:
        self.profiles.pop(user, None)
        if isinstance(self._enrolled, dict):
            self._enrolled.pop(user, None)
        else:
            del self._enrolled[user]
        self._naming = Naming(self._enrolled, self._network, self._whitened)
        if user == self.shared_user:
            self._household = Household()

    def is_known(self, user: str) -> bool:
        return user in self.profiles or user in self._enrolled
