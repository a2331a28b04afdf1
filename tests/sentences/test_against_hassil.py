"""The automaton agrees with hassil, on made-up templates and on Home Assistant's own."""

import json
import random
import tempfile
from itertools import islice
from pathlib import Path

import pytest
from hassil import Intents, TextSlotList, recognize_all, recognize_best
from hassil.sample import sample_sentence
from home_assistant_intents import get_intents, get_languages
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.config import Config, DomainWords
from edgeturn.recognizers.base import Completeness, Transcript
from edgeturn.sentences import KnownSentences
from edgeturn.sentences.sampling import sample

# No word is two others joined, since we ignore spaces where hassil does not.
WORDS = ["lamp", "off", "kitchen", "dim", "the"]
LISTS = {
    "colour": {"values": ["red", "sky blue", {"in": "(grass|pea) green", "out": 3}]},
    "level": {"range": {"from": 10, "to": 30, "step": 10}},
}

templates = st.recursive(
    st.sampled_from([*WORDS, "{colour}", "{colour:shade}", "{level}", "<place>"]),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map(" ".join),
        st.lists(inner, min_size=2, max_size=3).map(lambda items: f"({'|'.join(items)})"),
        st.lists(inner, min_size=2, max_size=2).map(lambda items: f"({';'.join(items)})"),
        inner.map(lambda item: f"[{item}]"),
    ),
    max_leaves=5,
).map("set {} now".format)


def both(template):
    content = {
        "language": "en",
        "intents": {"Set": {"data": [{"sentences": [template], "slots": {"fixed": True}}]}},
        "lists": LISTS,
        "expansion_rules": {"place": "[the] (kitchen|{colour:room})"},
        "skip_words": ["please"],
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "sentences.yaml")).write_text(json.dumps(content))
        return KnownSentences.load(Config(sentences=(path,)), "en"), Intents.from_dict(content)


def slots_of(result):
    return {name: entity.value for name, entity in result.entities.items()}


def expansions(intents):
    (sentence,) = intents.intents["Set"].data[0].sentences
    texts = sample_sentence(sentence, intents.slot_lists, intents.expansion_rules, language="en")
    return [" ".join(text.split()) for text in islice(texts, 300)]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(templates, st.randoms(use_true_random=False))
def test_a_text_matches_with_the_same_slots_or_not_at_all(template, rng):
    known, intents = both(template)
    for _ in range(6):
        words = rng.choice(expansions(intents)).split()
        at = rng.randrange(len(words))
        words[at : at + rng.randrange(2)] = rng.choice([[], ["please"], [rng.choice(WORDS)]])
        for text in " ".join(words), rng.choice(expansions(intents)):
            match = known.annotated(Transcript(text)).match
            theirs = [slots_of(result) for result in recognize_all(text, intents)]
            assert match.slots in theirs if theirs else match is None, text


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(templates)
def test_the_first_words_of_a_sentence_are_partial_or_extensible(template):
    known, intents = both(template)
    for words in map(str.split, expansions(intents)[:10]):
        for length in range(2, len(words)):
            start = known.annotated(Transcript(" ".join(words[:length])))
            assert start.completeness is Completeness.PARTIAL
        assert known.annotated(Transcript(" ".join(words))).completeness is Completeness.FINAL


@pytest.mark.parametrize("language", ["en", "fr"])
def test_home_assistants_sentences_get_hassils_intent_and_slots(language):
    config = Config(sentences=(Path("home-assistant"),), words=DomainWords(room=("snug",)))
    known, intents = KnownSentences.load(config, language), Intents.from_dict(get_intents(language))
    lists = {name: TextSlotList.from_strings([]) for name in ("name", "floor")}
    lists["area"] = TextSlotList.from_strings(["snug"])
    rng, all_templates = random.Random(0), list(known.grammar().automata[0].templates.values())
    for template in rng.sample(all_templates, 60):
        text = sample(template.body, rng, wildcard="zebra")
        ours = known.annotated(Transcript(text))
        theirs = recognize_best(ours.text, intents, lists, intent_context={"area": "here"})
        slots = {name: value for name, value in slots_of(theirs).items() if value != "here"}
        assert (ours.match.intent, ours.match.slots) == (theirs.intent.name, slots), text


@pytest.mark.parametrize("language", get_languages()[::6])
def test_the_built_in_set_knows_its_own_sentences_in_any_language(language):
    config = Config(sentences=(Path("home-assistant"),), words=DomainWords(room=("snug",)))
    known, rng = KnownSentences.load(config, language), random.Random(0)
    for template in rng.choices(list(known.grammar().automata[0].templates.values()), k=20):
        text = sample(template.body, rng)
        assert known.annotated(Transcript(text)).match, text
