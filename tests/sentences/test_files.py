"""Sentence files as users write them, and what is said about bad ones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.events import Match
from edgeturn.recognizers.base import Transcript
from edgeturn.sentences import KnownSentences
from edgeturn.sentences.documents import MAX_FILE_BYTES


def intent(template, more=""):
    return f"intents: {{Go: {{data: [{{sentences: ['{template}']}}]}}}}\n{more}"


def test_a_text_file_has_a_template_a_line_which_is_its_intent(reader):
    content = "\N{BOM}# gates\r\n\r\n  Open the (side|main) gate.  \r\nstop\r\n"
    read = reader(content, "Gates.TXT")
    assert read("open the main gate").match == Match("Open the (side|main) gate.", {})
    assert read("Stop!").match == Match("stop", {})
    assert read("gates").match is None


def test_a_custom_file_leans_on_home_assistants_rules_lists_and_skip_words(reader):
    read = reader(intent("<turn> <name> {color}"), device=("lava lamp",))
    match = read("please switch my lava lamp red").match
    assert match == Match("Go", {"name": "lava lamp", "color": "red"})
    assert read("what time is it").match is None


def test_a_folder_adds_to_the_built_in_set_in_the_devices_language(tmp_path):
    for name, content in {
        "en/mine.yaml": intent("what time is it", "language: en"),
        "en/names.yml": "lists: {name: {values: [{in: film night, context: {domain: scene}}]}}",
        "de/meine.yaml": intent("los", "language: de"),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    known = KnownSentences.load(Config(sentences=(tmp_path, tmp_path / "home-assistant")), "en")
    assert known.annotated(Transcript("what time is it")).match.intent == "Go"
    assert known.annotated(Transcript("film night scene")).match.slots["name"] == "film night"
    assert known.annotated(Transcript("los")).match is None


def test_yaml_leaves_words_as_they_are(reader):
    read = reader(intent("{x}", "lists: {x: {values: [no, 007, 7:30, 12]}}"))
    assert [read(text).match.slots["x"] for text in ("no", "007", "7:30", "twelve")] == [
        "no",
        "007",
        "7:30",
        12,
    ]


def test_a_template_with_an_empty_list_is_left_out_with_a_warning(reader, caplog):
    read = reader("stop\nlock the {name}", "s.txt")
    assert "s.txt: line 2: left out" in caplog.text
    assert read("stop").match


DOUBLING = "".join(f"\n  r{n}: <r{n + 1}> <r{n + 1}>" for n in range(25))
ALIASES = "".join(f"\n  - &a{n + 1} [*a{n}, *a{n}, *a{n}]" for n in range(20))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (intent("open (the gate"), r"intent Go: a \( that is never closed in 'open \(the gate'"),
        (intent("open [the) gate"), r"a \) that closes nothing"),
        (intent("open () gate"), "empty brackets"),
        (intent("open {gates}"), "no list is called {gates}"),
        (intent("<verb> it"), "no rule is called <verb>"),
        (intent("<a>", "expansion_rules: {a: x <b>, b: y <a>}"), r"recursion \(<a> → <b> → <a>\)"),
        (intent("{a}", "lists: {a: {values: ['x {a}']}}"), "recursion"),
        (intent("<r0>", f"expansion_rules:{DOUBLING}\n  r25: x"), "more than 100000 parts"),
        (intent("(a;b;c;d;e;f;g;h;i)"), "more than 8 items in any order"),
        (intent("(" * 40 + "a" + ")" * 40), "more than 32 deep"),
        (intent("a " * 3000), "more than 4000 characters"),
        (intent("".join(f"{{1..{n}:a}} " for n in range(1, 202))), "more than 200 different"),
        (intent("?"), "no words"),
        (intent("{a}", "lists: {a: {range: {from: 5, to: 1}}}"), "list {a}: a range must go up"),
        (intent("{a}", "lists: {a: {range: {from: x, to: 1}}}"), "must be numbers"),
        (intent("{a}", "lists: {a: {value: [x]}}"), "needs `values`"),
        ("intents: {Go: {data: [{sentences: go}]}}", "sentences must be a list"),
        ("intents: {Go: {data: [{sentences: [{a}]}]}}", "put it in quotes"),
        ("intents: {Go: {sentences: [go]}}", "intent Go: `data` is missing"),
        ("intents:\n  Go: [", "line 2"),
        ("intents: " + "[" * 5000, "more than 32 deep"),
        (f"intents:\n  - &a0 [x]{ALIASES}", "more than 200000 values"),
        ("turn on the light", "must be a mapping"),
        ("", "no `intents`"),
        ("intents: {}", "no sentence"),
        ("intents: {}".encode("utf-16"), "not UTF-8"),
        ("#" * (MAX_FILE_BYTES + 1), "larger than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(load, content, cause):
    with pytest.raises(EdgeturnError, match=rf"sentences\.yaml: .*{cause}") as raised:
        load(content)
    assert "\n" not in str(raised.value)


def test_a_missing_file_and_a_language_without_a_built_in_set(tmp_path):
    with pytest.raises(EdgeturnError, match=r"gone\.txt: No such file"):
        KnownSentences.load(Config(sentences=(tmp_path / "gone.txt",)), "en")
    with pytest.raises(EdgeturnError, match="no sentences in 'tlh'"):
        KnownSentences.load(Config(sentences=(tmp_path / "home-assistant",)), "tlh")


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.text("ab 1.:@-\\()[]{}<>|;", max_size=14), st.text("ab 1", max_size=6))
def test_any_expected_answer_works_or_is_refused(template, heard):
    try:
        known = NOTHING.expecting((template,))
    except EdgeturnError as error:
        assert str(error).startswith("expect: ")
    else:
        transcript = known.annotated(Transcript(heard))
        assert transcript.match or transcript.text == heard


NOTHING = KnownSentences.load(Config(), "en")
