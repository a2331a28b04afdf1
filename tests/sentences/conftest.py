import pytest

from edgeturn.config import Config, DomainWords
from edgeturn.recognizers.base import Transcript
from edgeturn.sentences import KnownSentences


@pytest.fixture
def load(tmp_path):
    """Known sentences from a file's content."""

    def loaded(content, name="sentences.yaml", language="en", **words):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return KnownSentences.load(Config(sentences=(path,), words=DomainWords(**words)), language)

    return loaded


@pytest.fixture
def reader(load):
    """What becomes of a text, given a file's content."""

    def reading(*file, **options):
        known = load(*file, **options)
        return lambda text: known.annotated(Transcript(text))

    return reading
