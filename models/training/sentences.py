"""What people say to assistants: public request texts, our own grammar, numbers and spelling."""

import random
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from edgeturn.languages import ENGLISH

GRAMMAR = tomllib.loads(Path(__file__).with_name("grammar.toml").read_text())
SLOTS = {**ENGLISH.classes, **GRAMMAR["slots"]}
DIGITS = ["zero", "oh", *SLOTS["digit"]]
NUMBER_GROUPS = [(3, 3, 4)] * 6 + [(3, 4), (5, 3, 3), (4, 3, 4), (5, 5), (2,) * 5, (4,) * 4, (4,)]

# The scenario tests say these, so nothing may learn from them.
RESERVED = re.compile(
    r"turn on the (kitchen light|fan)|turn off the lights( in the hallway)?|what time is it"
    r"|stop|yes"
)


@dataclass(frozen=True)
class Request:
    """One whole turn, in the groups that are always spoken apart, and the act that it answers."""

    groups: tuple[str, ...]
    act: str | None = None

    @property
    def text(self) -> str:
        return " ".join(self.groups)


def is_reserved(text: str) -> bool:
    return bool(RESERVED.fullmatch(text.lower().strip(" .?!")))


def public_texts(data: Path) -> list[str]:
    files = sorted((data / "text").glob("*.txt"))
    lines = (line.strip() for file in files for line in file.read_text().splitlines())
    return [line for line in lines if line and not is_reserved(line)]


def draw_request(texts: list[str], rng: random.Random) -> Request:
    kinds = {"public": 38, "home": 18, "car": 11, "yes_no_question": 7, "open_question": 11}
    kinds |= {"number": 8, "spelling": 7}
    kind = rng.choices(list(kinds), list(kinds.values()))[0]
    if kind == "public":
        return Request((rng.choice(texts),))
    if kind == "number":
        return Request(_number(rng), "number_request")
    if kind == "spelling":
        return Request(_spelling(texts, rng), "number_request")
    text = " ".join(_expand(rng.choice(GRAMMAR["requests"][kind]), rng).split())
    if is_reserved(text):
        return draw_request(texts, rng)
    return Request((text,), kind if kind.endswith("question") else None)


def _expand(template: str, rng: random.Random) -> str:
    template = re.sub(r"\[(.*?)]", lambda found: found[1] * (rng.random() < 0.5), template)
    return re.sub(r"{(\w+)}", lambda found: _expand(rng.choice(SLOTS[found[1]]), rng), template)


def _number(rng: random.Random) -> tuple[str, ...]:
    lead = rng.choice(["", "", "", "", "call ", "dial ", "my number is ", "it's "])
    first, *rest = (" ".join(rng.choices(DIGITS, k=size)) for size in rng.choice(NUMBER_GROUPS))
    return (lead + first, *rest)


def _spelling(texts: list[str], rng: random.Random) -> tuple[str, ...]:
    names: list[str] = []
    while len(names) < 2:
        names += re.findall(r"\b[A-Z][a-z]{3,8}\b", rng.choice(texts))
    names = names[: rng.choice([1, 2])]
    groups = [rng.choice(["", "my name is ", "it's "]) + " ".join(names)] * (rng.random() < 0.5)
    for name in names:
        size = rng.choice([2, 3, 3, 4, 9])
        groups += [" ".join(name[at : at + size].upper()) for at in range(0, len(name), size)]
    return tuple(groups)
