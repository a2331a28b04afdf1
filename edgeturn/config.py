"""Every setting, with its default. `config/edgeturn.toml` explains them."""

import os
import re
import socket
import tomllib
from dataclasses import dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from edgeturn.controls import Patience
from edgeturn.errors import EdgeturnError
from edgeturn.schema import Rule, between, build

MAX_FILE_BYTES = 1 << 20

# A name is one level of an MQTT topic, and part of Home Assistant's ids.
Name = Annotated[
    str, Rule(re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch, "1 to 64 of A-Z a-z 0-9 _ -")
]
AlsaName = Annotated[str, Rule(lambda name: name and name.isprintable(), "an ALSA name")]
Channel = Annotated[int, between(0, 31)]
Mode = Literal["always", "on_request"]
RecognizerName = Literal["auto", "vosk", "moonshine", "moonshine_base", "none"]
_MQTT_NEEDS = {
    "password_file": "username",
    "ca_file": "tls",
    "cert_file": "tls",
    "key_file": "cert_file",
}


def host_name() -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().split(".")[0]) or "edgeturn"


def _state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "edgeturn"


@dataclass(frozen=True)
class TurnSettings:
    patience: Patience = 1.0
    mode: Mode = "always"
    restore: bool = True
    echo_cancelled: bool = False
    max_turn_s: Annotated[float, between(2, 120)] = 45.0
    listen_timeout_s: Annotated[float, between(0.1, 600)] = 8.0


@dataclass(frozen=True)
class WakeWordSettings:
    models: tuple[Path, ...] = ()  # each a built-in model's name, or a file
    threshold: Annotated[float, between(0.01, 0.99)] | None = None
    required: bool = True


@dataclass(frozen=True)
class VoiceSettings:
    one_per_turn: bool = True
    identify: bool = True


@dataclass(frozen=True)
class ProfileSettings:
    learn: bool = True


@dataclass(frozen=True)
class RecognizerSettings:
    name: RecognizerName = "auto"
    models_dir: Path | None = None
    vosk_model: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class TranscriberSettings:
    uri: str | None = None
    model: str | None = None
    key_file: Path | None = None
    timeout_s: Annotated[float, between(0.1, 60)] = 3.0


@dataclass(frozen=True)
class DomainWords:
    """The user's own words and phrases, by class."""

    room: tuple[str, ...] = ()
    device: tuple[str, ...] = ()
    place: tuple[str, ...] = ()
    name: tuple[str, ...] = ()


@dataclass(frozen=True)
class MicrophoneSettings:
    device: AlsaName = "default"
    channel: Channel | None = None


@dataclass(frozen=True)
class ReferenceSettings:
    """Where the loudspeaker's signal can be read. Without a `device`, it is the microphone's."""

    device: AlsaName | None = None
    channel: Channel | None = None

    @property
    def is_set(self) -> bool:
        return self.device is not None or self.channel is not None

    @property
    def own_channel(self) -> int | None:
        """The reference among the channels of the microphone, a file or a stream."""
        return None if self.device else self.channel


@dataclass(frozen=True)
class PlaybackSettings:
    device: AlsaName = "default"


@dataclass(frozen=True)
class AssistSettings:
    """With a `url`, the service is a Home Assistant satellite."""

    url: str | None = None
    token_file: Path | None = None
    ca_file: Path | None = None
    area: str | None = None
    pipeline: str | None = None
    timeout_s: Annotated[float, between(0.5, 120)] = 15.0
    chime: bool = True
    open_microphone: bool = False


@dataclass(frozen=True)
class MqttSettings:
    broker: str | None = None
    username: str | None = None
    password_file: Path | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        # Quietly ignored, any of these would leave a connection less safe than its owner thinks.
        for name, needed in _MQTT_NEEDS.items():
            if getattr(self, name) and not getattr(self, needed):
                raise EdgeturnError(f"mqtt.{name} has no effect unless mqtt.{needed} is set")


@dataclass(frozen=True)
class HomeAssistantSettings:
    discovery: bool = False
    transcripts: bool = False
    prefix: Name = "homeassistant"


@dataclass(frozen=True)
class FleetSettings:
    share_profiles: bool = False


@dataclass(frozen=True)
class Config:
    name: Name = field(default_factory=host_name)
    state_dir: Path = field(default_factory=_state_dir)
    turns: TurnSettings = TurnSettings()
    recognizer: RecognizerSettings = RecognizerSettings()
    words: DomainWords = DomainWords()
    microphone: MicrophoneSettings = MicrophoneSettings()
    mqtt: MqttSettings = MqttSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    fleet: FleetSettings = FleetSettings()
    transcriber: TranscriberSettings = TranscriberSettings()
    sentences: tuple[Path, ...] = ()
    reference: ReferenceSettings = ReferenceSettings()
    voices: VoiceSettings = VoiceSettings()
    profiles: ProfileSettings = ProfileSettings()
    wake_word: WakeWordSettings = WakeWordSettings()
    assist: AssistSettings = AssistSettings()
    playback: PlaybackSettings = PlaybackSettings()

    def __post_init__(self) -> None:
        channel = self.reference.own_channel
        if channel is not None and channel == self.microphone.channel:
            raise EdgeturnError(f"channel {channel} cannot be both microphone and reference")

    @property
    def mode(self) -> Mode:
        """With a wake word, turns open only on request."""
        wake_word = self.wake_word
        return "on_request" if wake_word.models and wake_word.required else self.turns.mode

    @property
    def uses_broker(self) -> bool:
        """A satellite does without one, unless a setting speaks of it or it waits for `listen`."""
        return (
            not self.assist.url
            or self.mqtt != MqttSettings()
            or self.home_assistant.discovery
            or self.fleet.share_profiles
            or (self.turns.mode == "on_request" and not self.wake_word.models)
        )

    def always_listening(self) -> "Config":
        """For audio that is all meant for it. A wake word is still left out of the text."""
        turns, wake_word = replace(self.turns, mode="always"), self.wake_word
        return replace(self, turns=turns, wake_word=replace(wake_word, required=False))


def load_config(path: Path | str) -> Config:
    """Relative paths in the file start at its folder."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise EdgeturnError(f"{path}: larger than {MAX_FILE_BYTES} bytes")
    try:
        config = build(Config, tomllib.loads(content.decode("utf-8-sig")))
    except (EdgeturnError, ValueError, RecursionError) as error:
        raise EdgeturnError(f"{path}: {error}") from None
    return _anchored(config, Path(path).parent)


def _anchored(value: Any, folder: Path) -> Any:
    """With each relative path taken from `folder`."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{key: _anchored(item, folder) for key, item in vars(value).items()})
    if isinstance(value, tuple):
        return tuple(_anchored(item, folder) for item in value)
    return folder / value if isinstance(value, Path) else value
