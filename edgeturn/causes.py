"""Why a connection failed, in a few words for a log."""

import os
import socket
import ssl


def cause_of(error: Exception) -> str:
    """Empty for a timeout."""
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {getattr(error, 'verify_message', None) or error.reason}"
    if isinstance(error, socket.gaierror):
        return str(error.strerror)
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)  # asyncio's own words name no cause
    return "" if isinstance(error, TimeoutError) else str(error) or "the connection was lost"
