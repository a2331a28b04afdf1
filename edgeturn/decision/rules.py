"""Where the words leave no doubt, they overrule the networks."""

from edgeturn.audio import Frames
from edgeturn.decision.cues import Cues
from edgeturn.decision.judge import Judgement
from edgeturn.hearing.voice import is_hummed
from edgeturn.languages import Language
from edgeturn.recognizers.base import Completeness, Transcript

ANNOUNCED_PAUSE_S = 6.0  # the least wait after "hold on"

_FINAL_LOG_ODDS = 10.0
_UNFINISHED_LOG_ODDS = -3.0
# Under these log odds of an ending, a lone word is doubtful: if it was heard clearly, and if not.
_CLEAR_WORD_LOG_ODDS, _UNCLEAR_WORD_LOG_ODDS = 0.5, 1.5
_CLEAR_CONFIDENCE, _GARBLED_CONFIDENCE = 0.7, 0.4
_CORRECTS_WITHIN_S = 1.05
_LONGEST_BACKCHANNEL_S = 1.2


def log_odds_of_ending(judged: float, transcript: Transcript, language: Language) -> float:
    if transcript.completeness is Completeness.FINAL:
        return max(judged, _FINAL_LOG_ODDS)
    if _is_unfinished(transcript, language):
        return min(judged, _UNFINISHED_LOG_ODDS)
    return judged


def announces_pause(transcript: Transcript, language: Language) -> bool:
    return not transcript.match and language.says("hold_on", transcript.text)


def is_a_users_speech(judgement: Judgement, certainty: float) -> bool:
    """`certainty` is that it is no trace of the playback. Such a trace makes no clear words."""
    confidence = judgement.cues.transcript.confidence
    is_garbled = confidence is not None and confidence < _GARBLED_CONFIDENCE
    return not judgement.noise and (certainty == 1 if is_garbled else certainty > 0)


def may_be_a_correction(second: Judgement, interval_s: float) -> bool:
    """Without its words, only the interval can tell."""
    return not second.cues.transcript.text and interval_s < _CORRECTS_WITHIN_S


def is_backchannel(cues: Cues, frames: Frames, language: Language) -> bool:
    """Whether a user who talks over a statement only agrees, or hums."""
    text = cues.transcript.text
    if cues.transcript.match or cues.speech_s > _LONGEST_BACKCHANNEL_S:
        return False
    if language.says("backchannel", text) or (cues.recognised and not text):
        return True
    return is_hummed(frames) and not language.says("brief_request", text)


def are_one_turn(first: Judgement, second: Judgement, language: Language) -> bool:
    """False means only that the words alone don't tell."""
    return (
        _is_unfinished(first.cues.transcript, language)
        or _is_doubtful_word(first, language)
        or language.says("correction", second.cues.transcript.text)
        or _is_afterthought(first.cues.transcript, second.cues.transcript, language)
    )


def _is_afterthought(first: Transcript, second: Transcript, language: Language) -> bool:
    """Such as "in the bedroom". After a mere answer, those words may well be the next one."""
    is_known = first.completeness is not Completeness.UNKNOWN
    is_request = is_known or language.opens_as_request(first.text)
    return is_request and not second.match and language.says("afterthought", second.text)


def _is_doubtful_word(judgement: Judgement, language: Language) -> bool:
    """Such as a misheard "play": by itself it asks for nothing."""
    transcript = judgement.cues.transcript
    is_one_word = len(language.words(transcript.text)) == 1 and not transcript.match
    is_clear = (transcript.confidence or 0.0) >= _CLEAR_CONFIDENCE
    least = _CLEAR_WORD_LOG_ODDS if is_clear else _UNCLEAR_WORD_LOG_ODDS
    is_doubtful = is_one_word and judgement.log_odds < least
    return is_doubtful and not language.says("brief_request", transcript.text)


def _is_unfinished(transcript: Transcript, language: Language) -> bool:
    return transcript.completeness is Completeness.PARTIAL or announces_pause(transcript, language)
