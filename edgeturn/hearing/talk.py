"""Tells a user's speech from softer talk around it, such as a television's.

A small network reads the last seconds of speech. It gives the log odds that there is other talk in
them, and for each block those that it holds only talk, if there is any. Level alone would not do,
since people trail off, turn away and raise their voices. Talk is only ever found beside a louder
voice: on its own, it is a user like any other.

Lengths are in blocks. All thresholds were chosen on scenes with held-out training speakers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeturn.audio import Frames
from edgeturn.audio.frontend import COLUMNS
from edgeturn.hearing.stretch import Block, Stretch
from edgeturn.inference import Session

# What the network reads: the front end's columns and two more, for the blocks near speech.
SPEECH, GAP, CUES = COLUMNS, COLUMNS + 1, COLUMNS + 2
LEAD_BLOCKS, HANG_BLOCKS = 4, 6  # before and after the speech
MOST_BLOCKS, STEP_BLOCKS = 350, 2

# Of a block: that is surely the user's, that is theirs if it adjoins such a one, and that is talk.
_USER_LOG_ODDS, _EDGE_LOG_ODDS, _TALK_LOG_ODDS = -1.5, -0.7, 1.0
_LEAST_USER, _LEAST_TALK = 2, 4

# What it takes to find talk where the user may well be alone. The weights add to the log odds.
_POSSIBLE_LOG_ODDS, _FOUND_LOG_ODDS = 0.0, 6.0
_LEAST_FOUND, _LEAST_GAP_DB = 10, 4.0
_VOICE_WEIGHT, _MOST_COMPARED = 0.55, 100
_MOST_OF_VOICE_BY_BLOCKS = (15, 60), (1.0, 3.5)  # one soft syllable may sound like anyone
_UNASKED_WEIGHT, _BOTH_SIDES_WEIGHT = 3.0, 1.5
_BY_TALK_BLOCKS = (10, 30), (-1.5, 0.0)  # a little of it may be a soft word
_BY_LOUD_BLOCKS = (12, 35), (-6.0, 0.0)  # a brief sound may be a cough amid a soft request
_LOUD_DB = 3.0  # over the talk


class Parts(NamedTuple):
    """A stretch, cut where the user seems to begin and end. Any part may be empty."""

    before: Stretch
    user: Stretch
    after: Stretch


def cues_of(features: ArrayLike, speech_log_odds: ArrayLike, gaps_s: ArrayLike) -> Frames:
    return np.column_stack([features, speech_log_odds, gaps_s]).astype(np.float32)


def weigh(blocks: Sequence[Block], network: Session) -> float:
    """Returns the log odds that there is talk among them, and sets the `talk_log_odds` of each."""
    if not (blocks := blocks[len(blocks) % STEP_BLOCKS :]):
        return -math.inf
    frames = [each.frame for each in blocks]
    features = np.array([each.features[-1] for each in frames if each.features is not None])
    cues = cues_of(features, [each.log_odds for each in frames], [each.gap_s for each in blocks])
    of_all, of_blocks = network.run(None, {"cues": cues})
    for block, log_odds in zip(blocks, of_blocks.tolist(), strict=True):
        block.talk_log_odds = log_odds
    return float(of_all)


def split(stretch: Stretch) -> Parts:
    """With no user in it, all of it is `after`."""
    blocks = stretch.blocks
    surely = [at for at, x in enumerate(blocks) if x.is_speech and x.talk_log_odds < _USER_LOG_ODDS]
    if len(surely) < _LEAST_USER:
        return Parts(stretch[:0], stretch[:0], stretch)
    start, end = surely[0], surely[-1] + 1
    while start and blocks[start - 1].talk_log_odds < _EDGE_LOG_ODDS:
        start -= 1
    while end < len(blocks) and blocks[end].talk_log_odds < _EDGE_LOG_ODDS:
        end += 1
    return Parts(stretch[:start], stretch[start:end], stretch[end:])


def is_talk(part: Stretch) -> bool:
    """Given that there is talk at all."""
    return _blocks_of_talk(part) >= _LEAST_TALK


def is_possible(log_odds: float) -> bool:
    """Whether the network's log odds leave `find` any chance."""
    return log_odds > _POSSIBLE_LOG_ODDS


def is_likely(log_odds: float) -> bool:
    return log_odds > _FOUND_LOG_ODDS


def find(parts: Parts, log_odds: float, is_unasked: bool) -> Stretch | None:
    """The larger part beside the user, if that is surely talk.

    `log_odds` are the network's. `is_unasked` if speech was going on up to the `listen`.
    """
    before, after = _blocks_of_talk(parts.before), _blocks_of_talk(parts.after)
    user, other = parts.user.speech, (parts.before if before > after else parts.after).speech
    if not (user and is_possible(log_odds)) or max(before, after) < _LEAST_FOUND:
        return None
    if other.level_db > user.level_db - _LEAST_GAP_DB:
        return None
    log_odds += float(np.interp(user.blocks_over(other.level_db + _LOUD_DB), *_BY_LOUD_BLOCKS))
    log_odds += float(np.interp(before + after, *_BY_TALK_BLOCKS))
    log_odds += _BOTH_SIDES_WEIGHT * (min(before, after) >= _LEAST_FOUND)
    log_odds += _UNASKED_WEIGHT * is_unasked
    most_of_voice = float(np.interp(len(other), *_MOST_OF_VOICE_BY_BLOCKS))
    if log_odds + most_of_voice <= _FOUND_LOG_ODDS:  # voiceprints are dear
        return None
    of_one_voice = other[-_MOST_COMPARED:].log_odds_of_one_voice(user[-_MOST_COMPARED:])
    log_odds += min(-_VOICE_WEIGHT * of_one_voice, most_of_voice)
    return other if log_odds > _FOUND_LOG_ODDS else None


def _blocks_of_talk(part: Stretch) -> int:
    return sum(each.talk_log_odds > _TALK_LOG_ODDS for each in part.speech.blocks)
