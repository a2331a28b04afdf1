"""What a text alone gives: the match, the template's words, and the completeness."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.config import Config, DomainWords
from edgeturn.events import Match
from edgeturn.recognizers.base import Completeness, Transcript
from edgeturn.sentences import KnownSentences, automaton
from edgeturn.sentences.ranges import Digits, NumberRange
from edgeturn.sentences.symbols import symbols

HOME = """
language: en
intents:
  Light:
    data:
      - sentences: ["turn {state} the light[s] [in the {area}]"]
        slots: {domain: light}
  Heat: {data: [{sentences: ["set the heating to {temperature} degrees"]}]}
  Order: {data: [{sentences: ["a twelve ounce latte", "I'd like twenty five percent"]}]}
  Play: {data: [{sentences: ["play {song}", "hear {song} by {artist}", "play the news"]}]}
  Later: {data: [{sentences: ["{command} in {1..1000000:minutes} minutes"]}]}
  Add: {data: [{sentences: ["add {0..99:first} {0..99:second}"]}]}
  Open:
    data:
      - sentences: ["open the {thing}"]
        requires_context: {domain: {value: cover, slot: true}, area: {slot: true}}
lists:
  state: {values: [on, off]}
  area: {values: [{in: "(lounge|living room)", out: lounge}, Café]}
  thing: {values: [{in: gate, context: {domain: cover}}, {in: fan, context: {domain: fan}}]}
  temperature: {range: {from: -5, to: 30, fractions: halves}}
  song: {wildcard: true}
  artist: {wildcard: true}
  command: {wildcard: true}
