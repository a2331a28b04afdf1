"""What the user has said in one turn: its audio, its words, and what the models make of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edgeturn.audio import RATE, Frames, Samples
from edgeturn.audio.frontend import COLUMNS, Frontend
from edgeturn.decision import rules
from edgeturn.decision.cues import gather_cues
from edgeturn.decision.judge import Judgement
from edgeturn.decision.policy import SHORTEST_WAIT_S, Verdict, probability
from edgeturn.hearing.history import History
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.segmenter import PAUSE_S, Ipu, Span
from edgeturn.hearing.voice import Voice, measure_voice
from edgeturn.hearing.voiceprint import Voiceprint
from edgeturn.languages import Phrase
from edgeturn.recognizers.base import Transcript
from edgeturn.turns.models import Models
from edgeturn.turns.recognition import Recognition
from edgeturn.turns.speakers import Speaker, Speakers
from edgeturn.users.profile import DEFAULT_USER, Profile

LEAD_S = 0.2  # kept before each IPU; the rest of a long pause is dropped
_FADE_S, _FADED = 0.06, 0.03  # how soon another voice is turned down, and to what share
_MORE_TO_TELL = 1.25  # times as much audio, before the voice is identified again
# The better two fragments fit together, the surer must the voice be that they are two people's.
_WORDS_AGAINST_VOICE = (-4.0, 0.0, 2.0), (-2.7, 0.0, 1.5)
_SURELY_ANOTHER_LOG_ODDS = 3.0
_VOICE_FRAMES = 800  # what pitch and loudness norms are measured on

PauseObserver = Callable[[float, Verdict], None]


@dataclass(frozen=True)
class TurnContext:
    """The circumstances in which a turn began."""

    models: Models
    history: History
    speakers: Speakers
    enrolling: str | None  # whose voice is being learned
    patience: float
    reply: Reply | None  # what the user is reacting to
    is_requested: bool  # by a `listen`
    on_pause: PauseObserver


class Utterance:
    def __init__(self, context: TurnContext, recognition: Recognition, start_s: float) -> None:
        self.user = self._named = DEFAULT_USER
        self._speaker: Speaker | None = None
        self._samples_identified = 0
        self.start_s = self.end_s = start_s
        self.ignored_speech = False
        self.other_voice_log_odds = -math.inf
        self._context, self._recognition = context, recognition
        self._ipus: list[Span] = []
        self._announced_pauses: set[float] = set()  # by their starts; they tell nothing of tempo
        self._taken_until_s = 0.0
        self._taken: list[tuple[int, int]] = []  # the samples that its audio is made of
        self._frontend = Frontend()
        self._frames: Frames = np.empty((0, COLUMNS), np.float32)
        self._samples_framed = 0
        self._has_paused = self._has_speech = False
        self._certainty = 0.0
        self._judged: tuple[Judgement, Verdict] | None = None

    @property
    def audio(self) -> Samples:
        return self._recognition.audio

    @property
    def voice(self) -> Voice:
        return self._judge()[0].cues.voice

    @property
    def speaker(self) -> Speaker:
        """As far as its speech has told by now."""
        frames = self._recent_frames()
        if not self._speaker or self._samples_framed > _MORE_TO_TELL * self._samples_identified:
            found = self._context.speakers.identify(self._named, frames, measure_voice(frames))
            self._speaker, self.user = found, found.user
            self._samples_identified = self._samples_framed
        return self._speaker

    def grow(self, ipu: Ipu, start_s: float) -> None:
        if not self._has_paused:  # a later command is for the next turn
            self.user = self._named = self._context.enrolling or ipu.user
        if self._ipus and start_s <= self.end_s:
            start_s = self._ipus.pop()[0]
        self._certainty = max(self._certainty, ipu.certainty)
        self._ipus.append((start_s, ipu.end_s))
        self.end_s, self._judged = ipu.end_s, None
        history, (earliest_s, latest_s) = self._context.history, ipu.clean_span
        from_s = max(self._taken_until_s, start_s - LEAD_S, earliest_s)
        until_s = min(ipu.end_s + PAUSE_S, history.end_s, latest_s)
        if until_s > from_s:
            self._recognition.feed(samples := history.between(from_s, until_s))
            self._taken.append((round(until_s * RATE) - len(samples), round(until_s * RATE)))
            self._taken_until_s = until_s

    def keep(self, start_s: float, end_s: float) -> None:
        """The judge needs the moments around the speech, so those stay, but turned down."""
        kept = [(max(start, start_s), min(end, end_s)) for start, end in self._ipus]
        self._ipus = [(start, end) for start, end in kept if start < end] or [(start_s, end_s)]
        was_cut = self._ipus[0][0] > self.start_s, self._ipus[-1][1] < self.end_s
        self.start_s, self.end_s = self._ipus[0][0], self._ipus[-1][1]
        first, last = round((self.start_s - LEAD_S) * RATE), round((self.end_s + PAUSE_S) * RATE)
        places = np.concatenate([np.arange(0), *(np.arange(*each) for each in self._taken)])
        is_kept = (first <= places) & (places < last)
        edges_s = self.start_s - _FADE_S, self.start_s, self.end_s, self.end_s + _FADE_S
        before, after = (_FADED if each else 1 for each in was_cut)
        gain = np.interp(places[is_kept] / RATE, edges_s, (before, 1, 1, after))
        self._recognition.start_over((self.audio[is_kept] * gain).round().astype(np.int16))
        taken = [(max(start, first), min(end, last)) for start, end in self._taken]
        self._taken = [(start, end) for start, end in taken if start < end]
        self._taken_until_s = min(self._taken_until_s, last / RATE)
        self._frontend.reset()
        self._frames, self._samples_framed, self._judged = self._frames[:0], 0, None
        self._speaker = None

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
            return later.other_voice_log_odds < _SURELY_ANOTHER_LOG_ODDS
        log_odds = models.judge.log_odds_of_one_turn(first, second)
        if later.other_voice_log_odds > float(np.interp(log_odds, *_WORDS_AGAINST_VOICE)):
            return False
        interval_s = later.start_s - self.end_s
        if second and rules.may_be_a_correction(second, interval_s):
            return True
        return models.policy.should_restore(log_odds, interval_s, self._profile_now(), whole)

    def says(self, phrase: Phrase) -> bool:
        transcript = self._judge()[0].cues.transcript
        if transcript.match:
            return phrase == "brief_request"
        return self._context.models.language.says(phrase, transcript.text)

    def join(self, later: "Utterance") -> None:
        """The audio is joined, not the texts: a word may have been cut in two."""
        self._ipus += later._ipus
        self._taken += later._taken
        self.end_s, self._taken_until_s, self._judged = later.end_s, later._taken_until_s, None
        self._recognition.feed(later.audio)

    def voiceprint(self) -> Voiceprint | None:
        return self._context.speakers.voiceprint(self._recent_frames())

    def teach(self) -> Profile:
        """Its speaker's profile, having learned from this turn."""
        voice, reply = measure_voice(self._recent_frames()), self._context.reply
        pauses_s, switching_s = self._pauses_s(), reply.answered_at(self.start_s) if reply else None

        def lesson(profile: Profile) -> Profile:
            return voice.added_to(profile.with_turn(pauses_s).with_switching_pause(switching_s))

        return self._context.speakers.learn(self.speaker, voice, lesson)

    def _judge(self) -> tuple[Judgement, Verdict]:
        if self._judged is None:
            self._has_paused = True
            context, frames, profile = self._context, self._recent_frames(), self._profile_now()
            reply, transcript = context.reply, self._recognition.peek()
            act = reply.act if reply and reply.prompts(self.start_s) else None
            cues = gather_cues(frames, measure_voice(frames), self._ipus, transcript, profile, act)
            judgement = context.models.judge.judge(cues)
            self._has_speech |= rules.is_a_users_speech(judgement, self._certainty)
            self._judged = judgement, self._verdict(judgement, profile)
            context.on_pause(self.end_s, self._judged[1])
        return self._judged

    def _verdict(self, judgement: Judgement, profile: Profile) -> Verdict:
        models, transcript = self._context.models, judgement.cues.transcript
        log_odds = rules.log_odds_of_ending(judgement.log_odds, transcript, models.language)
        wait_s = models.policy.wait_s(
            log_odds, profile, self._context.patience, self.speaker.profile
        )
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

    def _profile_now(self) -> Profile:
        """A turn's earlier pauses already tell how long its next may be."""
        return self.speaker.profile.with_pauses(self._pauses_s())
