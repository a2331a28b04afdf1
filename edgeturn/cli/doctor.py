"""`edgeturn doctor`: finds what is wrong with a device, and says how to mend it."""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from edgeturn.cli.options import DEVICES, RECOGNITION, add_options, config_from
from edgeturn.config import Config, TranscriberSettings
from edgeturn.doctor.broker import check_service, look_at_broker
from edgeturn.doctor.finding import Finding
from edgeturn.doctor.microphone import check_microphone
from edgeturn.doctor.recognizers import check_recognizers
from edgeturn.doctor.state import check_state_folder
from edgeturn.doctor.transcriber import check_transcriber
from edgeturn.errors import EdgeturnError
from edgeturn.schema import between, convert


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, *DEVICES, "broker", "name", "state-dir", *RECOGNITION)
    parser.add_argument("--seconds", type=float, default=3, help="how long to listen (default: 3)")


def main(args: argparse.Namespace) -> int:
    seconds = convert(Annotated[float, between(0.5, 30)], args.seconds, "--seconds")
    logging.getLogger("edgeturn.recognizers").setLevel(logging.WARNING)
    logging.getLogger("edgeturn.transcribers").setLevel(logging.ERROR)  # a finding says it
    logging.getLogger("edgeturn.service").setLevel(logging.ERROR)
    failed = False
    for finding in _findings(config_from(args), seconds):
        print(f"{finding.verdict:5} {finding.subject:11} {finding.text}", flush=True)
        if finding.remedy:
            print(f"{'':17} -> {finding.remedy}")
        failed |= finding.verdict == "FAIL"
    return int(failed)


def _findings(config: Config, seconds: float) -> Iterator[Finding]:
    service_online = False
    try:
        sighting = look_at_broker(config)
    except EdgeturnError as error:
        remedy = "start one (apt install mosquitto), or check --broker and the [mqtt] settings"
        yield Finding("FAIL", "broker", str(error), remedy)
    else:
        service_online = sighting.online
        yield Finding("ok", "broker", config.mqtt.broker)
        yield from check_service(config.name, sighting)
    yield from check_microphone(config, seconds, service_online)
    yield from check_recognizers(replace(config, transcriber=TranscriberSettings()))
    yield from check_transcriber(config.transcriber)
    yield check_state_folder(config.state_dir)
