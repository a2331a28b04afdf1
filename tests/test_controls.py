import json
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeturn.controls import (
    COMMANDS,
    MAX_MESSAGE_BYTES,
    Listen,
    Mute,
    SetUser,
    Speaking,
    load_controls,
    parse_control,
    parse_object,
)
from edgeturn.errors import EdgeturnError

ARGUMENTS = sorted({field.name for command in COMMANDS.values() for field in fields(command)})


def parse(message):
    return parse_control(parse_object(json.dumps(message).encode()))


@pytest.mark.parametrize(
    ("message", "control"),
    [
        ({"command": "MUTE"}, Mute()),
        ({"command": "listen", "timeout": 5, "until_end": True}, Listen(5, until_end=True)),
        ({"command": "speaking", "act": "Yes/no question"}, Speaking(act="yes_no_question")),
        ({"command": "listen", "expect": ["yes", "no"]}, Listen(expect=("yes", "no"))),
        ({"command": "speaking", "text": None, "turn": 3}, Speaking(turn=3)),
        ({"command": "user", "id": "Zoë O'Neil"}, SetUser("Zoë O'Neil")),
        ({"command": "user", "id": "Zoe\u0308"}, SetUser("Zo\u00eb")),
        ({"command": "user", "id": "प्रिया"}, SetUser("प्रिया")),
        ({"command": "user", "id": "สมศักดิ์"}, SetUser("สมศักดิ์")),
    ],
)
def test_commands_as_people_write_them(message, control):
    assert parse(message) == control


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ([], "must be a JSON object"),
        ({}, "command must be one of"),
        ({"command": "user"}, "user.id is missing"),
        ({"command": "listen", "timout": 5}, "did you mean timeout"),
        ({"command": "listen", "preroll": 60}, "listen.preroll must be between"),
        ({"command": "listen", "expect": "yes"}, "listen.expect must be a list"),
        ({"command": "speaking", "expect": ["yes"] * 65}, "speaking.expect must be at most 64"),
        ({"command": "speaking", "text": "x" * MAX_MESSAGE_BYTES}, "larger than"),
        *(({"command": "user", "id": id}, "user.id must") for id in ["", "../x", "#", "a\n", 7]),
        *(({"command": "user", "id": id}, "user.id must") for id in ["\u0308a", "e\u0301" * 65]),
    ],
)
def test_what_is_wrong_is_named(message, cause):
    with pytest.raises(EdgeturnError, match=cause):
        parse(message)


def test_a_line_of_a_controls_file_needs_its_time(tmp_path):
    (tmp_path / "controls").write_text('{"t": 0, "command": "mute"}\n{"command": "unmute"}\n')
    with pytest.raises(EdgeturnError, match="line 2: t must be a number"):
        load_controls(tmp_path / "controls")


def test_the_manual_has_every_command_and_argument():
    manual = (Path(__file__).parent.parent / "docs/mqtt.md").read_text()
    assert not [name for name in [*COMMANDS, *ARGUMENTS] if f"`{name}`" not in manual]


values = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists)
messages = st.builds(
    lambda command, arguments: json.dumps({"command": command, **arguments}).encode(),
    st.sampled_from(sorted(COMMANDS)),
    st.dictionaries(st.sampled_from(ARGUMENTS), values, max_size=2),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(messages | st.binary())
def test_any_payload_is_a_control_or_is_refused_in_one_short_line(payload):
    try:
        assert type(parse_control(parse_object(payload))) in COMMANDS.values()
    except EdgeturnError as error:
        (line,) = str(error).splitlines()
        assert len(line) < 500
