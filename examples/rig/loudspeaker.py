"""A loudspeaker for real libasound, made of `fakemic.c`."""

from pathlib import Path

import numpy as np

from edgeturn.audio import RATE, Samples


class FakeLoudspeaker:
    """The ALSA device `name`, which joins the folder's FakeMicrophone, and keeps what it plays.

    If both are `in_room`, that hears it, at about half its level and with two reflections.
    """

    def __init__(
        self, folder: Path, name: str = "loudspeaker", speed: int = 1, in_room: bool = True
    ) -> None:
        self.name, self._file = name, folder / f"{name}.raw"
        with (folder / "alsa.conf").open("a") as file:
            file.write(
                f'pcm.{name} {{ type fakemic; stream playback; file "{self._file}"; rate {RATE}\n'
                f'  format S16_LE; speed {speed}; air "{folder / "air" if in_room else ""}"\n'
                '  hint.description "A fake loudspeaker" }\n'
            )
        self.plug_in()

    @property
    def played(self) -> Samples:
        """All of it, without the times when the device was closed."""
        return np.fromfile(self._file, np.int16)

    def has_played(self, sound: Samples | bytes) -> int:
        """How often, whole and without a break."""
        return self._file.read_bytes().count(bytes(sound))

    def plug_in(self) -> None:
        self._file.touch()

    def unplug(self) -> None:
        self._file.unlink()
