"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    remedy: str = ""

    def __str__(self) -> str:
        remedy = f"\n{'':17} -> {self.remedy}" if self.remedy else ""
        return f"{self.verdict:5} {self.subject:11} {self.text}{remedy}"
