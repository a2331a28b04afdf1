"""What the user has said in one turn: its audio, its words, and what the models make of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from edgeturn.audio import Frames, Samples
from edgeturn.audio.frontend import COLUMNS, Frontend
from edgeturn.audio.history import History
from edgeturn.audio.segmenter import LOOK_S, Span
from edgeturn.decision import policy
from edgeturn.decision.cues import gather_cues
from edgeturn.decision.judge import Judgement
from edgeturn.decision.policy import SHORTEST_WAIT_S, Verdict
from edgeturn.decision.prosody import Voice, measure_voice
from edgeturn.turns.models import Models
from edgeturn.turns.reply import Reply
from edgeturn.users.profile import Profile

LEAD_S = 0.2  # kept before each IPU; the rest of a long pause is dropped
_VOICE_FRAMES = 800  # what pitch and loudness norms are measured on

PauseObserver = Callable[[float, Verdict], None]


@dataclass(frozen=True)
class Setting:
    """The circumstances in which a turn began."""

    user: str
    profile: Profile
    patience: float
    reply: Reply | None  # what the user is reacting to
    models: Models
    history: History
    margins: Callable[[float, float], Span]  # how far around an IPU the audio is free of echo
    on_pause: PauseObserver | None


class Utterance:
    def __init__(self, setting: Setting, start_s: float) -> None:
        self.user = setting.user
        self.start_s = self.end_s = start_s
        self.ignored_speech = False
        self._setting = setting
        self._ipus: list[Span] = []
        self._audio: list[Samples] = []
        self._taken_until_s = 0.0
        self._stream = setting.models.recognizer.stream()
        self._frontend = Frontend()
        self._frames: Frames = np.empty((0, COLUMNS), np.float32)
        self._pieces_framed = 0
        self._has_speech = False
        self._judged: tuple[Judgement, Verdict] | None = None

    @property
    def voice(self) -> Voice:
        return self._judge()[0].cues.voice

    def grow(self, start_s: float, end_s: float) -> None:
        if self._ipus and start_s <= self.end_s:
            start_s = self._ipus.pop()[0]
        self._ipus.append((start_s, end_s))
        self.end_s, self._judged = end_s, None
        history = self._setting.history
        earliest_s, latest_s = self._setting.margins(start_s, end_s)
        from_s = max(self._taken_until_s, start_s - LEAD_S, earliest_s)
        until_s = min(end_s + LOOK_S, history.end_s, latest_s)
        if until_s > from_s:
            self._take(history.between(from_s, until_s))
            self._taken_until_s = until_s

    def judge(self) -> Verdict:
        return self._judge()[1]

    def transcribe(self) -> str:
        return self._stream.finish().text

    def is_continued_by(self, later: "Utterance", whole: bool) -> bool:
        judge, first = self._setting.models.judge, self._judge()[0]
        odds = judge.odds_of_one_turn(first, later._judge()[0] if whole else None)
        return policy.should_restore(odds, later.start_s - self.end_s, self._profile_now(), whole)

    def join(self, later: "Utterance") -> None:
        """The audio is joined, not the texts: a word may have been cut in two."""
        self._ipus += later._ipus
        self.end_s, self._taken_until_s, self._judged = later.end_s, later._taken_until_s, None
        self._take(np.concatenate(later._audio))

    def added_to(self, profile: Profile) -> Profile:
        """The profile, having learned from this turn."""
        pauses_s, reply = self._pauses_s(), self._setting.reply
        profile = profile.with_pauses(pauses_s)
        if reply:
            profile = profile.with_switching_pause(reply.answered_at(self.start_s))
        return replace(
            measure_voice(self._recent_frames()).added_to(profile),
            turns=profile.turns + 1,
            pauses_per_turn=profile.pauses_per_turn.plus(min(len(pauses_s), 3)),
        )

    def _take(self, samples: Samples) -> None:
        self._audio.append(samples)
        self._stream.feed(samples)

    def _judge(self) -> tuple[Judgement, Verdict]:
        if self._judged is None:
            setting, frames, transcript = self._setting, self._recent_frames(), self._stream.peek()
            act = setting.reply.act_at(self.start_s) if setting.reply else None
            profile, voice = self._profile_now(), measure_voice(frames)
            judgement = setting.models.judge.judge(
                gather_cues(frames, voice, self._ipus, transcript, profile, act)
            )
            self._has_speech |= not judgement.noise
            verdict = Verdict(
                text=transcript.text,
                probability=policy.probability(judgement.odds),
                wait_s=policy.wait_s(judgement.odds, profile, setting.patience),
                window_s=policy.window_s(judgement.odds, profile),
                noise=not self._has_speech,
            )
            self._judged = judgement, verdict
            if setting.on_pause:
                setting.on_pause(self.end_s, verdict)
        return self._judged

    def _recent_frames(self) -> Frames:
        if new := self._audio[self._pieces_framed :]:
            frames = self._frontend.process(np.concatenate(new))
            self._frames = np.concatenate([self._frames, frames])[-_VOICE_FRAMES:]
            self._pieces_framed = len(self._audio)
        return self._frames

    def _pauses_s(self) -> list[float]:
        gaps_s = (after[0] - before[1] for before, after in pairwise(self._ipus))
        return [gap_s for gap_s in gaps_s if gap_s >= SHORTEST_WAIT_S]

    def _profile_now(self) -> Profile:
        """A turn's earlier pauses already tell how long its next may be."""
        return self._setting.profile.with_pauses(self._pauses_s())
