"""What the user has said in one turn: its audio, its words, and what the models make of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from edgeturn.audio import Frames, Samples
from edgeturn.audio.frontend import COLUMNS, Frontend
from edgeturn.decision import rules
from edgeturn.decision.cues import gather_cues
from edgeturn.decision.judge import Judgement
from edgeturn.decision.policy import SHORTEST_WAIT_S, Verdict, probability
from edgeturn.hearing.history import History
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.segmenter import PAUSE_S, Ipu, Span
from edgeturn.hearing.voice import Voice, measure_voice
from edgeturn.languages import Phrase
from edgeturn.recognizers.base import Transcript
from edgeturn.turns.models import Models
from edgeturn.turns.recognition import Recognition
from edgeturn.users.profile import DEFAULT_USER, Profile

LEAD_S = 0.2  # kept before each IPU; the rest of a long pause is dropped
_VOICE_FRAMES = 800  # what pitch and loudness norms are measured on

PauseObserver = Callable[[float, Verdict], None]


@dataclass(frozen=True)
class TurnContext:
    """The circumstances in which a turn began."""

    models: Models
    history: History
    profiles: Mapping[str, Profile]
    patience: float
    reply: Reply | None  # what the user is reacting to
    is_requested: bool  # by a `listen`
    on_pause: PauseObserver


class Utterance:
    def __init__(self, context: TurnContext, recognition: Recognition, start_s: float) -> None:
        self.user = DEFAULT_USER
        self.start_s = self.end_s = start_s
        self.ignored_speech = False
        self._context, self._recognition = context, recognition
        self._ipus: list[Span] = []
        self._announced_pauses: set[float] = set()  # by their starts; they tell nothing of tempo
        self._taken_until_s = 0.0
        self._frontend = Frontend()
        self._frames: Frames = np.empty((0, COLUMNS), np.float32)
        self._samples_framed = 0
        self._has_paused = self._has_speech = self._is_sure = False
        self._judged: tuple[Judgement, Verdict] | None = None

    @property
    def audio(self) -> Samples:
        return self._recognition.audio

    @property
    def voice(self) -> Voice:
        return self._judge()[0].cues.voice

    def grow(self, ipu: Ipu, start_s: float) -> None:
        if not self._has_paused:  # by then, who speaks is settled
            self.user = ipu.user
        if self._ipus and start_s <= self.end_s:
            start_s = self._ipus.pop()[0]
        self._is_sure |= ipu.is_sure
        self._ipus.append((start_s, ipu.end_s))
        self.end_s, self._judged = ipu.end_s, None
        history, (earliest_s, latest_s) = self._context.history, ipu.clean_span
        from_s = max(self._taken_until_s, start_s - LEAD_S, earliest_s)
        until_s = min(ipu.end_s + PAUSE_S, history.end_s, latest_s)
        if until_s > from_s:
            self._recognition.feed(history.between(from_s, until_s))
            self._taken_until_s = until_s

    def judge(self) -> Verdict:
        return self._judge()[1]

    def request_text(self, t: float) -> None:
        self._recognition.request_text(t)

    def awaits_text(self, t: float) -> bool:
        return self._recognition.awaits_text(t)

    def transcribe(self) -> Transcript:
        return self._recognition.transcript()

    def is_continued_by(self, later: "Utterance", whole: bool) -> bool:
        models, first = self._context.models, self._judge()[0]
        second = later._judge()[0] if whole else None
        if second and rules.are_one_turn(first, second, models.language):
            return True
        log_odds, interval_s = (
            models.judge.log_odds_of_one_turn(first, second),
            later.start_s - self.end_s,
        )
        return models.policy.should_restore(log_odds, interval_s, self._profile_now(), whole)

    def says(self, phrase: Phrase) -> bool:
        transcript = self._judge()[0].cues.transcript
        if transcript.match:
            return phrase == "brief_request"
        return self._context.models.language.says(phrase, transcript.text)

    def join(self, later: "Utterance") -> None:
        """The audio is joined, not the texts: a word may have been cut in two."""
        self._ipus += later._ipus
        self.end_s, self._taken_until_s, self._judged = later.end_s, later._taken_until_s, None
        self._recognition.feed(later.audio)

    def added_to(self, profile: Profile) -> Profile:
        """The profile, having learned from this turn."""
        profile = profile.with_turn(self._pauses_s())
        if reply := self._context.reply:
            profile = profile.with_switching_pause(reply.answered_at(self.start_s))
        return measure_voice(self._recent_frames()).added_to(profile)

    def _judge(self) -> tuple[Judgement, Verdict]:
        if self._judged is None:
            self._has_paused = True
            context, frames, profile = self._context, self._recent_frames(), self._profile_now()
            reply, transcript = context.reply, self._recognition.peek()
            act = reply.act if reply and reply.prompts(self.start_s) else None
            cues = gather_cues(frames, measure_voice(frames), self._ipus, transcript, profile, act)
            judgement = context.models.judge.judge(cues)
            self._has_speech |= self._is_sure and not judgement.noise
            self._judged = judgement, self._verdict(judgement, profile)
            context.on_pause(self.end_s, self._judged[1])
        return self._judged

    def _verdict(self, judgement: Judgement, profile: Profile) -> Verdict:
        models, transcript = self._context.models, judgement.cues.transcript
        log_odds = rules.log_odds_of_ending(judgement.log_odds, transcript, models.language)
        wait_s = models.policy.wait_s(log_odds, profile, self._context.patience)
        if rules.announces_pause(transcript, models.language):
            self._announced_pauses.add(self.end_s)
            wait_s = max(wait_s, rules.ANNOUNCED_PAUSE_S)
        if self._is_backchannel(judgement):
            return Verdict(transcript.text, wait_s=SHORTEST_WAIT_S, noise=True, backchannel=True)
        window_s = models.policy.window_s(log_odds, profile)
        return Verdict(
            transcript.text, probability(log_odds), wait_s, window_s, not self._has_speech
        )

    def _is_backchannel(self, judgement: Judgement) -> bool:
        reply, language = self._context.reply, self._context.models.language
        if not (reply and reply.is_statement_at(self.start_s)) or self._context.is_requested:
            return False
        return rules.is_backchannel(judgement.cues, self._recent_frames(), language)

    def _recent_frames(self) -> Frames:
        if len(new := self.audio[self._samples_framed :]):
            frames = self._frontend.process(new)
            self._frames = np.concatenate([self._frames, frames])[-_VOICE_FRAMES:]
            self._samples_framed += len(new)
        return self._frames

    def _pauses_s(self) -> list[float]:
        return [
            start_s - end_s
            for (_, end_s), (start_s, _) in pairwise(self._ipus)
            if start_s - end_s >= SHORTEST_WAIT_S and end_s not in self._announced_pauses
        ]

    @cached_property
    def _profile(self) -> Profile:
        return self._context.profiles.get(self.user) or Profile()

    def _profile_now(self) -> Profile:
        """A turn's earlier pauses already tell how long its next may be."""
        return self._profile.with_pauses(self._pauses_s())
