"""`edgeturn wyoming`: speech-to-text for Home Assistant, with edgeturn's timing."""

import argparse
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from edgeturn.cli.options import RECOGNITION, add_options, config_from
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.wyoming.server import Server
from edgeturn.schema import between, convert

DEFAULT_URI = "tcp://127.0.0.1:10300"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--uri",
        action="append",
        metavar="tcp://HOST:PORT",
        help=f"where to listen; repeat it for a port per satellite (default: {DEFAULT_URI})",
    )
    parser.add_argument("--max-connections", type=int, default=64, metavar="N", help="default: 64")
    parser.add_argument(
        "--idle-timeout",
        type=float,
        default=30.0,
        metavar="S",
        help="close a connection that sends nothing for this long (default: 30)",
    )
    add_options(parser, *RECOGNITION, "reference-channel", "patience", "state-dir", "no-learning")


def main(args: argparse.Namespace) -> None:
    Server(
        config_from(args),
        [_address(uri) for uri in args.uri or [DEFAULT_URI]],
        convert(Annotated[int, between(1, 512)], args.max_connections, "--max-connections"),
        convert(Annotated[float, between(0.1, 3600)], args.idle_timeout, "--idle-timeout"),
    ).run()


def _address(uri: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(uri)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    raise EdgeturnError(f"--uri must look like {DEFAULT_URI}, not {uri!r}")
