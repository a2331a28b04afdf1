import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.languages import load_language
from edgeturn.languages.wording import is_right, word_errors


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("TURN IT OFF", "Turn it off."),
        ("set a timer for twenty five minutes", "Set a timer for 25 minutes."),
        ("five five five one two one two", "555-1212"),
        ("one oh six", "106"),
        ("a hundred and six", "106"),
        ("may twenty first nineteen sixty", "May 21st, 1960."),
        ("twelve thirty four fifty six", "123456"),
        ("wake me at seven o'clock", "Wake me at 7:00."),
        ("wake me at seven oh five", "Wake me at 7:05."),
        ("a twelve ounce latte", "A 12-oz latte"),
        ("fifty percent", "50%"),
        ("ten thousand dollars", "$10,000"),
        ("two point five", "2.5"),
        ("s m i t h", "SMITH"),
    ],
)
def test_spelling_is_no_error(said, heard):
    assert is_right(said, heard) and is_right(heard, said)


@pytest.mark.parametrize(
    ("said", "heard", "counts"),
    [
        ("turn off the light", "Turn on the light.", (1, 4)),
        ("turn off the light", "Turn off the", (1, 4)),
        ("fifteen minutes", "50 minutes", (1, 2)),
        ("zero zero zero zero", "00000", (1, 4)),
        ("2.5 degrees", "25 degrees", (1, 4)),
        ("stop", "", (1, 1)),
    ],
)
def test_other_words_are_errors(said, heard, counts):
    assert word_errors(said, heard) == counts


def test_numerals_are_read_in_the_language():
    assert is_right("einundzwanzig Grad", "21 Grad", load_language("de"))
    assert not is_right("twenty one Grad", "21 Grad", load_language("de"))


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(
    text=st.text("0123456789 .,:$-٣²é", max_size=20) | st.text(max_size=20),
    code=st.sampled_from(["en", "de", "zh", "xx", None]),
)
def test_any_text_equals_itself_and_no_longer_one(text, code):
    assert is_right(text, text, load_language(code))
    assert not is_right(text, f"{text} please", load_language(code))
