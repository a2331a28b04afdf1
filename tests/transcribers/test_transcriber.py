"""The two protocols, and how requests are scheduled."""

import logging
import ssl
import subprocess
import threading
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgeturn.audio import RATE
from edgeturn.config import TranscriberSettings
from edgeturn.errors import EdgeturnError
from edgeturn.transcribers import load_transcriber
from edgeturn.transcribers.transcriber import MAX_IN_FLIGHT
from examples.rig import wait_until
from tests.transcribers.servers import TEXT, OpenAiServer, http

AUDIO = np.random.default_rng(0).integers(-32768, 32768, 5 * RATE // 2).astype(np.int16)
KEY = "sk-very-secret"


def load(uri, language=None, timeout_s=30, **more):
    return load_transcriber(TranscriberSettings(uri, timeout_s=timeout_s, **more), language)


def failure(transcriber):
    with pytest.raises(EdgeturnError) as caught:
        transcriber.ask(AUDIO).result()
    return str(caught.value)


@pytest.fixture
def key_file(tmp_path):
    (tmp_path / "transcriber-key").write_text(f"{KEY} \r\n", encoding="utf-8-sig")
    return tmp_path / "transcriber-key"


def test_the_server_gets_the_very_audio_with_the_model_and_language(server):
    assert load(server.uri, "de", model="small").ask(AUDIO).result() == TEXT
    (request,) = server.requests
    assert np.array_equal(request.samples, AUDIO)
    assert (request.fields["model"], request.fields["language"]) == ("small", "de")


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (" Grüß\n dich. ", "Grüß dich."),
        (" [BLANK_AUDIO]\n", ""),
        ("(music) [Applause]", ""),
        ("play Time (live)", "play Time (live)"),
    ],
)
def test_the_text_is_tidied(server, given, text):
    server.answer = lambda _: given
    assert load(server.uri).ask(AUDIO).result() == text


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("", "/v1/audio/transcriptions"),
        ("/", "/v1/audio/transcriptions"),
        ("/openai/v1/", "/openai/v1/audio/transcriptions"),
        ("/v1/audio/transcriptions?api-version=1", "/v1/audio/transcriptions?api-version=1"),
        ("/inference", "/inference"),
    ],
)
def test_a_host_a_base_url_and_a_whole_path_all_work(openai, path, target):
    load(openai.uri + path).ask(AUDIO).result()
    assert openai.requests[0].path == target


@pytest.mark.parametrize(
    "uri",
    ["", "pi:10300", "tcp://pi", "tcp://pi:0", "ftp://pi", "http://", "http://pi:x", "http://a..b"],
)
def test_a_bad_uri_is_refused_at_once(uri):
    with pytest.raises(EdgeturnError, match="must be tcp://HOST:PORT"):
        load(uri)


def test_a_login_in_the_uri_is_refused_and_not_repeated():
    with pytest.raises(EdgeturnError, match="key_file") as caught:
        load(f"https://me:{KEY}@127.0.0.1")
    assert KEY not in str(caught.value)


def test_a_bad_key_file_is_refused_at_once(openai, key_file):
    key_file.write_text("clé")
    with pytest.raises(EdgeturnError, match="printable ASCII"):
        load(openai.uri, key_file=key_file)
    with pytest.raises(EdgeturnError, match="No such file"):
        load(openai.uri, key_file=key_file.with_name("gone"))


def test_the_key_comes_from_a_file_or_a_credential(openai, key_file, monkeypatch):
    load(openai.uri).ask(AUDIO).result()
    load(openai.uri, key_file=key_file).ask(AUDIO).result()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(key_file.parent))
    load(openai.uri).ask(AUDIO).result()
    sent = [request.headers.get("Authorization") for request in openai.requests]
    assert sent == [None, f"Bearer {KEY}", f"Bearer {KEY}"]


def test_nothing_goes_to_a_redirect_or_a_proxy(openai, key_file, monkeypatch):
    with OpenAiServer() as other:
        monkeypatch.setenv("http_proxy", other.uri)
        monkeypatch.setenv("no_proxy", "")
        openai.answer = lambda _: http(307, header=f"Location: {other.uri}/v1")
        assert "redirect" in failure(load(openai.uri, key_file=key_file))
        assert (len(openai.requests), other.requests) == (1, [])


def test_a_refusal_that_quotes_the_key_is_not_repeated(openai, key_file, caplog):
    openai.answer = lambda _: http(401, f"Incorrect API key provided: {KEY}")
    message = failure(load(f"{openai.uri}/v1?token={KEY}", key_file=key_file))
    assert "HTTP 401: check transcriber.key_file" in message
    assert "HTTP 401" in caplog.text
    assert KEY not in message + caplog.text


