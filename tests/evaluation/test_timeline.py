import sys

import pytest
import soundfile

from edgeturn.audio import RATE
from edgeturn.cli import main
from examples.rig.speech import recording, silence

HESITANT = recording(0.4, "open the,", 0.5, "garage door.", 4.0)


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("door.wav", HESITANT, RATE)
    return lambda *arguments: main(["replay", "--recognizer", "none", *arguments])


def test_the_picture_shows_the_words_and_changes_no_event(replay, tmp_path, capsys):
    name = r"$\pay$ 5 ユーロ.wav"
    (tmp_path / "door.wav").rename(name)
    assert replay(name, "--recognizer", "moonshine") == 0
    printed = capsys.readouterr().out
    assert replay(name, "--recognizer", "moonshine", "--plot", "door.svg") == 0
    assert capsys.readouterr().out == printed
    drawn = (tmp_path / "door.svg").read_text()  # it gives each text in a comment
    assert all(text in drawn for text in (name, "respond “", "door", "commit"))
    assert drawn.count(", wait ") >= 2


@pytest.mark.parametrize(
    "samples",
    [silence(1 / RATE), silence(1), recording("stop."), recording(*[HESITANT] * 3)],
    ids=["one sample", "silence", "one word", "wrapped"],
)
def test_any_length_is_drawn(replay, tmp_path, samples):
    soundfile.write("any.wav", samples, RATE)
    assert replay("any.wav", "--plot", "any.PNG") == 0
    assert (tmp_path / "any.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--plot", "door.wav", "door.wav"], "must name a .png"),
        (["--plot", "gone/a.png", "door.wav"], "no folder gone"),
        (["--plot", "a.png", "door.wav", "door.wav"], "one recording at a time"),
        (["--plot", "a.png", "long.flac"], "longer than 120 s"),
    ],
)
def test_it_refuses_before_it_replays(replay, arguments, cause, capsys, caplog):
    soundfile.write("long.flac", silence(121), RATE)
    assert replay(*arguments) == 1
    printed = capsys.readouterr()
    assert cause in printed.err + caplog.text
    assert not printed.out


def test_without_matplotlib_it_names_the_extra(replay, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert replay("door.wav", "--plot", "a.png") == 1
    assert "pip install '.[plot]'" in capsys.readouterr().err
