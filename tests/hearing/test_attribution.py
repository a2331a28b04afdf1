"""Whose a sound is, by time, level, voice and words, with no network in the way."""

from collections import deque

import numpy as np
import pytest

from edgeturn.audio.frontend import COLUMNS, F0, INTENSITY
from edgeturn.hearing.attribution import Attribution
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import VadFrame
from edgeturn.hearing.history import History
from edgeturn.hearing.onsets import onsets_within
from edgeturn.hearing.playback import Presence
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.reply_evidence import KnownVoices, ReplyEvidence
from edgeturn.hearing.reply_words import NO_WORDS, ReplyWords
from edgeturn.hearing.segmenter import Ipu, Segmenter
from edgeturn.hearing.voice import Spread, Voice
from edgeturn.hearing.voiceprint import Voiceprints
from edgeturn.languages import ENGLISH
from edgeturn.recognizers.base import Transcript

USER, ASSISTANT = 200, 100  # a voice is its pitch here
USER_DB = -20


class PitchPrints:
    def run(self, outputs, inputs):
        shares = np.array([np.mean(inputs["frames"][:, F0] == each) for each in (USER, ASSISTANT)])
        return [shares / (np.linalg.norm(shares) + 1e-9)]


def frames(*sounds, until_s=9):
    """Each sound is a start, an end, a level and a voice. The loudest is heard."""

    def at(t):
        heard = [(level_db, voice) for start, end, level_db, voice in sounds if start <= t < end]
        return max(heard, default=(-70, 0))

    for block in range(1, round(until_s / BLOCK_S)):
        frame = VadFrame(block * BLOCK_S, 0, 0, [], features=np.zeros((2, COLUMNS), np.float32))
        frame.level_db, voice = at(frame.end_s - 0.01)
        frame.features[:, INTENSITY], frame.features[:, F0] = frame.level_db, voice
        frame.log_odds, frame.hindsight = (
            5 if voice else -8,
            [5 if at(frame.hindsight_s + 0.01)[1] else -8] * 2,
        )
        yield frame


def attribution(echo_cancelled=False):
    made = Attribution("ada", History(6), Voiceprints(PitchPrints), NO_WORDS, echo_cancelled)
    made.note_voice(Voice(None, Spread(-28, 25), USER_DB))
    return made


def user_speech(stage, *sounds, speaking_s=1.0, spoken_s=None):
    reply, segmenter, spans = Reply(speaking_s, None, None, stale=False), Segmenter(), {}
    for frame in frames(*sounds):
        if frame.end_s == pytest.approx(speaking_s):
            stage.expect_echo(reply)
        reply.end_s = spoken_s if spoken_s and frame.end_s >= spoken_s else None
        for each in stage.attribute(frame, segmenter.ipu):
            if (ipu := segmenter.update(each)).in_progress:
                spans[ipu.start_s] = ipu.end_s
    return [edge for span in spans.items() for edge in span]


def about(*edges):
    return pytest.approx(edges, abs=0.13)


def test_with_no_reply_every_sound_is_the_users():
    assert user_speech(attribution(), (1, 2, -50, ASSISTANT), speaking_s=99) == about(1, 2)


@pytest.mark.parametrize("level_db", [USER_DB + 5, USER_DB, -50])
@pytest.mark.parametrize(("delay_s", "spoken_s"), [(0, 4), (3, 7), (0.8, 4), (0, 3.2), (0, None)])
def test_the_reply_is_never_the_users(level_db, delay_s, spoken_s):
    stage, echo = attribution(), (1 + delay_s, 4 + delay_s, level_db, ASSISTANT)
    assert user_speech(stage, echo, spoken_s=spoken_s) == []
    assert not stage.ignored_speech_since(0)


@pytest.mark.parametrize("level_db", [USER_DB + 5, USER_DB, -50])
def test_an_answer_in_the_tail_is_given_whole(level_db):
    sounds = (1, 4, level_db, ASSISTANT), (4.1, 5.5, USER_DB, USER)
    assert user_speech(attribution(), *sounds, spoken_s=4) == about(4.1, 5.5)


def test_only_a_clearly_louder_user_is_heard_over_it():
    echo, user = (1, 8, -35, ASSISTANT), (3, 4, USER_DB, USER)
    assert user_speech(attribution(), echo, user) == about(3, 4)


def test_a_user_who_is_no_louder_is_lost_and_that_is_said():
    stage = attribution()
    assert user_speech(stage, (1, 8, USER_DB, ASSISTANT), (3, 5, USER_DB + 1, USER)) == []
    assert stage.ignored_speech_since(3)


def test_a_reply_that_swells_is_still_the_reply():
    assert user_speech(attribution(), (1, 3, -32, ASSISTANT), (3, 5, -24, ASSISTANT)) == []


def test_a_sound_just_over_the_echo_is_the_echo():
    assert user_speech(attribution(), (1, 2, -40, ASSISTANT), (2, 2.5, -37, ASSISTANT)) == []


def test_a_sudden_jump_over_a_swelling_reply_is_the_user():
    sounds = (1, 2, -40, ASSISTANT), (2, 2.5, -37, ASSISTANT), (2.5, 3, -22, USER)
    assert user_speech(attribution(), *sounds) == about(2.5, 3)


def test_a_user_over_a_swelling_reply_ends_when_they_stop():
    sounds = (1, 2, -40, ASSISTANT), (2, 8, -37, ASSISTANT), (2.5, 3, -22, USER)
    assert user_speech(attribution(), *sounds) == about(2.5, 3)


