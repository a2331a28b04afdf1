import json
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import soxr
from websockets.exceptions import ConnectionClosed, InvalidStatus

from edgeturn.audio import RATE
from edgeturn.cli import main
from edgeturn.maptask.dialogue import read_channels
from edgeturn.maptask.talk import MAX_TALKS
from examples.rig.speech import recording
from tests.maptask.scripted import DIRECTIONS, INTRODUCTION_S, PIECE
from tests.maptask.served import receive_until

RECORDED = {"step": 1, "name": "ada", "consent": True}
SLOW_ENGINE = """
import time
from edgeturn.turns.engine import Engine
feed = Engine.feed
Engine.feed = lambda *arguments: time.sleep(0.005) or feed(*arguments)
"""
FULL_DISK = """
import errno, os
from edgeturn.maptask.recorder import Recorder
def add_pointer(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
Recorder.add_pointer = add_pointer
"""


@pytest.fixture(scope="module")
def dialogue(server):
    """Its address."""
    with server.talking(**RECORDED) as page:
        page.speak(INTRODUCTION_S, *DIRECTIONS)
        page.send("stop")
        assert receive_until(page.socket, "ended")[-1]["reason"] == "stopped"
    return f"/api/dialogues/{page.of_type('started')[0]['dialogue']}"


def test_nothing_that_users_or_judges_are_sent_names_the_condition(server, dialogue):
    for path in "/api/about", "/api/plan", "/api/dialogues", f"{dialogue}/units":
        status, body, _ = server.request("GET", f"{path}?name=ada")
        assert status == 200
        assert not [word for word in (b"random", b"trained", b"seed", b"response") if word in body]


def test_a_labeller_hears_a_unit_and_not_what_came_after_it(server, dialogue):
    folder = server.out / dialogue.removeprefix("/api/")
    unit = json.loads((folder / "summary.json").read_text())["units"][0]
    for query, from_s in ("", unit["start_s"] - 0.1), ("?context", 0):
        _, wav, _ = server.request("GET", f"{dialogue}/units/0/audio{query}")
        expected = read_channels(folder, from_s, unit["end_s"] + 0.1).sum(axis=1)
        assert np.array_equal(np.frombuffer(wav[44:], np.int16), expected)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "document"},
        {"Host": "example.org"},
        {"Host": "localhost.example.org", "Origin": "http://localhost.example.org"},
    ],
    ids=str,
)
def test_another_site_is_refused(server, dialogue, headers):
    for method, path in (
        ("GET", "/api/dialogues"),
        ("GET", f"{dialogue}/audio"),
        ("DELETE", dialogue),
    ):
        assert server.request(method, path, **headers)[0] == 403
    assert server.request("GET", f"{dialogue}/audio")[0] == 200


