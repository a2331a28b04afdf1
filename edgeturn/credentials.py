"""Secrets, which come from files and never from settings or the command line."""

import os
from pathlib import Path

from edgeturn.errors import EdgeturnError

MAX_SECRET_CHARACTERS = 16_384  # a signed token can run to a few thousand


def read_secret(path: Path | None, credential: str, what: str) -> str | None:
    """The first line of `path`, or else of the systemd credential; None if there is none.

    `what` names the secret in errors, as in "the password file …".
    """
    if not path and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        path = next(Path(folder).glob(credential), None)
    if not path:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            secret = file.readline(MAX_SECRET_CHARACTERS + 1).rstrip("\n")
    except OSError as error:
        raise EdgeturnError(f"the {what} file {path}: {error.strerror}") from None
    except UnicodeError:
        raise EdgeturnError(f"the {what} file {path} is not UTF-8 text") from None
    if len(secret) > MAX_SECRET_CHARACTERS:
        raise EdgeturnError(f"the {what} in {path} is over {MAX_SECRET_CHARACTERS} characters")
    return secret or None
