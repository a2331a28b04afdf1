#!/usr/bin/python3 -IS
"""/usr/bin/edgeturn: runs on the package's own libraries, and as root on the service's files."""

import os
import sys
import threading
import traceback
from pathlib import Path

PREFIX = Path(__file__).resolve().parents[2]  # "/", unless the package is only unpacked
LIBRARIES = PREFIX / "usr/lib/edgeturn/python{}.{}".format(*sys.version_info)
SETTINGS = PREFIX / "etc/edgeturn"


def run(arguments: list[str]) -> int:
    sys.path.insert(0, str(LIBRARIES))
    from edgeturn import cli

    os.environ.setdefault("EDGETURN_MODELS", str(PREFIX / "var/lib/edgeturn/models"))
    if os.geteuid() == 0 and arguments and arguments[0] in cli.COMMANDS.keys() - {"models"}:
        os.environ.setdefault("CREDENTIALS_DIRECTORY", str(SETTINGS))
        arguments.insert(1, f"--config={SETTINGS / 'edgeturn.toml'}")  # a later one wins
    return cli.main(arguments)


def main() -> int:
    """A crash gets a status of its own: the units restart after it, but not after a plain error."""
    crashed = threading.Event()

    def on_thread_crash(details: threading.ExceptHookArgs) -> None:
        crashed.set()
        threading.__excepthook__(details)

    threading.excepthook = on_thread_crash
    try:
        status = run(sys.argv[1:])
    except Exception:
        traceback.print_exc()
        crashed.set()
    return os.EX_SOFTWARE if crashed.is_set() else status


sys.exit(main())
