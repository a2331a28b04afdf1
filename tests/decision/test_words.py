import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.decision.words import MAX_TOKENS, Vocabulary, WordClasses, WordReader
from edgeturn.languages import ENGLISH

CLASSES = WordClasses(ENGLISH, {"room": ["Granny's Flat"]})


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Call 415-826.", "call four one five eight two six"),
        ("It\u2019s S-M-Y-T-H!", "it's s m y t h"),
        ("It's SMYTH", "it's s m y t h"),
        ("OK, dim the Guest Room", "okay dim the granny's flat"),
    ],
)
def test_recognizers_that_write_differently_give_the_same_tokens(written, spoken):
    assert CLASSES.tokens(written) == CLASSES.tokens(spoken)


def test_the_longest_known_phrase_wins():
    assert CLASSES.tokens("the coffee machine in new york") == ["the", "<device>", "in", "<place>"]


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=2000))
def test_any_text_gives_a_bounded_run_of_valid_ids(text):
    vocabulary = Vocabulary(["the"])
    ids = WordReader(vocabulary, CLASSES).one(text)
    assert 1 <= len(ids) <= MAX_TOKENS + 1
    assert all(0 < each < len(vocabulary) for each in ids)
