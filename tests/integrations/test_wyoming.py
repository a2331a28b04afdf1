"""The real server process, and clients that speak through the wyoming library."""

import re
import select
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import numpy as np
import pytest
import soxr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong

from edgeturn.audio import RATE
from edgeturn.cli import main
from edgeturn.users.store import ProfileStore
from examples.rig import ServiceProcess, wait_until
from examples.rig.speech import recording
from examples.rig.waiting import TIMEOUT_S
from tests.echo.scenes import echo_scene, talk
from tests.scenarios.stage import scene

LOOPBACK = ("--uri", "tcp://127.0.0.1:0")
CONFIG = "[turns]\nlisten_timeout_s = 2\nmax_turn_s = 5\n"
LIGHT, TIME = "Turn off the lights.", "What time is it?"


class Server(ServiceProcess):
    def __init__(self, folder, *options, **environment):
        (folder / "edgeturn.toml").write_text(CONFIG)
        self.state_dir = folder / "state"
        options = ("--config", str(folder / "edgeturn.toml"), "--recognizer", "moonshine", *options)
        options += ("--state-dir", str(self.state_dir), *LOOPBACK)
        super().__init__(folder, options, environment, subcommand="wyoming")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        assert self.stop() == 0, self.log
        assert "Traceback" not in self.log, self.log

    def port(self, index=0):
        self.await_log("listening on", index + 1)
        return int(self.lines_with("listening on")[index].rpartition(":")[2])


class Client(socket.socket):
    def __init__(self, port):
        super().__init__()
        self.settimeout(TIMEOUT_S)
        self.connect(("127.0.0.1", port))
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self.makefile("rwb", buffering=0)

    def writelines(self, lines):
        self.sendall(b"".join(lines))

    def write(self, data):
        self.sendall(data)

    def flush(self):
        pass

    def close(self):
        self._file.close()
        super().close()

    def tell(self, *messages):
        for message in messages:
            write_event(message if isinstance(message, Event) else message.event(), self)

    def read(self):
        return read_event(self._file)

    def transcript(self):
        event = self.read()
        assert event.type == "transcript", event
        return Transcript.from_event(event)

    def refusal(self):
        event = self.read()
        assert (event.type, self.read()) == ("error", None)
        return event.data["text"]

    def is_served(self):
        self.tell(Ping("there?"))
        return self.read() == Pong("there?").event()

    def upload(self, samples, **request):
        """A whole recording at once, and only then a read."""
        self.tell(Transcribe(**request), AudioStart(RATE, 2, 1), *chunks(samples), AudioStop())
        return self.transcript()


def chunks(samples, size=640):
    return [chunk(samples[at : at + size]) for at in range(0, len(samples), size)]


def chunk(samples):
    return AudioChunk(RATE, 2, 1, samples.tobytes())


def speak_live(*pairs):
    """Each client and its audio in real time until it is answered, as Home Assistant does."""
    left = {client: iter(chunks(samples)) for client, samples in pairs}
    while left:
        for client in select.select(list(left), [], [], 640 / RATE)[0]:
            del left[client]
        for client, pieces in list(left.items()):
            if piece := next(pieces, None):
                client.tell(piece)
            else:
                del left[client]
    return [client.transcript() for client, _ in pairs]


def words(text):
    return re.findall("[a-z]+", text.lower())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("wyoming")) as server:
        yield server


@pytest.fixture
def connect(server):
    with ExitStack() as clients:
        yield lambda port=None: clients.enter_context(Client(port or server.port()))


def test_it_tells_home_assistant_that_it_ends_the_turn_itself(connect):
    client = connect()
    client.tell(Event("not-invented-yet"), Describe())
    (program,) = Info.from_event(client.read()).asr
    assert program.requires_external_vad is False
    assert [(model.installed, model.languages) for model in program.models] == [(True, ["en"])]
    assert program.models[0].attribution.name == "Moonshine AI"


def test_live_satellites_are_each_answered_without_audio_stop(connect, server):
    babble = " ".join(["one two three four five six seven eight nine ten"] * 4)
    spoken = [recording(0.3, LIGHT, 6), recording(0.6, TIME, 6), recording(9), recording(babble)]
    clients = [connect() for _ in spoken]
    light, clock, silent, endless = speak_live(*zip(clients, spoken, strict=True))
    assert (words(light.text), words(clock.text)) == (words(LIGHT), words(TIME))
    assert (silent.text, silent.context["t"]) == ("", pytest.approx(2, abs=0.6))
    assert endless.text
    assert endless.context["t"] == pytest.approx(5, abs=0.6)
    assert "lights" not in server.log


