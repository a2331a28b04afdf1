"""What the assistant is saying, or said last."""

from dataclasses import dataclass

from edgeturn.controls import Act

LONGEST_REPLY_S = 120.0  # without `spoken`

_LONGEST_CHARACTER_S = 0.15
_HEARD_FOR_S = 1.0
_PROMPTS_FOR_S = 15.0  # a later turn is not a reaction to the reply


@dataclass
class Reply:
    start_s: float
    text: str | None
    act: Act | None
    stale: bool  # the user had already gone on, so the assistant is about to drop it
    end_s: float | None = None
    answered: bool = False

    @property
    def _latest_end_s(self) -> float:
        longest_s = 3 + _LONGEST_CHARACTER_S * len(self.text) if self.text else LONGEST_REPLY_S
        return self.start_s + longest_s if self.end_s is None else self.end_s

    def prompts(self, t: float) -> bool:
        """Whether a turn that begins at `t` reacts to it."""
        since_s = t - (self.start_s if self.end_s is None else self.end_s)
        return since_s < _PROMPTS_FOR_S and not self.answered

    def is_statement_at(self, t: float) -> bool:
        """Whether the assistant is then telling something, and so awaits no answer."""
        return self.act == "statement" and self.start_s <= t < self._latest_end_s

    def sounding_at(self, t: float) -> str:
        """Its text, if that may have just been heard."""
        return (self.text or "") if t < self._latest_end_s + _HEARD_FOR_S else ""

    def answered_at(self, t: float) -> float | None:
        """Notes a turn that began at `t`. Only the first after a reply has a switching pause."""
        is_first, self.answered = not self.answered, True
        return t - self.end_s if is_first and self.end_s is not None else None
