from pathlib import Path

import pytest

from edgeturn.errors import EdgeturnError
from edgeturn.evaluation.manifests import Entry, read_entries


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\r\nAudio;Text\r\na.wav;one, two\r\n",
        '\ufeff"sep=|"\naudio|text\na.wav|one, two\n',
        'Kitchen audio, March,\n,\n"audio","text"\na.wav,"one, two"\n',
        "Recordings; by Ada\n\ntext\taudio\none, two\ta.wav\n",
    ],
)
def test_lines_above_the_header_are_passed_over(tmp_path, content):
    (tmp_path / "a.csv").write_text(content, newline="")
    assert read_entries(tmp_path / "a.csv") == [Entry(Path("a.wav"), text="one, two")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,text\na.wav,one", r"a\.csv: no header row with a column called audio"),
        ("Title\n\naudio,act\na.wav,joke", r"a\.csv, line 4: .*act"),
    ],
)
def test_an_error_names_its_cause_and_the_files_own_line(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(EdgeturnError, match=cause):
        read_entries(tmp_path / "a.csv")