def test_a_run_gets_one_transcript_and_the_connection_can_be_used_again(connect):
    client = connect()
    speak_live((client, recording(0.3, TIME, 6)))
    client.tell(*chunks(recording(TIME, 1)), AudioStop())
    assert words(client.upload(recording(0.3, LIGHT)).text) == words(LIGHT)
    assert client.is_served()


@pytest.mark.parametrize("buffered_s", [1.5, 2, 6])
def test_a_burst_of_buffered_audio_does_not_make_a_live_stream_a_recording(connect, buffered_s):
    client, audio = connect(), recording(0.1, LIGHT, 1.2, TIME, 20)
    client.tell(*chunks(audio[: int(buffered_s * RATE)]))
    (transcript,) = speak_live((client, audio[int(buffered_s * RATE) :]))
    assert words(transcript.text) == words(LIGHT)


@pytest.mark.parametrize("stall_s", [0.8, 2.5])
def test_an_upload_that_stalls_loses_no_words(connect, stall_s):
    client = connect()
    for sentence in LIGHT, TIME:
        client.tell(*chunks(recording(0.3, sentence, 1.5)))
        time.sleep(stall_s)
    client.tell(*chunks(recording(0.3, LIGHT)), AudioStop())
    assert words(client.transcript().text) == words(LIGHT + TIME + LIGHT)


@pytest.mark.parametrize("gap_s", [4, 200], ids=["short", "larger than the backlog"])
def test_a_recording_sent_at_once_loses_no_words(connect, gap_s):
    transcript = connect().upload(recording(3, LIGHT, gap_s, TIME))
    assert words(transcript.text) == words(LIGHT + TIME)


def test_a_recording_without_audio_stop_is_answered_too(connect):
    client = connect()
    client.tell(*chunks(recording(0.3, LIGHT, 4)))
    assert words(client.transcript().text) == words(LIGHT)
    client.tell(*chunks(recording(TIME)))
    assert "its transcript is partial" in client.refusal()


def test_audio_stop_with_no_audio_gets_an_empty_transcript(connect):
    assert connect().upload([]).text == ""


@pytest.mark.parametrize(
    ("rate", "width", "channels"), [(22_050, 1, 1), (44_100, 2, 2), (48_000, 3, 2), (16_000, 4, 6)]
)
def test_any_format_gives_the_same_words(connect, rate, width, channels):
    samples = soxr.resample(recording(0.3, LIGHT, 0.3), RATE, rate).repeat(channels)
    data = (samples.astype("<i4") << 16).view(np.uint8).reshape(-1, 4)[:, 4 - width :]
    data = (data ^ 0x80 if width == 1 else data).tobytes()
    client = connect()
    for at in range(0, len(data), 1001):  # which cuts through samples
        client.tell(AudioChunk(rate, width, channels, data[at : at + 1001]))
    client.tell(AudioStop())
    assert words(client.transcript().text) == words(LIGHT)


def test_vad_sensitivity_changes_the_wait(connect):
    quick, relaxed = (
        connect()
        .upload(recording(0.3, "Turn on the", 4), vad_sensitivity=name, context={"satellite": name})
        .context["t"]
        for name in ("aggressive", "relaxed")
    )
    assert quick < relaxed


def test_each_satellite_has_a_profile_that_is_saved_on_sigterm(tmp_path, connect):
    turn = recording(0.3, TIME, 0.3)
    assert connect().upload(turn).context["satellite"] == "client-127.0.0.1"
    with Server(tmp_path, *LOOPBACK) as server:
        first, second = server.port(0), server.port(1)
        for port in first, second, second:
            connect(port).upload(turn)
        connect(first).upload(turn, context={"satellite": "Küche"})
        wait_until(lambda: len(ProfileStore(server.state_dir)) == 3)
        connect(first).upload(turn, context={"satellite": "Küche"})
        connect(first).tell(*chunks(turn[:RATE]))  # still speaking at the SIGTERM
    turns = {user: profile.turns for user, profile in ProfileStore(server.state_dir).items()}
    assert turns == {f"port-{first}": 1, f"port-{second}": 2, "Küche": 2}


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (b'{"type": "audio-chunk", "payload_length": 99999999999}\n', "larger than"),
        (b'{"type": "describe", "data_length": 99999999999}\n', "larger than"),
        (b"x" * 200_000, "header of at most"),
        (b"GET / HTTP/1.1\r\n", "not a Wyoming message"),
        (b"[" * 50_000 + b"\n", "not a Wyoming message"),
        (b'{"type": "ping", "data": 1}\n', "not a Wyoming message"),
        ([AudioChunk(0, 2, 1, b"..")], "rate must be"),
        ([AudioChunk(RATE, 2, 1, b".."), AudioChunk(RATE, 2, 2, b"....")], "changed its format"),
        ([Transcribe(context={"satellite": "../x"})], "satellite must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_and_others_are_still_served(connect, messages, cause):
    client, other = connect(), connect()
    client.write(messages) if isinstance(messages, bytes) else client.tell(*messages)
    assert cause in client.refusal()
    assert other.is_served()


VALUES = st.sampled_from([None, -1, 0, 1, 2, 16_000, 2.5, True, "x", [], {}, {"satellite": 3}])
KEYS = st.sampled_from(["rate", "width", "channels", "context", "vad_sensitivity", "text"])
TYPES = st.sampled_from(["transcribe", "audio-start", "audio-chunk", "audio-stop", "ping", 7])
EVENTS = st.builds(Event, TYPES, st.dictionaries(KEYS, VALUES), st.binary(max_size=9))


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(EVENTS | st.just(chunk(recording(0.1))), max_size=6))
def test_any_order_of_odd_messages_ends_in_an_answer(server, messages):
    with Client(server.port()) as client:
        client.tell(*messages, Describe())
        while client.read().type not in ("info", "error"):
            pass
    assert "Traceback" not in server.log


