"""The `edgeturn` command.

Each subcommand is a module with `add_arguments(parser)` and `main(args)`. Only the chosen one is
imported, which keeps optional extras out of the service's start-up.
"""

import argparse
import logging
import os
import sys
import traceback
from importlib import import_module

from edgeturn.errors import EdgeturnError
from edgeturn.service.systemd import ServingError

COMMANDS = {
    "run": "listen to a microphone and publish turn events",
    "setup": "find the microphone and loudspeaker, join Home Assistant, write the settings",
    "replay": "run the engine on audio files",
    "models": "list, fetch or install recognizer models",
    "users": "show, enrol, export or forget users",
    "doctor": "check the microphone, models, broker, Home Assistant and state folder",
    "monitor": "watch a running service",
    "evaluate": "score your own recordings and suggest a patience",
    "wyoming": "serve speech-to-text that ends the turn itself",
    "maptask": "talk to it in a browser; record, label and judge dialogues",
}
_NEED_ALSA = ("run", "setup", "doctor")


def main(argv: list[str] | None = None) -> int:
    """Status 1 and 2 wait for the user to mend something. After 70, the units start again."""
    argv = sys.argv[1:] if argv is None else argv
    logging.basicConfig(level=logging.INFO, format="edgeturn: %(message)s")
    try:
        args = _parser(chosen=argv[0] if argv else None).parse_args(argv)
        return args.main(args) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (EdgeturnError, OSError) as error:
        print(f"edgeturn: {error}", file=sys.stderr)
        return os.EX_SOFTWARE if isinstance(error, ServingError) else 1
    except KeyboardInterrupt:
        return 130
    except Exception:
        traceback.print_exc()
        return os.EX_SOFTWARE


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edgeturn", description="Tells a voice assistant when to answer."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            if name in _NEED_ALSA and sys.platform != "linux":
                raise EdgeturnError(
                    f"{name} needs Linux, for its microphone; try replay or maptask"
                )
            module = import_module(f"edgeturn.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    return parser