def test_only_its_own_page_may_open_the_socket_and_a_link_may_open_the_page(server):
    with pytest.raises(InvalidStatus, match="403"), server.connect(origin="http://example.org"):
        pass
    with server.connect(origin=server.url.rstrip("/")) as socket:
        assert socket.response.status_code == 101
    link = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    status, _, headers = server.request("GET", "/", **link)
    assert (status, "frame-ancestors 'none'" in headers["Content-Security-Policy"]) == (200, True)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/labels?name=bo", {"unit": 0, "label": "maybe"}, 400, "label must be one of"),
        ("/labels?name=bo", {"unit": -1, "label": "hold"}, 400, "no unit -1"),
        ("/labels?name=../bo", {"unit": 0, "label": "hold"}, 400, "your name must be"),
        ("/labels", {"unit": 0, "label": "hold"}, 400, "your name must be"),
        ("/labels?name=bo", "[" * 10_000, 400, "not JSON"),
        ("/labels?name=bo", " " * 20_000, 413, "16384"),
        ("x/labels?name=bo", {"unit": 0, "label": "hold"}, 404, "not in the folder"),
        ("/presses?name=ADA", {"presses": []}, 400, "their own dialogue"),
        ("/presses?name=bo", {"presses": [500]}, 400, "outside the dialogue"),
        ("/presses?name=bo", '{"presses": [NaN]}', 400, "outside the dialogue"),
        ("/presses?name=bo", {"presses": [1] * 1001}, 400, "at most 1000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_told_why_and_changes_nothing(server, dialogue, path, body, status, cause):
    answer = server.request("POST", dialogue + path, body)
    assert (answer[0], cause in answer[1].decode()) == (status, True), answer[1]
    assert [(each["labellers"], each["judges"]) for each in server.get("dialogues")] == [(0, 0)]


@pytest.mark.parametrize(
    "path", ["/page/../server.py", "/page/%2e%2e/server.py", "/api/dialogues/..%2f..%2fout/audio"]
)
def test_an_address_is_no_path(server, path):
    assert server.request("GET", path)[0] in (403, 404)


@pytest.mark.parametrize(
    ("start", "payloads", "cause"),
    [
        ({"rate": 100}, [], "rate must be between"),
        ({"step": 5}, [], "step must be between 0 and 4"),
        ({"step": 0, "consent": "yes"}, [], "consent must be true or false"),
        ({"step": 0, "consent": True}, [], "your name must be"),
        ({"consent": True, "name": "ada"}, [], "free talk is never recorded"),
        ({}, [b"odd"], "not whole 16-bit samples"),
        ({}, ["hello"], "not JSON"),
        ({}, ['{"type": "playing", "number": 1}'], "out of place: Playing"),
        ({"step": 0}, ['{"type": "patience", "value": 2}'], "out of place"),
        ({"step": 0}, ['{"type": "pointer", "x": NaN, "y": 1}'], "x must be between"),
        ({}, [b""] * 201, "more than 200 messages"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_message_ends_the_talk_with_its_cause(server, start, payloads, cause):
    with server.connect() as socket:
        for payload in json.dumps({"type": "start", "rate": RATE} | start), *payloads:
            socket.send(payload)
        assert cause in receive_until(socket, "error")[-1]["message"]


def test_a_large_message_closes_the_socket(server):
    with server.talking() as page, pytest.raises(ConnectionClosed, match="1009"):
        page.socket.send(bytes(20_000))
        receive_until(page.socket, "live")


def test_a_browsers_rate_is_resampled(server):
    samples = soxr.resample(recording(1.0, "turn left", 0.5), RATE, 44_100)
    with server.talking(rate=44_100) as page:
        for piece in np.array_split(samples, 100):
            page.socket.send(piece.tobytes())
        page.send("stop")
        page.messages += receive_until(page.socket, "ended")
    assert page.events("pause")[-1]["end"] == pytest.approx(len(samples) / 44_100 - 0.5, abs=0.15)


def test_only_so_many_may_talk_and_a_stop_saves_what_each_said(serve):
    server = serve()
    with ExitStack() as stack:
        pages = [stack.enter_context(server.talking(**RECORDED)) for _ in range(MAX_TALKS)]
        with server.connect() as socket:
            assert "4 tabs are talking" in receive_until(socket, "error")[0]["message"]
        for page in pages:
            page.speak(0.5, "turn left", 0.5)
        assert server.stop() == 0
    summaries = [json.loads(path.read_text()) for path in server.out.glob("*/*/summary.json")]
    assert [len(each["units"]) for each in summaries] == [1] * MAX_TALKS


def test_a_tab_that_closes_while_the_engine_is_behind_loses_nothing(serve):
    server, samples = serve(prelude=SLOW_ENGINE), recording(INTRODUCTION_S, *DIRECTIONS[:3])
    with server.talking(**RECORDED) as page:
        for at in range(0, len(samples), PIECE):
            page.socket.send(samples[at : at + PIECE].tobytes())
    (listed,) = server.await_dialogues(1)
    assert (listed["units"], listed["duration_s"]) == (2, pytest.approx(len(samples) / RATE))


def test_a_killed_server_finishes_the_recording_when_it_is_back(serve):
    server = serve()
    with server.talking(**RECORDED) as page:
        page.speak(INTRODUCTION_S, *DIRECTIONS[:3])
        server.stop(signal.SIGKILL)
    (listed,) = serve().get("dialogues")
    assert (listed["units"], listed["duration_s"]) == (2, pytest.approx(page.t))


def test_a_full_disk_ends_the_talk_plainly_and_keeps_what_fitted(serve):
    server = serve(prelude=FULL_DISK)
    with server.talking(**RECORDED) as page:
        page.speak(2.0)
        page.send("pointer", x=1, y=1)
        message = receive_until(page.socket, "error")[-1]["message"]
    assert message == "the folder of recordings cannot be used: no space left on device"
    assert server.get("dialogues")[0]["duration_s"] == 2


def test_what_keeps_it_from_starting_is_named(server, tmp_path, capsys, monkeypatch):
    def cause(*options):
        defaults = "--port", 0, "--out", tmp_path / "new", "--recognizer", "none"
        assert main(["maptask", *map(str, defaults + options)]) == 1
        return capsys.readouterr().err

    (tmp_path / "turns.jsonl").write_text("mine")
    assert f"cannot use port {server.port}: address already in use" in cause("--port", server.port)
    assert "another edgeturn maptask is using" in cause("--out", server.out)
    assert "has a turns.jsonl of its own" in cause("--out", tmp_path)
    assert "is not a folder" in cause("--out", tmp_path / "turns.jsonl")
    assert "--max-minutes must be between" in cause("--max-minutes", 0)
    (tmp_path / "maptask.json").write_text('{"format": 2, "seed": "a"}')
    assert "is not of format 1" in cause("--out", tmp_path)
    assert (tmp_path / "turns.jsonl").read_text() == "mine"
    monkeypatch.setenv("PATH", "")
    assert "sudo apt install espeak-ng" in cause()
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    assert "pip install '.[maptask]'" in cause()


def test_the_service_loads_none_of_it():
    program = "import sys, edgeturn.cli.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "edgeturn.cli.run" in loaded
    assert "maptask" not in loaded and "aiohttp" not in loaded
