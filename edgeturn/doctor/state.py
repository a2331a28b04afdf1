"""Checks that the state folder can be written."""

import os
import shutil
import tempfile
from pathlib import Path

from edgeturn.doctor.finding import Finding

MIN_FREE_BYTES = 5_000_000


def check_state_folder(folder: Path) -> Finding:
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing) as probe:
            os.write(probe.fileno(), b"probe")
        free = shutil.disk_usage(existing).free
    except OSError as error:
        remedy = "run this as the service's user, mend the disk, or choose another --state-dir"
        return Finding("FAIL", "state", f"{folder}: {error.strerror}", remedy)
    text = f"{folder}, {free / 1e6:,.0f} MB free"
    if free < MIN_FREE_BYTES:
        return Finding("FAIL", "state", text, "free some space")
    return Finding("ok", "state", text)
