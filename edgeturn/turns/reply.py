"""What the assistant is saying, or said last."""

import re
from dataclasses import dataclass

from edgeturn.controls import Act

_ACT_LASTS_S = 15.0  # a later turn is not a reaction to the reply

# For assistants that report their text but no act: the first that matches the last sentence.
_ACT_PATTERNS: dict[Act, str] = {
    "repeat_request": r"\b(say (that|it) again|repeat that|pardon|didn't (catch|get|hear))\b",
    "number_request": r"\b(spell|(phone|card|account|order) number|(zip|post) ?code)\b",
    "open_question": r"^\W*(\w+, )?(what|where|when|which|who|why|how)\b|\bor\b.*\?",
    "yes_no_question": r"\?",
    "acknowledgement": r"^\W*(ok|okay|mhm|uh.huh|right|sure|got it)\W*$",
}


@dataclass
class Reply:
    start_s: float
    text: str | None
    act: Act | None
    stale: bool  # the user had already gone on, so the assistant is about to drop it
    end_s: float | None = None
    answered: bool = False

    def act_at(self, t: float) -> Act | None:
        since_s = t - (self.start_s if self.end_s is None else self.end_s)
        return self.act if since_s < _ACT_LASTS_S and not self.answered else None

    def answered_at(self, t: float) -> float | None:
        """Notes a turn that began at `t`. Only the first after a reply has a switching pause."""
        is_first, self.answered = not self.answered, True
        return t - self.end_s if is_first and self.end_s is not None else None


def guess_act(text: str | None) -> Act | None:
    if not text or not text.strip():
        return None
    sentence = re.split(r"(?<=[.?!])\s+", text.strip().lower()[-300:])[-1]
    matches = (act for act, pattern in _ACT_PATTERNS.items() if re.search(pattern, sentence))
    return next(matches, "statement")
