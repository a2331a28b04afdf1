"""`edgeturn setup`: from a fresh install to settings that work.

It asks for what it cannot find, and leaves alone what the user has set. It writes no setting until
all has been tried.
"""

import argparse
import os
import sys
from getpass import getpass
from pathlib import Path
from typing import Any

from edgeturn.cli.options import SATELLITE, add_options, given_settings, overridden
from edgeturn.config import Config, load_config
from edgeturn.doctor import loudspeaker
from edgeturn.doctor.assist import TEST_SENTENCE
from edgeturn.doctor.sample import spoken_sample
from edgeturn.doctor.settings_file import change_settings, is_set, keep_copy, read_settings
from edgeturn.downloads.install import install
from edgeturn.durable import write_atomically
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist import home
from edgeturn.integrations.assist.satellite import with_wake_word
from edgeturn.integrations.assist.server import (
    CREDENTIAL,
    AwayError,
    Server,
    TokenError,
    read_token,
)
from edgeturn.integrations.assist.session import Session
from edgeturn.integrations.assist.speech import synthesise
from edgeturn.languages import language_code
from edgeturn.recognizers import store
from edgeturn.recognizers.registry import automatic_choice, describe
from edgeturn.sentences.documents import blaming
from edgeturn.service.loudspeaker import play
from edgeturn.turns.models import Models

DEFAULT_FILE = Path("edgeturn.toml")

Changes = dict[str, Any]  # by setting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, *SATELLITE, "device", "wake-word", "name", "broker")


def main(args: argparse.Namespace) -> None:
    path = args.config or DEFAULT_FILE
    stored = load_config(path) if path.exists() else Config()
    changes = given_settings(args)
    if not (args.assist or stored.assist.url):
        example = "http://homeassistant.local:8123"
        if url := _ask(f"Home Assistant's address, such as {example} (Enter for none): "):
            changes["assist.url"] = url
    server = speech = None
    if (config := overridden(stored, changes)).assist.url:
        server = _log_in(config)
        changes |= {"assist.url": server.url, **_choose_area(server, config)}
        speech = _speech(server, TEST_SENTENCE)
    _fetch_model(config)
    sound = speech or spoken_sample().tobytes()
    changes |= _find_devices(config, path, changes, sound)
    config = overridden(stored, changes)
    Models.load(with_wake_word(config) if server else config)
    if server and server.token() != _stored_token(stored):
        changes["assist.token_file"] = _keep_token(server.token(), path.parent)
    else:
        changes.pop("assist.token_file", None)
    _write(path, changes)
    if server:
        _greet(server, config)
    if _holds_credentials(path.parent):
        print("Next: sudo systemctl enable --now edgeturn (or restart it, if it is running)")
    else:
        print(f"Next: edgeturn run --config {path}")


def _ask(question: str) -> str:
    """Nothing where there is nobody to ask."""
    try:
        return input(question).strip() if sys.stdin.isatty() else ""
    except EOFError:
        return ""


def _stored_token(config: Config) -> str | None:
    try:
        return read_token(config.assist)
    except EdgeturnError:
        return None


def _log_in(config: Config) -> Server:
    server = Server(config.assist)
    has_token = bool(_stored_token(config))
    while True:
        if not has_token and sys.stdin.isatty():
            print(f"Make a long-lived access token at {server.url}/profile/security")
            server = Server(config.assist, getpass("and paste it here (it stays hidden): "))
        server.token()
        try:
            with Session.opened(server):
                print(f"Logged in to {server.url}")
                return server
        except AwayError as error:
            if not (isinstance(error, TokenError) and sys.stdin.isatty()):
                raise EdgeturnError(f"Home Assistant at {server.url}: {error}") from None
            print("Home Assistant refuses the token.")
            has_token = False


def _choose_area(server: Server, config: Config) -> Changes:
    with blaming("Home Assistant"), Session.opened(server) as session:
        area, device = config.assist.area, home.find_device(session, config.name)
        if not (area or (device and device.area)):
            names = ", ".join(each["name"] for each in home.areas_of(session))
            area = names and _ask(f"Which area is this device in? {names} (Enter for none): ")
        if not area:
            return {}
        home.place_device(session, config.name, area)
        return {"assist.area": area}


def _speech(server: Server, text: str) -> bytes:
    with blaming("Home Assistant"), Session.opened(server) as session:
        pipeline = home.find_pipeline(session)
    with blaming(f"Home Assistant's {pipeline.tts_engine}"):
        return b"".join(synthesise(server, pipeline, text)) if pipeline.tts_engine else b""


def _fetch_model(config: Config) -> None:
    settings = config.recognizer
    model = (describe(settings.name) or automatic_choice(settings)).model
    is_english = language_code(settings.language) in (None, "en")
    if model and is_english and model not in store.installed_models(settings.models_dir):
        print(f"Fetching the speech recognizer, {model}")
        install(model, settings.models_dir or store.default_models_dir())


def _find_devices(config: Config, path: Path, changes: Changes, sound: bytes) -> Changes:
    settings = read_settings(path)
    has_input, has_output = (
        name in changes or is_set(settings, name)
        for name in ("microphone.device", "playback.device")
    )
    inputs = [config.microphone.device] if has_input else loudspeaker.microphones()
    if not inputs:
        raise EdgeturnError("no microphone gives sound; plug one in, or stop what holds it")
    if not config.assist.url or (has_output and len(inputs) == 1):
        return {"microphone.device": inputs[0]}
    outputs = [config.playback.device] if has_output else loudspeaker.loudspeakers()
    print("Playing a test on each loudspeaker, and listening for it")
    if not (pair := loudspeaker.find_pair(inputs, outputs, config.microphone, sound)):
        raise EdgeturnError(
            "no microphone hears a loudspeaker; turn that up in alsamixer, or name both: --device "
            f"({', '.join(inputs)}) and --playback-device ({', '.join(outputs) or 'there is none'})"
        )
    return {"microphone.device": pair[0], "playback.device": pair[1]}


def _holds_credentials(folder: Path) -> bool:
    """As the packaged service's folder does. systemd reads them there, as the service may not."""
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    return bool(credentials) and Path(str(credentials)).resolve() == folder.resolve()


def _keep_token(token: str, folder: Path) -> str | None:
    """Returns the setting that leads to it."""
    keep_copy(folder / CREDENTIAL)
    write_atomically(folder / CREDENTIAL, f"{token}\n".encode())
    print(f"The token is in {folder / CREDENTIAL}, which only its owner can read")
    return None if _holds_credentials(folder) else CREDENTIAL


def _write(path: Path, changes: Changes) -> None:
    if words := changes.get("wake_word.models"):  # a path in the file starts at its folder
        files = [str(Path(each).resolve()) if Path(each).is_file() else each for each in words]
        changes["wake_word.models"] = files
    copy = change_settings(path, changes)
    print(f"In {path}:" if not copy else f"In {path}, whose last version is {copy.name}:")
    for name, value in changes.items():
        if value is not None:
            print(f"  {name} = {value}")


def _greet(server: Server, config: Config) -> None:
    words = [each.stem.replace("_", " ") for each in with_wake_word(config).wake_word.models]
    if speech := _speech(server, "Hello. This device is set up."):
        play(config.playback.device, speech)
    else:
        print("The voice assistant has no text-to-speech, so replies will be only tones.")
    print(f'Once it runs, say: "{", ".join([*words[:1], "what time is it?"])}"')
