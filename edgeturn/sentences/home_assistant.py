"""Home Assistant's built-in sentences, and the lists that it would fill from the home."""

from dataclasses import dataclass
from typing import NamedTuple

from home_assistant_intents import get_intents, get_languages

from edgeturn.config import DomainWords
from edgeturn.languages import language_code
from edgeturn.sentences.documents import (
    Block,
    Definitions,
    Document,
    Entry,
    Rank,
    SlotList,
    Source,
    document,
)
from edgeturn.sentences.nodes import Value

NAME = "home-assistant"

# What a name under [words] is taken not to be, since their sentences would claim its own:
# "stop the TV" must not send a lawn mower home.
_NO_PERSON = frozenset({"scene", "script", "lawn_mower", "vacuum"})
_NO_DEVICE = _NO_PERSON | {"person"}
UNLIKELY_DOMAINS = "unlikely domains"  # a key of such a name's context
TRIGGER = "Trigger"  # the intent of an automation's sentence


class EntityName(NamedTuple):
    name: str
    domain: str
    device_class: str = ""


@dataclass(frozen=True)
class Names:
    """What a home calls its things. All are plain text; only the `triggers` are templates."""

    entities: tuple[EntityName, ...] = ()
    areas: tuple[str, ...] = ()
    floors: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()

    def as_document(self, language: str) -> Document:
        def entry(name: str, **context: str) -> Entry:
            known = {key: value for key, value in context.items() if value}
            return Entry(Source(name, NAME), Value(name, known), is_template=False)

        lists = {
            "name": [entry(name, domain=of, device_class=kind) for name, of, kind in self.entities],
            "area": [entry(name) for name in self.areas],
            "floor": [entry(name) for name in self.floors],
        }
        triggers = Block(TRIGGER, [Source(text, NAME) for text in self.triggers], by_words=True)
        filled = {name: SlotList(tuple(entries)) for name, entries in lists.items() if entries}
        return Document(language, Rank.CUSTOM, [triggers], Definitions(lists=filled))


def built_in(language: str) -> Document | None:
    """For the language's region if there is such a set, else for any."""
    wanted = language.lower().replace("_", "-")
    codes = [code for code in get_languages() if language_code(code) == language_code(wanted)]
    if not codes:
        return None
    code = min(codes, key=lambda code: (code.lower() != wanted, len(code), code))
    found = document(get_intents(code), NAME, code, Rank.BUILT_IN)
    # Many custom sentences were written when the set still had these three rules.
    article = "[<the>] " if "the" in found.definitions.rules else ""
    for name in ("name", "area", "floor"):
        found.definitions.rules.setdefault(name, Source(f"{article}{{{name}}}", NAME))
    return found


def home_lists(words: DomainWords) -> Definitions:
    def entries(names: tuple[str, ...], unlikely: frozenset[str] | None = None) -> list[Entry]:
        context = {UNLIKELY_DOMAINS: unlikely} if unlikely else {}
        return [
            Entry(Source(name, "[words]"), Value(name, context, bool(unlikely)), is_template=False)
            for name in names
        ]

    lists = {
        "name": entries(words.device, _NO_DEVICE) + entries(words.name, _NO_PERSON),
        "area": entries(words.room),
        "floor": entries(words.place),
    }
    return Definitions(lists={name: SlotList(tuple(found)) for name, found in lists.items()})
