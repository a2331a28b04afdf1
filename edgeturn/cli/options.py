"""Options that several subcommands share, and the config that they lead to."""

import argparse
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

from edgeturn.config import Config, RecognizerName, load_config
from edgeturn.schema import convert

_RECOGNIZERS = ", ".join(get_args(RecognizerName)).replace("_", "-")

# Each option, the setting that it overrides, and how argparse takes it.
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "recognizer": (
        "recognizer.name",
        {"metavar": "NAME", "help": f"one of {_RECOGNIZERS} (default: auto)"},
    ),
    "transcriber": (
        "transcriber.uri",
        {"metavar": "URI", "help": "your own recognizer: tcp://HOST:PORT or http(s)://…/v1"},
    ),
    "sentences": (
        "sentences",
        {
            "action": "append",
            "metavar": "FILE",
            "help": "what users are expected to say: YAML, .txt or home-assistant; repeatable",
        },
    ),
    "wake-word": (
        "wake_word.models",
        {
            "action": "append",
            "metavar": "NAME",
            "help": "okay_nabu, hey_jarvis, hey_mycroft, alexa or a model's file; repeatable",
        },
    ),
    "patience": (
        "turns.patience",
        {"type": float, "help": "above 1 cuts off less, below 1 answers sooner (default: 1)"},
    ),
    "no-learning": (
        "profiles.learn",
        {"action": "store_false", "default": None, "help": "use profiles, but never change them"},
    ),
    "state-dir": ("state_dir", {"metavar": "D", "help": "where profiles are kept"}),
    "models-dir": (
        "recognizer.models_dir",
        {"metavar": "D", "help": "default: $EDGETURN_MODELS, or ~/.local/share/edgeturn/models"},
    ),
    "device": ("microphone.device", {"metavar": "ALSA_NAME", "help": "the microphone"}),
    "reference-channel": (
        "reference.channel",
        {"type": int, "metavar": "N", "help": "has what is played, for echo cancellation; from 0"},
    ),
    "reference-device": (
        "reference.device",
        {"metavar": "ALSA_NAME", "help": "or a device that has what is played"},
    ),
    "playback-device": (
        "playback.device",
        {"metavar": "ALSA_NAME", "help": "the loudspeaker, for Assist's replies"},
    ),
    "assist": (
        "assist.url",
        {"metavar": "URL", "help": "be a satellite of this Home Assistant"},
    ),
    "token-file": ("assist.token_file", {"metavar": "F", "help": "holds its access token"}),
    "area": ("assist.area", {"metavar": "NAME", "help": "this device's area there"}),
    "broker": ("mqtt.broker", {"metavar": "HOST:PORT", "help": "default: localhost:1883"}),
    "name": ("name", {"help": "this device's name in topics (default: the host name)"}),
    "home-assistant": (
        "home_assistant.discovery",
        {"action": "store_true", "default": None, "help": "announce it to Home Assistant"},
    ),
}

RECOGNITION = ("wake-word", "recognizer", "transcriber", "sentences")
DEVICES = ("device", "reference-device", "reference-channel")
SATELLITE = ("assist", "token-file", "area", "playback-device")


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Adds `--config` and the named options, which override it."""
    parser.add_argument("--config", type=Path, metavar="F", help="a TOML file of settings")
    for name in names:
        parser.add_argument(f"--{name}", **_OPTIONS[name][1])


def add_action(actions: Any, name: str, summary: str, *options: str) -> argparse.ArgumentParser:
    """A subcommand's own subcommand. Having no defaults, it keeps the options that came before."""
    action = actions.add_parser(name, help=summary, argument_default=argparse.SUPPRESS)
    add_options(action, *options)
    return action


def config_from(args: argparse.Namespace) -> Config:
    return overridden(load_config(args.config) if args.config else Config(), given_settings(args))


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The values of the options that were given, by the name of their setting."""
    values = {
        setting: getattr(args, name.replace("-", "_"), None)
        for name, (setting, _) in _OPTIONS.items()
    }
    return {setting: value for setting, value in values.items() if value is not None}


def overridden(config: Config, settings: dict[str, Any]) -> Config:
    for name, (setting, _) in _OPTIONS.items():
        if setting in settings:
            config = _override(config, setting.split("."), settings[setting], f"--{name}")
    return config


def _override(section: Any, keys: list[str], value: object, option: str) -> Any:
    key, *deeper = keys
    if deeper:
        return replace(section, **{key: _override(getattr(section, key), deeper, value, option)})
    hint = next(field.type for field in fields(section) if field.name == key)
    return replace(section, **{key: convert(hint, value, option)})
