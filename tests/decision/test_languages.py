import unicodedata
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn import languages
from edgeturn.controls import Act
from edgeturn.languages import ENGLISH, Phrase, load_language, split_words

CODES = sorted(file.stem for file in Path(languages.__file__).parent.glob("*.toml"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("बत्ती बंद करो।", ["बत्ती", "बंद", "करो"]),
        ("விளக்கை அணை", ["விளக்கை", "அணை"]),
        (unicodedata.normalize("NFD", "Öffne die Tür!"), ["öffne", "die", "tür"]),
        ("Set it to 21°.", ["set", "it", "to", "2", "1", "°"]),
    ],
)
def test_words_are_kept_whole_in_any_script(text, words):
    assert split_words(text) == words


def test_digits_and_symbols_are_spelled_in_the_language():
    assert ENGLISH.words("5%") == ["five", "percent"]
    assert load_language("de").words("5%") == ["fünf", "prozent"]
    assert load_language("hi").words("5%") == ["5", "%"]


@pytest.mark.parametrize(
    ("code", "reply", "act"),
    [
        ("en", "Done. Where would you like to go?", "open_question"),
        ("en", "Shall I lock the door?", "yes_no_question"),
        ("en", "What is your phone number?", "number_request"),
        ("en", "Sorry, I didn't catch that.", "repeat_request"),
        ("en", "Okay.", "acknowledgement"),
        ("en", "The door is locked.", "statement"),
        ("en", " ", None),
        ("de", "Wohin möchtest du fahren?", "open_question"),
        ("de", "Soll ich die Tür abschließen?", "yes_no_question"),
        ("de", "Das habe ich nicht verstanden.", "repeat_request"),
        ("es", "¿En qué habitación?", "open_question"),
        ("fr", "Quel est votre code postal ?", "number_request"),
        ("hi", "आप कहाँ जाना चाहते हैं?", None),
        ("hi", "दरवाज़ा बंद है।", "statement"),
        (None, "Where to?", None),
    ],
)
def test_a_reply_without_an_act_gets_one_by_its_own_languages_rules(code, reply, act):
    assert load_language(code).guess_act(reply) == act


@pytest.mark.parametrize(
    ("code", "phrase", "text", "said"),
    [
        ("en", "hold_on", "Hold on.", True),
        ("en", "hold_on", "Add milk and, um, wait a second, please", True),
        ("en", "hold_on", "Oh, just 1 moment!", True),
        ("en", "hold_on", "Set a timer for one second.", False),
        ("en", "hold_on", "One minute.", False),
        ("en", "hold_on", "Hold on, play the news.", False),
        ("en", "correction", "No, sorry, the other one.", True),
        ("en", "correction", "Um, I meant ten.", True),
        ("en", "correction", "Note that down.", False),
        ("en", "correction", "Now.", True),
        ("en", "correction", "Note sorry, the other one.", True),
        ("en", "correction", "Now play the news.", False),
        ("en", "hold_on", "Gave me a second.", True),
        ("en", "hold_on", "Ten seconds.", False),
        ("en", "wake_word", "Okay, Nabu.", True),
        ("en", "wake_word", "Alexa, lights off.", False),
        ("en", "hold_on", "Old on a second.", True),
        ("en", "hold_on", "Turn on", False),
        ("en", "backchannel", "Uh-huh, yeah.", True),
        ("en", "backchannel", "Mm-hmm", True),
        ("en", "backchannel", "Yeah, stop.", False),
        ("en", "imperative", "Could you please dim the lamp a little?", True),
        ("en", "imperative", "Water my roses.", True),
        ("en", "imperative", "In the garden", False),
        ("de", "hold_on", "Einen Moment.", True),
        ("de", "correction", "Nein, die Haustür", True),
        ("de", "hold_on", "hold on", False),
        ("ko", "correction", "no", False),
    ],
)
def test_phrases_are_found_where_they_are_meant(code, phrase, text, said):
    assert load_language(code).says(phrase, text) == said


@pytest.mark.parametrize("code", CODES)
@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(text=st.text(max_size=300))
def test_every_language_file_is_whole_and_takes_any_text(code, text):
    language = load_language(code)
    assert (len(language.digits), set(language.phrases)) == (
        10,
        set(get_args(Phrase)) - ({"imperative", "question"} if code != "en" else set()),
    )
    assert language.guess_act(text) in (None, *get_args(Act))
    assert all(word and not word.isspace() for word in language.words(text))
    assert not any(language.says(phrase, f"xq {text[:9]} xq") for phrase in get_args(Phrase))
