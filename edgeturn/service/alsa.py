"""What microphones and loudspeakers share of ALSA."""

import ctypes
from functools import cache

import alsaaudio

from edgeturn.errors import EdgeturnError


def devices(direction: int) -> list[str]:
    quieten()
    return [name for name in alsaaudio.pcms(direction) if name != "null"]


@cache
def quieten() -> None:
    """libasound would print several lines at every try of a missing device.

    One of its own harmless functions becomes the error handler: a Python callback would need
    writable code, which the service's sandbox forbids.
    """
    alsa = ctypes.CDLL("libasound.so.2")
    alsa.snd_lib_error_set_handler(alsa.snd_asoundlib_version)


def failure(error: alsaaudio.ALSAAudioError) -> EdgeturnError:
    return EdgeturnError(str(error).partition(" [")[0])  # the device's name follows
