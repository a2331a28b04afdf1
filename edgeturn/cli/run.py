"""`edgeturn run`: the service."""

import argparse
import signal
import sys
from typing import Any

from edgeturn.cli.options import DEVICES, RECOGNITION, SATELLITE, add_options, config_from
from edgeturn.cli.printer import print_event
from edgeturn.integrations.fleet import Fleet
from edgeturn.integrations.home_assistant import HomeAssistant
from edgeturn.integrations.meter import Meter
from edgeturn.service.adapter import Adapter
from edgeturn.service.loop import Service


class _Printer(Adapter):
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def on_event(self, event: dict[str, Any]) -> None:
        print_event(event, self._as_json)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(
        parser,
        *DEVICES,
        *SATELLITE,
        "broker",
        "name",
        "state-dir",
        *RECOGNITION,
        "patience",
        "no-learning",
        "home-assistant",
    )
    parser.add_argument(
        "--json", action="store_true", help="print each event as JSON, even into a file or log"
    )


def main(args: argparse.Namespace) -> None:
    config = config_from(args)
    adapters: list[Adapter] = [Meter()]
    if config.home_assistant.discovery:
        adapters.append(HomeAssistant())
    if config.fleet.share_profiles:
        adapters.append(Fleet())
    if args.json or sys.stdout.isatty():  # anywhere else, transcripts would end up in a log
        adapters.append(_Printer(args.json))
    played = None
    if config.assist.url:
        from edgeturn.integrations.assist.satellite import Satellite, with_wake_word

        config = with_wake_word(config)
        adapters.append(satellite := Satellite(config))
        played = satellite.played
    service = Service(config, adapters, played)
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: service.stop())
    service.run()