def test_connections_are_limited_in_number_and_in_idle_time(tmp_path, connect):
    with Server(tmp_path, "--max-connections", "1", "--idle-timeout", "2") as server:
        idle = connect(server.port())
        assert idle.is_served()
        assert "already 1 connections" in connect(server.port()).refusal()
        idle.write(b'{"type": "aud')
        assert "no message for 2 s" in idle.refusal()
        idle.close()
        wait_until(lambda: connect(server.port()).is_served())


def test_systemd_hears_that_it_is_ready_and_alive(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := str(tmp_path / "notify"))
        manager.settimeout(TIMEOUT_S)
        with Server(tmp_path, NOTIFY_SOCKET=address, WATCHDOG_USEC="300000") as server:
            assert manager.recv(99) == b"READY=1"
            assert server.lines_with("listening on")
            assert [manager.recv(99).split()[0] for _ in range(3)] == [b"WATCHDOG=1"] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--recognizer", "none"], "cannot be none"),
        (["--uri", "localhost:10300"], "--uri must look like"),
        (["--uri", "tcp://127.0.0.1:99999"], "--uri must look like"),
        (["--idle-timeout", "nan"], "--idle-timeout must be"),
    ],
)
def test_a_bad_option_is_one_line(capsys, options, cause):
    assert main(["wyoming", *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_port_in_use_is_one_line(server, edgeturn):
    uri = f"tcp://127.0.0.1:{server.port()}"
    result = edgeturn("wyoming", "--uri", uri, "--recognizer", "moonshine")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, "address already in use" in line) == (1, True)


def test_it_waits_for_an_address_that_comes_late(tmp_path):
    own_network = ["unshare", "--map-root-user", "--net"]
    if (
        not shutil.which("ip")
        or subprocess.run([*own_network, "ip", "link", "set", "lo", "up"]).returncode
    ):
        pytest.skip("this machine allows no network namespace")
    options = ["--uri", "tcp://192.0.2.7:10300", "--state-dir", str(tmp_path / "state")]
    wrapper = [*own_network, "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    server = ServiceProcess(tmp_path, options, {}, wrapper=wrapper, subcommand="wyoming")
    try:
        server.await_log("192.0.2.7 is not an address of this machine yet")
        inside = ["nsenter", f"--target={server.pid}", "--user", "--net", "--preserve-credentials"]
        subprocess.run([*inside, "ip", "address", "add", "192.0.2.7", "dev", "lo"], check=True)
        server.await_log("listening on tcp://192.0.2.7:10300")
    finally:
        assert server.stop() == 0


def test_a_second_channel_can_be_the_reference(tmp_path):
    played = echo_scene(talk(6.5), 0, scene(1.5, TIME), delay_s=0.05)
    both = np.c_[played.microphone, played.reference]
    with Server(tmp_path, "--reference-channel", "1") as server:
        with Client(server.port()) as client:
            client.tell(Transcribe(), AudioChunk(RATE, 2, 2, both.tobytes()), AudioStop())
            assert words(client.transcript().text) == words(TIME)
        with Client(server.port()) as client:
            client.tell(chunk(played.microphone[:640]))
            assert "only one channel" in client.refusal()


def test_a_wake_word_is_left_out_with_what_came_before_it_but_is_not_needed(tmp_path):
    with Server(tmp_path, "--wake-word", "hey_jarvis") as server, Client(server.port()) as client:
        woken = client.upload(scene(0.5, TIME, 1.5, "Hey Jarvis,", 0.8, LIGHT, 1))
        assert woken.text == LIGHT
        assert client.upload(scene(0.5, TIME, 1)).text == TIME
