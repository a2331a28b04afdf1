"""`edgeturn doctor`: finds what is wrong with a device, and says how to mend it."""

import argparse
import logging
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Annotated

from edgeturn.cli.options import DEVICES, RECOGNITION, SATELLITE, add_options, config_from
from edgeturn.config import Config, TranscriberSettings
from edgeturn.doctor.broker import check_service, look_at_broker
from edgeturn.doctor.finding import Finding
from edgeturn.doctor.microphone import check_microphone
from edgeturn.doctor.recognizers import check_recognizers
from edgeturn.doctor.state import check_state_folder
from edgeturn.doctor.transcriber import check_transcriber
from edgeturn.errors import EdgeturnError
from edgeturn.schema import between, convert
from edgeturn.service.broker import Broker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, *DEVICES, *SATELLITE, "broker", "name", "state-dir", *RECOGNITION)
    parser.add_argument("--seconds", type=float, default=3, help="how long to listen (default: 3)")


def main(args: argparse.Namespace) -> int:
    seconds = convert(Annotated[float, between(0.5, 30)], args.seconds, "--seconds")
    logging.getLogger("edgeturn.recognizers").setLevel(logging.WARNING)
    logging.getLogger("edgeturn.transcribers").setLevel(logging.ERROR)  # a finding says it
    logging.getLogger("edgeturn.service").setLevel(logging.ERROR)
    failed = False
    for finding in _findings(config_from(args), seconds):
        print(finding, flush=True)
        failed |= finding.verdict == "FAIL"
    return int(failed)


def _findings(config: Config, seconds: float) -> Iterator[Finding]:
    service_online = None  # only a broker knows
    if config.uses_broker:
        service_online = yield from _check_broker(config)
    yield from check_microphone(config, seconds, service_online)
    if config.assist.url:
        from edgeturn.doctor.assist import check_assist
        from edgeturn.integrations.assist.satellite import with_wake_word

        config = with_wake_word(config)
        yield from check_assist(config)
    yield from check_recognizers(replace(config, transcriber=TranscriberSettings()))
    yield from check_transcriber(config.transcriber)
    yield check_state_folder(config.state_dir)


def _check_broker(config: Config) -> Generator[Finding, None, bool]:
    """Returns whether the service is online there."""
    try:
        sighting = look_at_broker(config)
    except EdgeturnError as error:
        remedy = "start one (apt install mosquitto), or check --broker and the [mqtt] settings"
        yield Finding("FAIL", "broker", str(error), remedy)
        return False
    yield Finding("ok", "broker", str(Broker(config.mqtt)))
    yield from check_service(config.name, sighting)
    return sighting.online
