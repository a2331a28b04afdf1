"""Where the words leave no doubt, they overrule the networks."""

from edgeturn.languages import Language
from edgeturn.recognizers.base import Completeness, Transcript

ANNOUNCED_PAUSE_S = 6.0  # the least wait after "hold on"

_FINAL_LOG_ODDS = 10.0
_UNFINISHED_LOG_ODDS = -3.0


def log_odds_of_ending(judged: float, transcript: Transcript, language: Language) -> float:
    if transcript.completeness is Completeness.FINAL:
        return max(judged, _FINAL_LOG_ODDS)
    if _is_unfinished(transcript, language):
        return min(judged, _UNFINISHED_LOG_ODDS)
    return judged


def announces_pause(transcript: Transcript, language: Language) -> bool:
    return not transcript.match and language.says("hold_on", transcript.text)


def are_one_turn(first: Transcript, second: Transcript, language: Language) -> bool:
    """False means only that the words alone don't tell."""
    return _is_unfinished(first, language) or language.says("correction", second.text)


def _is_unfinished(transcript: Transcript, language: Language) -> bool:
    return transcript.completeness is Completeness.PARTIAL or announces_pause(transcript, language)