def test_https_checks_the_certificate(tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with OpenAiServer(tls=tls) as server:
        assert "TLS failed: self" in failure(load(server.uri))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert "mismatch" in failure(load(f"https://localhost:{server.port}"))
        assert not server.requests
        assert load(server.uri).ask(AUDIO).result() == TEXT


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "no text"),
        (["words"], "no text"),
        ("\x00\x1b[2J", "control characters"),
        ("again and " * 100, "longer than anyone"),
        ("x" * (2 << 20), "over 1 MiB"),
        (b"", "it sent no"),
        (b"\xff\xfe\n\n", "it sent no"),
        (b"[" * 100_000 + b"\n", "it sent no"),
        (b'{"type": "transcript", "data": 1}\n', "it sent no"),
        (b'{"type": "transcript", "data_length": 99999999999}\n{', "it sent no"),
    ],
    ids=range(10),
)
def test_rubbish_is_a_failure(server, answer, cause):
    server.answer = lambda _: answer
    assert cause in failure(load(server.uri))


@pytest.mark.parametrize("body", ["<html>", "[]", "{}", '"text"', "[" * 100_000], ids=range(5))
def test_a_page_that_is_not_the_api_is_a_failure(openai, body):
    openai.answer = lambda _: http(200, body)
    assert "not JSON with a text" in failure(load(openai.uri))


PIECES = [b"HTTP/1.1 200 OK\r\n", b"HTTP/1.1 101 X\r\n", b"Transfer-Encoding: chunked\r\n", b"\r\n"]
PIECES += [b'{"type": "transcript"', b', "data_length": "x"', b', "payload_length": 2', b"}\n"]
PIECES += [b'{"text": "\\ud800"}', b', "data": {"text": "\\ud800"}', b"null\n"]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=5).map(b"".join))
def test_any_broken_answer_is_a_plain_failure(server, answer):
    server.answer = lambda _: answer
    assert failure(load(server.uri)).startswith(server.uri)


def test_a_slow_server_is_given_up_on(server):
    server.gate.clear()
    assert "no answer within 0.2 s" in failure(load(server.uri, timeout_s=0.2))


def test_failure_and_recovery_are_each_logged_once(server, caplog):
    caplog.set_level(logging.INFO)
    logging.getLogger("edgeturn.transcribers.transcriber").filters.clear()
    transcriber = load(server.uri)
    server.server_close()
    for _ in range(3):
        assert "Connection refused" in failure(transcriber)
    with type(server)(server.port):
        for _ in range(3):
            assert transcriber.ask(AUDIO).result() == TEXT
    failed, recovered = caplog.messages
    assert "Connection refused" in failed
    assert "answers again" in recovered


def test_only_so_many_requests_are_in_flight(server):
    server.gate.clear()
    transcriber, threads = load(server.uri), threading.active_count()
    futures = [transcriber.ask(AUDIO[:RATE]) for _ in range(3 * MAX_IN_FLIGHT)]
    wait_until(lambda: len(server.requests) >= MAX_IN_FLIGHT)
    time.sleep(0.2)
    assert len(server.requests) == MAX_IN_FLIGHT
    assert threading.active_count() <= threads + MAX_IN_FLIGHT  # those are the server's
    server.gate.set()
    assert {future.result() for future in futures} == {TEXT}


def test_a_busy_server_is_spared_requests_that_go_stale_meanwhile(wyoming):
    transcriber = load(wyoming.uri)
    wyoming.answer = lambda request: time.sleep(1) or TEXT
    transcriber.ask(AUDIO[:1]).result()  # shows how long it usually takes
    wyoming.answer = lambda request: str(len(request.samples))
    wyoming.gate.clear()
    future = transcriber.ask(AUDIO[:2])
    wait_until(lambda: len(wyoming.requests) == 2)
    for length in 3, 4, 5:
        future.cancel()
        future = transcriber.ask(AUDIO[:length])
        time.sleep(0.03)
    wyoming.gate.set()
    assert future.result() == "5"
    assert [len(request.samples) for request in wyoming.requests] == [1, 2, 5]


def test_a_stale_request_that_hangs_holds_nothing_back(server):
    transcriber, hang = load(server.uri), threading.Event()
    server.answer = lambda request: TEXT if len(request.samples) == 1 or hang.wait() else ""
    transcriber.ask(AUDIO[:1]).result()
    for count in range(2, 2 * MAX_IN_FLIGHT):
        stale = transcriber.ask(AUDIO)
        wait_until(lambda count=count: len(server.requests) == count)
        stale.cancel()
    assert transcriber.ask(AUDIO[:1]).result() == TEXT
    hang.set()
