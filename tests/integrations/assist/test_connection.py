"""The address and the token, as users give them, and where the token goes."""

import logging
from dataclasses import replace

import pytest

from edgeturn.config import AssistSettings, Config, MqttSettings, TurnSettings
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist import link, tones
from edgeturn.integrations.assist.home import find_pipeline
from edgeturn.integrations.assist.satellite import with_wake_word
from edgeturn.integrations.assist.server import Server
from edgeturn.integrations.assist.session import Session
from edgeturn.integrations.assist.speech import spoken
from examples.rig import wait_until
from tests.integrations.assist.stand_in import TOKEN, StandIn

SATELLITE = Config(assist=AssistSettings("http://home.invalid"))


@pytest.fixture
def connect(stack, monkeypatch):
    monkeypatch.setattr(link, "RETRY_S", 0.05)

    def connect(settings):
        connection = link.AssistLink(Server(settings), "kitchen", lambda names: None)
        stack.callback(connection.stop)
        connection.start()
        return connection

    return connect


def warnings(caplog):
    return [each.message for each in caplog.records if each.levelno >= logging.WARNING]


@pytest.mark.parametrize(
    "url", ["home.invalid:8123", " HTTP://Home.invalid:8123/\n", "http://home.invalid:8123/a/0?b=1"]
)
def test_an_address_as_a_browser_shows_it(url):
    assert Server(AssistSettings(url)).url == "http://home.invalid:8123"


@pytest.mark.parametrize("url", ["ftp://a", "http://ada:secret@a", "http://a:b", "a b", "http://"])
def test_a_bad_address_is_refused_and_not_repeated(url):
    with pytest.raises(EdgeturnError, match=r"assist\.url must be") as refusal:
        Server(AssistSettings(url))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("saved", ["\ufeffa.b\r\n", ' "a.b" \n', "Bearer a.b"])
def test_a_token_as_it_is_pasted(tmp_path, saved):
    (tmp_path / "token").write_bytes(saved.encode())
    assert Server(replace(SATELLITE.assist, token_file=tmp_path / "token")).token() == "a.b"


def test_a_refused_token_is_logged_once_and_not_tried_again_until_it_changes(
    home, connect, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "token").write_text("a.revoked.token")
    connection = connect(replace(home.settings, token_file=tmp_path / "token"))
    wait_until(lambda: "refuses the token" in connection.problem)
    (tmp_path / "draft").write_text(token := home.settings.token_file.read_text())
    (tmp_path / "draft").replace(tmp_path / "token")
    wait_until(lambda: connection.assist)
    assert getattr(home, "logins", 2) == 2
    assert len(warnings(caplog)) == 1
    assert "revoked" not in caplog.text and token not in caplog.text


def test_it_goes_on_without_the_names_and_an_unknown_area(stand_in, connect, caplog):
    stand_in.is_admin = False
    connection = connect(replace(stand_in.settings, area="Attic"))
    wait_until(lambda: len(warnings(caplog)) == 2)
    assert "no area called 'Attic'; it has 'Bedroom'" in warnings(caplog)[0]
    assert "must be an administrator's" in warnings(caplog)[1]
    assert connection.assist


def test_no_redirect_proxy_or_speech_address_takes_the_token_elsewhere(
    stand_in, tmp_path, stack, monkeypatch
):
    other = StandIn(tmp_path / "other")
    other.start()
    stack.callback(other.stop)
    for name in "http_proxy", "ws_proxy":
        monkeypatch.setenv(name, other.settings.url)
    monkeypatch.setenv("no_proxy", "")
    server = Server(stand_in.settings)
    with Session.opened(server) as session:
        pipeline = find_pipeline(session)

    def speech():
        sound = spoken(server, pipeline, "Hello.")
        return wait_until(lambda: sound.take(1 << 20))

    assert speech() != tones.TROUBLE
    assert stand_in.authorised == ["/api/tts_get_url"]
    stand_in.speech_path = f"{other.settings.url}/api/tts_proxy/0.wav"
    assert speech() == tones.TROUBLE
    stand_in.redirect = other.settings.url
    assert speech() == tones.TROUBLE
    with pytest.raises(EdgeturnError, match="redirect") as refusal, Session.opened(server):
        pass
    assert TOKEN not in str(refusal.value)
    assert (other.logins, other.authorised) == (0, [])


def test_a_satellite_has_a_wake_word_and_no_broker_unless_it_is_told_otherwise():
    assert with_wake_word(SATELLITE).mode == "on_request"
    assert not with_wake_word(SATELLITE).uses_broker
    assert replace(SATELLITE, mqtt=MqttSettings("localhost:1883")).uses_broker
    with_a_button = with_wake_word(replace(SATELLITE, turns=TurnSettings(mode="on_request")))
    assert with_a_button.uses_broker and not with_a_button.wake_word.models
    always = replace(SATELLITE, assist=replace(SATELLITE.assist, open_microphone=True))
    assert with_wake_word(always).mode == "always"
