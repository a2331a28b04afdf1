#!/usr/bin/python3 -IS
"""/usr/bin/edgeturn: runs on the package's own libraries, and as root on the service's files."""

import os
import sys
from pathlib import Path

PREFIX = Path(__file__).resolve().parents[2]  # "/", unless the package is only unpacked
LIBRARIES = PREFIX / "usr/lib/edgeturn/python{}.{}".format(*sys.version_info)
SETTINGS = PREFIX / "etc/edgeturn"


def run(arguments: list[str]) -> int:
    sys.path.insert(0, str(LIBRARIES))
    sys.path.append("/usr/lib/python3/dist-packages")  # for Debian's PyAV, which reads recordings
    from edgeturn import cli

    os.environ.setdefault("EDGETURN_MODELS", str(PREFIX / "var/lib/edgeturn/models"))
    if os.geteuid() == 0 and arguments and arguments[0] in cli.COMMANDS:
        os.environ.setdefault("CREDENTIALS_DIRECTORY", str(SETTINGS))
        arguments.insert(1, f"--config={SETTINGS / 'edgeturn.toml'}")  # a later one wins
    return cli.main(arguments)


sys.exit(run(sys.argv[1:]))