def test_a_swelling_reply_soon_stops_passing_for_a_user_who_is_not_much_louder():
    sounds = (1, 3.2, -40, ASSISTANT), (3.2, 8, -37, ASSISTANT), (3, 4, -27, USER)
    start_s, end_s = user_speech(attribution(), *sounds)
    assert start_s == pytest.approx(3, abs=0.13)
    assert 3.9 < end_s < 4.6


def test_the_first_sound_is_undecided_only_until_it_is_known():
    stage, segmenter, undecided = attribution(), Segmenter(), {}
    stage.expect_echo(Reply(1.0, None, None, stale=False))
    for frame in frames((1.1, 8, -40, ASSISTANT), until_s=2.2):
        stage.attribute(frame, segmenter.ipu)
        undecided[round(frame.end_s, 2)] = stage.undecided
    assert undecided[1.3]
    assert not undecided[2.1]


def test_little_of_the_echo_is_taken_with_a_user_who_spoke_over_it():
    stage = attribution()
    start_s, end_s = user_speech(stage, (1, 8, -35, ASSISTANT), (3, 4, USER_DB, USER))
    span = stage.clean_span(Ipu(True, start_s, end_s))
    assert span == pytest.approx((start_s, end_s + 0.2))


def test_speech_that_was_in_progress_is_left_alone():
    assert user_speech(attribution(), (0.5, 2, -40, USER)) == about(0.5, 2)


def test_a_cancelling_device_passes_the_user_but_not_a_faint_remainder():
    sounds = (1, 8, -50, ASSISTANT), (3, 4, USER_DB, USER)
    assert user_speech(attribution(echo_cancelled=True), *sounds) == about(3, 4)


def test_with_a_reference_the_canceller_has_the_say():
    stage = attribution()
    for block in range(300):
        now, earlier = (5 if 3 < block * BLOCK_S - ago_s < 4 else -5 for ago_s in (0, 0.09))
        stage.note_playback(block * BLOCK_S, Presence(now, earlier))
    assert user_speech(stage, (1, 5, USER_DB, ASSISTANT)) == about(3, 4)


@pytest.mark.parametrize(("sure_s", "certainty"), [(0, 0), (0.04, 0.25), (0.5, 1)])
def test_speech_over_playback_is_certain_once_the_canceller_has_been_sure_for_a_while(
    sure_s, certainty
):
    stage = attribution()
    for block in range(300):
        presence = 6 if 3.21 < block * BLOCK_S < 3.21 + sure_s else 1
        stage.note_playback(block * BLOCK_S, Presence(presence, presence))
    user_speech(stage, (3, 4, USER_DB, USER))
    assert stage.certainty_of(Ipu(True, 3, 4)) == certainty


def test_a_forgotten_voice_counts_for_nothing_even_during_a_reply():
    speech = list(frames((0, 1, USER_DB, USER), until_s=1))
    voices = KnownVoices(Voiceprints(PitchPrints), deque(speech))
    evidence = ReplyEvidence(Reply(2.0, None, None, stale=False), History(6), voices, NO_WORDS)
    assert evidence.of_voice(speech) > 0
    voices.forget_user()
    assert evidence.of_voice(speech) == 0


def test_an_onset_is_where_the_level_rises_out_of_a_dip():
    (onset,) = onsets_within(list(frames((0, 1, -20, USER), (1.1, 2, -25, USER), until_s=1.9)))
    assert (onset.at_s, onset.rise_db) == pytest.approx((1.1, 45), abs=0.02)


def words(heard):
    return ReplyWords(ENGLISH, lambda _: Transcript(heard, 0.9))


@pytest.mark.parametrize(
    ("heard", "is_user"),
    [
        ("Fifteen minutes", False),
        ("15 minute", False),
        ("thirty sections", False),
        ("Never mind", True),
    ],
)
def test_the_replys_words_are_known_in_any_spelling(heard, is_user):
    compared = words(heard)
    expected = compared.spelled("15 minutes and 30 seconds left.")
    assert (compared.of_sound(np.ones(9, np.int16), expected) > 0) == is_user


@pytest.mark.parametrize(
    ("heard", "sign"), [("lock the door now", 1), ("I lock the door", -1), ("", 0)]
)
def test_the_words_so_far_tell_whether_the_reply_is_over(heard, sign):
    compared = words(heard)
    ending = compared.spelled("Shall I lock the door now?")
    assert np.sign(compared.of_what_came_before(np.ones(9, np.int16), ending)) == sign


@pytest.mark.parametrize("seed", range(40))
def test_any_sounds_during_any_reply_give_speech_in_order(seed):
    rng = np.random.default_rng(seed)
    starts, lengths = rng.uniform(0, 8, 9), rng.exponential(0.7, 9)
    levels, voices = rng.uniform(-55, -10, 9), rng.choice([USER, ASSISTANT], 9)
    sounds = list(zip(starts, starts + lengths, levels, voices, strict=True))
    stage, spoken_s = attribution(echo_cancelled=seed % 2), rng.choice([None, rng.uniform(1, 8)])
    edges = np.reshape(user_speech(stage, *sounds, spoken_s=spoken_s), (-1, 2))
    assert (edges[:, 0] < edges[:, 1]).all()
    assert (np.diff(edges[:, 1]) >= 0).all()
