"""A microphone for real libasound, made of `fakemic.c`."""

import stat
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soxr

from edgeturn.audio import RATE, Samples
from examples.rig.waiting import wait_until

# How to make each format from 32-bit samples.
_ENCODERS = {
    "S16_LE": lambda wide: (wide >> 16).astype("<i2"),
    "S16_BE": lambda wide: (wide >> 16).astype(">i2"),
    "U16_LE": lambda wide: ((wide >> 16) + 32768).astype("<u2"),
    "S24_LE": lambda wide: (wide >> 8) & 0xFFFFFF,
    "S24_3LE": lambda wide: wide.view(np.uint8).reshape(-1, 4)[:, 1:],
    "S32_LE": lambda wide: wide,
    "FLOAT_LE": lambda wide: (wide / 2**31).astype("<f4"),
}
FORMATS = tuple(_ENCODERS)


@cache
def _plugin() -> tuple[Path, TemporaryDirectory[str]]:
    """The folder is returned too, so that it lasts until exit."""
    folder = TemporaryDirectory(prefix="fakemic-")
    library, source = Path(folder.name, "fakemic.so"), Path(__file__).with_name("fakemic.c")
    flags = ["-O2", "-Wall", "-shared", "-fPIC", "-DPIC"]
    subprocess.run(["cc", *flags, str(source), "-o", str(library), "-lasound"], check=True)
    return library, folder


class FakeMicrophone:
    """The ALSA device `default` (and `plugged`, behind `plug`) of a process with `environment`.

    It starts plugged in. Sound is on `live_channel`, or on all; `speed` hurries its clock.
    When no sound is queued it gives zeros. With `ticks` they have a faint tick each second, or else
    the service would go offline while a slow test prepares its next step. With `repeats`, it gives
    the same sound each time that it is opened. Under another `name`, it joins the folder's default.
    With `in_room` it also hears the folder's loudspeakers.
    """

    def __init__(
        self,
        folder: Path,
        rate: int = RATE,
        channels: int = 1,
        format: str = "S16_LE",
        live_channel: int | None = None,
        speed: int = 1,
        ticks: bool = True,
        repeats: bool = False,
        name: str = "default",
        in_room: bool = False,
    ) -> None:
        self._rate, self._channels, self._format = rate, channels, format
        self._live_channel = live_channel
        self._file = folder / ("microphone.raw" if name == "default" else f"{name}.raw")
        self.environment = {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")}
        with (folder / "alsa.conf").open("w" if name == "default" else "a") as file:
            file.write(
                f'pcm_type.fakemic.lib "{_plugin()[0]}"\n'
                f'pcm.{name} {{ type fakemic; file "{self._file}"; rate {rate}\n'
                f'  channels {channels}; format "{format}"; speed {speed}; ticks {ticks:d}\n'
                f'  air "{folder / "air" if in_room else ""}"\n'
                f'  repeats {repeats:d}; hint.description "A fake microphone" }}\n'
                "pcm.plugged { type plug; slave.pcm default }\n"
            )
        self.plug_in()

    def play(self, samples: Samples) -> None:
        """Queues sound after what is playing. It may have a column for each channel."""
        with self._file.open("ab") as file:
            file.write(self._encoded(samples))

    def plug_in(self, samples: Samples | None = None) -> None:
        """`samples` are the very first that the device gives."""
        draft = self._file.with_suffix(".draft")
        draft.write_bytes(b"" if samples is None else self._encoded(samples))
        draft.replace(self._file)

    def unplug(self) -> None:
        self._file.unlink()

    def stall(self, stalled: bool = True) -> None:
        self._file.chmod(0o600 | stat.S_ISVTX * stalled)

    def is_open_in(self, pid: int) -> bool:
        return self._descriptor_in(pid) is not None

    def await_played(self, pid: int, seconds: float) -> None:
        """Until that process has captured so much more of the queued sound."""
        progress = Path(f"/proc/{pid}/fdinfo/{self._descriptor_in(pid)}")

        def position() -> int:
            return int(progress.read_text().split()[1])

        goal = position() + len(self._encoded(np.zeros(round(seconds * RATE), np.int16)))
        wait_until(lambda: position() >= goal, lambda: "the queued sound ran out")

    def _descriptor_in(self, pid: int) -> str | None:
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if descriptor.samefile(self._file):
                    return descriptor.name
        return None

    def _encoded(self, samples: Samples) -> bytes:
        sound = samples * 65536.0
        if self._rate != RATE:
            sound = soxr.resample(sound, RATE, self._rate).clip(-(2**31), 2**31 - 1)
        wide = np.zeros((len(sound), self._channels), "<i4")
        live = range(self._channels) if self._live_channel is None else [self._live_channel]
        wide[:, live] = sound.reshape(len(sound), 1 if sound.ndim == 1 else -1)
        return _ENCODERS[self._format](wide).tobytes()
