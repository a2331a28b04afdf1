"""A broker, a microphone, services and subscribers that are all cleared away together."""

import signal
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from examples.rig.microphone import FakeMicrophone
from examples.rig.mosquitto import Mosquitto
from examples.rig.process import ServiceProcess
from examples.rig.subscriber import Subscriber

NAME = "kitchen"


class Rig(ExitStack):
    """Use it in a `with`. For another kind of microphone, assign one before `run`."""

    def __init__(self, folder: Path, speed: int = 1) -> None:
        super().__init__()
        self.folder = folder
        self.state_dir = folder / "state"
        self.microphone = FakeMicrophone(folder, speed=speed)
        self.services: list[ServiceProcess] = []
        self.broker = Mosquitto(folder)
        self.callback(self.broker.stop)
        self.broker.start()

    def subscribe(self, name: str = NAME, **more: Any) -> Subscriber:
        subscriber = Subscriber(self.broker.port, name, **more)
        self.callback(subscriber.close)
        return subscriber

    def options(self, config: str = "") -> list[str]:
        """What points a command at this rig. `config` is TOML."""
        path = self.folder / f"edgeturn-{len(self.services)}.toml"
        path.write_text(config)
        return [
            *("--config", str(path)),
            *("--broker", self.broker.address),
            *("--name", NAME),
            *("--state-dir", str(self.state_dir)),
            *("--recognizer", "none"),
        ]

    def run(
        self,
        *options: str,
        config: str = "",
        environment: Mapping[str, str] = {},
        **more: Any,
    ) -> ServiceProcess:
        """Starts the service. `options` override the rig's own; `more` goes to ServiceProcess."""
        environment = {**self.microphone.environment, **environment}
        service = ServiceProcess(
            self.folder, [*self.options(config), *options], environment, **more
        )
        self.services.append(service)
        self.callback(service.stop, signal.SIGKILL)
        return service
