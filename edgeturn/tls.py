"""How the servers that edgeturn connects to are checked."""

import ssl
from pathlib import Path


def client_context(ca_file: Path | None = None) -> ssl.SSLContext:
    """Checks the chain, the dates and the name, by `ca_file` or else the system's authorities."""
    context = ssl.create_default_context(cafile=ca_file)
    # Python 3.13 sets this, and then refuses an authority made as mosquitto's manual says.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
