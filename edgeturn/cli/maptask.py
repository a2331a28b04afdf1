"""`edgeturn maptask`: the Map Task in a browser, on loopback."""

import argparse
import os
import socket
from pathlib import Path
from typing import Annotated

from edgeturn.cli.options import add_options, config_from
from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.extras import require
from edgeturn.schema import between, convert

HOST = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=8765, metavar="P", help="0 takes a free one (default: 8765)"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("maptask-recordings"),
        metavar="FOLDER",
        help="where dialogues go, if their speakers agree (default: maptask-recordings)",
    )
    parser.add_argument(
        "--condition",
        choices=("trained", "random"),
        help="use only this one (default: both, in a hidden order)",
    )
    parser.add_argument(
        "--max-minutes", type=float, default=10.0, metavar="M", help="of a dialogue (default: 10)"
    )
    parser.add_argument(
        "--max-mb", type=float, default=4000.0, metavar="MB", help="of the folder (default: 4000)"
    )
    add_options(parser, "recognizer", "patience", "models-dir")


def main(args: argparse.Namespace) -> None:
    for module in "aiohttp", "scipy", "sklearn":
        require(module, "maptask")
    from aiohttp.web import run_app

    from edgeturn.maptask.folder import open_folder
    from edgeturn.maptask.server import make_app
    from edgeturn.maptask.study import Study
    from edgeturn.maptask.voice import check_voice
    from edgeturn.turns.models import Models

    port = convert(Annotated[int, between(0, 65535)], args.port, "--port")
    minutes = convert(Annotated[float, between(0.1, 30)], args.max_minutes, "--max-minutes")
    max_mb = convert(Annotated[float, between(1, 100_000)], args.max_mb, "--max-mb")
    given = config_from(args)
    # Only these: the page promises that audio stays here, which a transcriber would break.
    config = Config(turns=given.turns, recognizer=given.recognizer, words=given.words)
    check_voice()
    with _listen(port) as listening:
        models = Models.load(config)
        with open_folder(args.out.absolute(), max_mb, models.networks) as folder:
            app = make_app(Study(config, models, folder, 60 * minutes, args.condition))
            address = f"http://{HOST}:{listening.getsockname()[1]}/"
            greeting = f"Open {address} in a browser. Ctrl-C stops."
            run_app(
                app, sock=listening, access_log=None, print=lambda _: print(greeting, flush=True)
            )


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise EdgeturnError(f"cannot use port {port}: {cause}; name another with --port") from None
