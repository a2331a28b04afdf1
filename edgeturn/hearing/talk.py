"""Finds softer talk before a user's speech, or after it, where none was known.

Level alone never decides, since people trail off, turn away and raise their voices. All weights are
log odds for other talk, chosen on scenes with held-out training speakers. Lengths are in blocks.
"""

from typing import NamedTuple

from edgeturn.hearing.background import LEAST_GAP_DB, Background
from edgeturn.hearing.stretch import Stretch

LEAST_USER = 15
LONGEST_TAIL = 75
NEAR_PEAK_DB = 6.0
HOPELESS_LOG_ODDS = -6.5  # no voiceprint would outweigh less

_LEAST_TALK, _WELL_KNOWN_TALK = 20, 50
_FIRST_WORDS, _FIRST_SYLLABLE, _LEAST_TAIL = 15, 5, 8
_FAR_OVER_DB, _SOFT_DB = 10.0, 7.0

_PRIOR_LOG_ODDS = -10.5
_LOG_ODDS_PER_DB, _MOST_GAP_DB = 0.35, 16.0
_LOG_ODDS_PER_S, _MOST_TALK_S = 1.5, 2.5
_UNASKED_LOG_ODDS = 5.0
_KNOWN_LOG_ODDS = 1.0
_LOG_ODDS_PER_S_OF_TAIL, _TAIL_VOICE_WEIGHT = 11.0, 0.7


class Rise(NamedTuple):
    """Speech that grows louder: a user comes in over talk, or raises their voice."""

    speech: Stretch
    first: int  # the first loud block
    talk: Stretch  # as much of what came before as is surely not the loud voice's first words
    tail: Stretch  # the end, where it is as soft again


def find_rise(speech: Stretch) -> Rise | None:
    if len(speech) < _LEAST_TALK + LEAST_USER:
        return None
    first = _first_loud(speech)
    if first < _LEAST_TALK or len(speech) - first < LEAST_USER:
        return None
    talk = speech[: max(first // 2, min(first - _FIRST_WORDS, _WELL_KNOWN_TALK), LEAST_USER)]
    rest, loud_db = speech[first:], talk.level_db + LEAST_GAP_DB
    return Rise(speech, first, talk, rest.soft_tail(loud_db)) if rest.level_db > loud_db else None


def talk_before(rise: Rise, is_unasked: bool, known: Background | None = None) -> Background | None:
    """`is_unasked` if it was going on before a `listen`."""
    speech, first, talk, tail = rise
    end = len(speech) - len(tail)
    found = Background(talk, speech[first:end])
    for _ in range(2):  # the second time with all of the talk
        start = max(found.start_of_user(speech[: first + _FIRST_SYLLABLE]), LEAST_USER)
        found = Background(speech[:start], speech[min(start, first) : end])
    if known:
        return found if known.log_odds(found.talk) > _KNOWN_LOG_ODDS else None
    log_odds = _log_odds_by_level(found) + _UNASKED_LOG_ODDS * is_unasked
    log_odds -= found.talk.log_odds_of_one_voice(found.user)
    if len(after := tail[found.end_of_user(tail) :] if tail else tail) >= _LEAST_TAIL:
        log_odds += _LOG_ODDS_PER_S_OF_TAIL * min(after.speech_s, 1.0)
        log_odds -= _TAIL_VOICE_WEIGHT * after.log_odds_of_one_voice(found.user)
    return found if log_odds > 0 and found.gap_db > LEAST_GAP_DB else None


def find_fall(turn: Stretch) -> Stretch:
    """The end of a turn, where it is clearly softer than the rest."""
    return turn.soft_tail(turn.level_db - _SOFT_DB)


def talk_after(turn: Stretch, fall: Stretch) -> Background | None:
    found = Background(fall[len(fall) // 4 :][-LONGEST_TAIL:], turn[: -len(fall)])
    log_odds = _log_odds_by_level(found)
    if found.gap_db < LEAST_GAP_DB or log_odds < HOPELESS_LOG_ODDS:
        return None
    return found if log_odds > found.talk.log_odds_of_one_voice(found.user) else None


def _first_loud(speech: Stretch) -> int:
    """The first block that is near the peak, or else far over how the speech began."""

    def first_over(loud_db: float) -> int:
        return next(at for at, level_db in enumerate(speech.levels_db) if level_db > loud_db)

    near_db = max(speech.levels_db) - NEAR_PEAK_DB
    if (first := first_over(near_db)) < _WELL_KNOWN_TALK:
        return first
    began_db = speech[: max(first // 2, _WELL_KNOWN_TALK - _FIRST_WORDS)].level_db
    return first_over(min(near_db, max(began_db + _FAR_OVER_DB, near_db - NEAR_PEAK_DB)))


def _log_odds_by_level(background: Background) -> float:
    """The softer and the longer it is, the less likely is it the user's own."""
    of_gap = _LOG_ODDS_PER_DB * (min(background.gap_db, _MOST_GAP_DB) - LEAST_GAP_DB)
    return _PRIOR_LOG_ODDS + of_gap + _LOG_ODDS_PER_S * min(background.talk.speech_s, _MOST_TALK_S)
