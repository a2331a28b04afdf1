"""What people say to assistants: public request texts, our own grammar, numbers and spelling."""

import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from edgeturn.languages import ENGLISH

GRAMMAR = tomllib.loads(Path(__file__).with_name("grammar.toml").read_text())
SLOTS = {**ENGLISH.classes, **GRAMMAR["slots"]}
DIGITS = ["zero", "oh", *SLOTS["digit"]]
NUMBER_GROUPS = [(3, 3, 4)] * 6 + [(3, 4), (5, 3, 3), (4, 3, 4), (5, 5), (2,) * 5, (4,) * 4, (4,)]

_SHARES = {
    "public": 22,
    "shortened": 9,
    "home": 12,
    "car": 7,
    "short": 17,
    "yes_no_question": 5,
    "open_question": 9,
    "one_word": 3,
    "corrected": 3,
    "number": 7,
    "spelling": 6,
}
_LEAST_FINAL_SHARE = 0.04  # a word that ends fewer of its sentences is taken to need more


@dataclass(frozen=True)
class Request:
    """One whole turn, in the groups that are always spoken apart, and the act that it answers."""

    groups: tuple[str, ...]
    act: str | None = None

    @property
    def text(self) -> str:
        return " ".join(self.groups)


class Requests:
    """Draws requests at the lengths that people speak them.

    The public texts were mostly typed, and are far longer. Learned as they stand, "set an alarm"
    would only ever be the start of something.
    """

    def __init__(self, folder: Path, most_words: int = 28) -> None:
        lines = (
            line for file in sorted(folder.glob("*.txt")) for line in file.open(encoding="utf-8")
        )
        self.texts = [line.strip() for line in lines if 0 < len(line.split()) <= most_words]
        sentences = [text.rstrip(".?!").split() for text in self.texts]
        self._final_words = _final_words(sentences)
        shortened = {part for words in sentences for part in _shortened(words, self._final_words)}
        self._pools = {"public": _Pool(self.texts), "shortened": _Pool(sorted(shortened))}
        self._one_word = sorted(self._final_words)
        self._names = re.findall(r"\b[A-Z][a-z]{3,8}\b", " ".join(self.texts))

    def draw(self, rng: random.Random) -> Request:
        kind = rng.choices(list(_SHARES), list(_SHARES.values()))[0]
        if kind == "number":
            return Request(_number(rng), "number_request")
        if kind == "spelling":
            return Request(self._spelling(rng), "number_request")
        if kind == "one_word":
            return Request((rng.choice(self._one_word),), "open_question")
        if kind in self._pools:
            return Request((self._pools[kind].draw(rng),))
        text = " ".join(_expand(rng.choice(GRAMMAR["requests"][kind]), rng).split())
        return Request((text,), kind if kind.endswith("question") else None)

    def _spelling(self, rng: random.Random) -> tuple[str, ...]:
        names = rng.choices(self._names, k=rng.choice([1, 2]))
        lead = rng.choice(["", "my name is ", "it's "]) + " ".join(names)
        groups = [lead] * (rng.random() < 0.5)
        for name in names:
            size = rng.choice([2, 3, 3, 4, 9])
            groups += [" ".join(name[at : at + size].upper()) for at in range(0, len(name), size)]
        return tuple(groups)


class _Pool:
    """Texts, of which the short ones are drawn most."""

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self._chances = [*accumulate(max(len(text.split()), 3) ** -1.3 for text in texts)]

    def draw(self, rng: random.Random) -> str:
        return rng.choices(self.texts, cum_weights=self._chances)[0]


def _final_words(sentences: list[list[str]]) -> set[str]:
    """Those that can well end a request."""
    anywhere = Counter(word.lower() for words in sentences for word in words)
    last = Counter(words[-1].lower() for words in sentences if words)
    likely = {word for word, count in last.items() if count >= _LEAST_FINAL_SHARE * anywhere[word]}
    return {word for word in likely if word.isalpha() and len(word) > 2} - {*SLOTS["dangling"]}


def _shortened(words: list[str], final_words: set[str]) -> Iterator[str]:
    """The request without what only adds a time, a place or the like."""
    needs_a_complement = bool({word.lower() for word in words} & {*SLOTS["three_place_verb"]})
    for at in range(2, 0 if needs_a_complement else len(words)):
        if words[at].lower() in SLOTS["adjunct_opener"] and words[at - 1].lower() in final_words:
            yield " ".join(words[:at])


def _expand(template: str, rng: random.Random) -> str:
    if template.startswith("@"):  # any request of that kind, and then the rest
        kind, _, rest = template[1:].partition(" ")
        template = rng.choice(GRAMMAR["requests"][kind]) + rest
    template = re.sub(r"\[(.*?)]", lambda found: found[1] * (rng.random() < 0.5), template)
    return re.sub(r"{(\w+)}", lambda found: _expand(rng.choice(SLOTS[found[1]]), rng), template)


def _number(rng: random.Random) -> tuple[str, ...]:
    lead = rng.choice(["", "", "", "", "call ", "dial ", "my number is ", "it's "])
    first, *rest = (" ".join(rng.choices(DIGITS, k=size)) for size in rng.choice(NUMBER_GROUPS))
    return (lead + first, *rest)