skip_words: [please, could you]
"""


@pytest.fixture
def read(reader):
    return reader(HOME)


@pytest.fixture(scope="module")
def read_built_in():
    words = DomainWords(room=("boot room",), device=("front door", "TV"), name=("Siobhan",))
    known = KnownSentences.load(Config(sentences=(Path("home-assistant"),), words=words), "en")
    return lambda text: known.annotated(Transcript(text))


@pytest.mark.parametrize(
    ("heard", "text", "intent", "slots"),
    [
        ("Turn OFF the lights.", "turn off the lights", "Light", {"state": "off"}),
        (
            "turn on the light in the living-room",
            "turn on the light in the living room",
            "Light",
            {"state": "on", "area": "lounge"},
        ),
        (
            "turn on the light in the cafe\N{COMBINING ACUTE ACCENT}",
            "turn on the light in the Café",
            "Light",
            {"state": "on", "area": "Café"},
        ),
        (
            "Could you turn on the light, please?",
            "could you turn on the light please",
            "Light",
            {"state": "on"},
        ),
        ("Turn on the, um, light.", "turn on the light", "Light", {"state": "on"}),
        ("A 12-oz. latte", "a twelve ounce latte", "Order", {}),
        ("I would like 25%", "I'd like twenty five percent", "Order", {}),
        (
            "Set the heating to 20.5°",
            "set the heating to 20.5 degrees",
            "Heat",
            {"temperature": 20.5},
        ),
        ("set the heating to -3 degrees", None, "Heat", {"temperature": -3}),
        ("set the heating to twenty-one point five degrees", None, "Heat", {"temperature": 21.5}),
        (
            "Hear Hey Jude, by The Beatles.",
            "hear Hey Jude by The Beatles",
            "Play",
            {"song": "Hey Jude", "artist": "The Beatles"},
        ),
        ("play the news", None, "Play", {}),
        (
            "wake me in 120,000 minutes",
            "wake me in 120000 minutes",
            "Later",
            {"command": "wake me", "minutes": 120_000},
        ),
        ("add 1 23", None, "Add", {"first": 1, "second": 23}),
        ("open the gate", None, "Open", {"thing": "gate", "domain": "cover"}),
    ],
)
def test_a_sentence_is_known_however_it_is_written(read, heard, text, intent, slots):
    fixed = {"domain": "light"} if intent == "Light" else {}
    transcript = read(heard)
    assert transcript.match == Match(intent, slots | fixed)
    assert transcript.text == (text or heard)


@pytest.mark.parametrize(
    "heard",
    [
        "Don't turn on the light.",
        "Turn on the light. No, sorry, off.",
        "set the heating to 31 degrees",
        "set the heating to 2 5 degrees",
        "set the heating to 2.3 degrees",
        "add 123",
        "player of the year",
        "open the fan",
        "turn on the light pleased",
        "please",
        "",
    ],
)
def test_anything_else_keeps_its_text(read, heard):
    assert (read(heard).text, read(heard).match) == (heard, None)


@pytest.mark.parametrize(
    ("heard", "completeness"),
    [
        ("turn on the", Completeness.PARTIAL),
        ("turn on the light in the living", Completeness.PARTIAL),
        ("set the heating to 2", Completeness.PARTIAL),
        ("turn on the light", Completeness.EXTENSIBLE),
        ("play Yesterday", Completeness.EXTENSIBLE),
        ("turn on the light in the lounge", Completeness.FINAL),
        ("open the gate please", Completeness.FINAL),
        ("turn", Completeness.UNKNOWN),
        ("turn on the lig", Completeness.UNKNOWN),
        ("who is in", Completeness.UNKNOWN),
    ],
)
def test_completeness(read, heard, completeness):
    assert read(heard).completeness is completeness


def test_slots_that_a_caller_changes_stay_changed_only_there(reader):
    read = reader("intents: {Go: {data: [{sentences: [go], slots: {stops: [a]}}]}}")
    read("go").match.slots["stops"].append("b")
    assert read("go").match.slots == {"stops": ["a"]}


def test_the_built_in_set_is_filled_from_words(read_built_in):
    assert read_built_in("Turn off the lights in the boot room").match == Match(
        "HassTurnOff", {"area": "boot room", "domain": "light"}
    )
    assert read_built_in("pause the tv").match == Match("HassMediaPause", {"name": "TV"})
    assert read_built_in("where is Siobhan").match.slots["name"] == "Siobhan"


@pytest.mark.parametrize("heard", ["the front door", "turn the TV to 50%"])
def test_no_match_rests_on_a_guess_at_what_a_device_is(read_built_in, heard):
    assert read_built_in(heard).completeness is Completeness.EXTENSIBLE
    assert read_built_in(heard).match is None


def test_a_script_without_spaces():
    config = Config(sentences=(Path("home-assistant"),), words=DomainWords(room=("厨房",)))
    match = KnownSentences.load(config, "zh").annotated(Transcript("打开 厨房 的 灯")).match
    assert (match.intent, match.slots["area"]) == ("HassTurnOn", "厨房")


def test_expected_answers_come_on_top_and_last_one_turn(load):
    known = load(HOME)
    asking = known.expecting(("yes", "in the {area}", "open the gate"))
    assert asking.annotated(Transcript("Yes, please.")).match == Match("Answer", {})
    assert asking.annotated(Transcript("in the lounge")).match.slots == {"area": "lounge"}
    assert asking.annotated(Transcript("open the gate")).match.intent == "Answer"
    assert asking.annotated(Transcript("play the news")).match.intent == "Play"
    assert known.annotated(Transcript("yes")).match is None
    assert asking.expecting(("no",)).annotated(Transcript("yes")).match is None


def test_a_text_that_fits_in_too_many_ways_is_given_up(reader):
    assert reader("[a] " * 20, "few.txt")("a a a").match
    assert reader("[a] " * 900, "many.txt")("a a a").match is None


def test_no_sentences_cost_no_import():
    program = (
        "import sys; from edgeturn.config import Config;"
        "from edgeturn.recognizers.base import Transcript;"
        "from edgeturn.sentences import KnownSentences;"
        "KnownSentences.load(Config(), 'en').expecting(()).annotated(Transcript('yes'));"
        "sys.exit(any(name in sys.modules for name in ('hassil', 'yaml')))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_threads_agree_while_the_automaton_forgets(read, monkeypatch):
    monkeypatch.setattr(automaton, "_MOST_ITEMS_KEPT", 50)
    texts = [f"wake me in {minutes} minutes" for minutes in range(1, 400)]
    with ThreadPoolExecutor(4) as pool:
        minutes = [each.match.slots["minutes"] for each in pool.map(read, texts)]
    assert minutes == list(range(1, 400))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("aB1.,- '%"), st.text("aB1.,- '%"))
def test_more_text_never_changes_the_symbols_before_it(text, more):
    assert symbols(text + more)[: len(symbols(text))] == symbols(text)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(-150, 1200), st.integers(0, 300), st.integers(1, 120))
def test_a_ranges_digits_are_its_numbers_and_have_no_dead_end(first, width, step):
    wholes = range(first, first + width + 1, step)
    todo, found = [Digits(NumberRange(wholes, "en"))], set()
    while todo:
        digits = todo.pop()
        assert digits.phrases or digits.children
        found.update(phrase.value.out for phrase in digits.phrases)
        todo += digits.children.values()
    assert found == set(wholes)
