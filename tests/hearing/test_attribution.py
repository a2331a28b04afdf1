"""Whose a sound is, by level and by words, with no network in the way."""

import pytest
from edgeturn.hearing.echo_level import EchoLevel
from edgeturn.hearing.echo_probe import EchoProbe

from edgeturn.hearing.attribution import TAIL_S, Attribution
from edgeturn.hearing.blocks import BLOCK_S
from edgeturn.hearing.gate import Source, VadFrame
from edgeturn.hearing.history import History
from edgeturn.hearing.reply import Reply
from edgeturn.hearing.segmenter import Ipu
from edgeturn.hearing.voice import Spread, Voice
from edgeturn.languages import ENGLISH
from edgeturn.recognizers.base import Transcript

USER = Voice(None, Spread(-28, 25), peak_db=-20)
REPLY = "Shall I lock the door?"


def sound(start_s, end_s, level_db):
    blocks = range(round(start_s / BLOCK_S), round(end_s / BLOCK_S))
    return [VadFrame((block + 1) * BLOCK_S, level_db, 5, [5, 5]) for block in blocks]


def probe(heard=None):
    history = History(6)
    history.append(bytes(160_000))
    return EchoProbe(history, ENGLISH, heard and (lambda _: Transcript(heard, 0.9)))


def during_a_reply(end_s=None):
    attribution = Attribution("ada", probe())
    attribution.expect_echo(Reply(1.0, REPLY, None, stale=False, end_s=end_s))
    return attribution


def sources(attribution, frames, in_progress=False):
    ipu = Ipu(in_progress)
    return [each.source for frame in frames for each in attribution.attribute(frame, ipu, USER)]


def test_with_no_reply_every_sound_is_the_users_at_once():
    assert sources(Attribution("ada", probe()), sound(1, 1.1, -50)) == [Source.USER] * 5


def test_the_first_sound_of_a_reply_is_held_back_and_then_given_whole():
    attribution = during_a_reply()
    assert sources(attribution, sound(1.1, 1.3, -40)) == []
    assert attribution.undecided
    assert sources(attribution, sound(1.3, 2.1, -40)) == [Source.ECHO] * 50
    assert not attribution.undecided


def test_only_a_clearly_louder_sound_is_the_users_and_only_it_is_taken():
    attribution = during_a_reply()
    sources(attribution, sound(1.1, 2, -40))
    assert set(sources(attribution, sound(2, 2.5, -37))) == {Source.ECHO}
    assert set(sources(attribution, sound(2.5, 3, -22))) == {Source.USER}
    assert attribution.clean_span(Ipu(True, 2.5, 3)) == pytest.approx((2.45, 3.15))


def test_speech_that_was_in_progress_is_left_alone():
    assert set(sources(during_a_reply(), sound(1.1, 2, -40), in_progress=True)) == {Source.USER}


def test_the_echo_ends_a_moment_after_the_reply():
    attribution = during_a_reply(end_s=2)
    assert set(sources(attribution, sound(1.1, 2 + TAIL_S, -40))) == {Source.ECHO}
    assert set(sources(attribution, sound(2.2 + TAIL_S, 3, -40))) == {Source.USER}


@pytest.mark.parametrize(("level_db", "doubtful"), [(-22, True), (-40, False)])
def test_an_echo_as_loud_as_the_user_is_reported_once(level_db, doubtful):
    attribution = during_a_reply()
    sources(attribution, sound(1.1, 2, level_db))
    assert [attribution.take_ignored_speech() for _ in range(2)] == [doubtful, False]


@pytest.mark.parametrize(
    ("heard", "level_db", "echo_db"),
    [("shall I lo", -22, -22), ("never mind", -22, None), ("never mind", -40, -40)],
)
def test_other_words_at_the_users_level_are_no_echo(heard, level_db, echo_db):
    reply = Reply(1.0, REPLY, None, stale=False)
    assert probe(heard).echo_db(sound(1.1, 1.9, level_db), reply, USER) == echo_db


def test_an_echo_that_swells_slowly_is_followed_but_a_jump_is_the_user():
    level = EchoLevel(-50)
    swelling = [frame for step in range(7) for frame in sound(step, step + 1, -50 + 4 * step)]
    assert {level.source_of(frame, None) for frame in swelling} == {Source.ECHO}
    assert EchoLevel(-50).source_of(swelling[-1], None) is Source.USER
