"""An ALSA playback device, and the thread that plays sounds on it."""

import threading
import time
from contextlib import closing, suppress

import alsaaudio

from edgeturn.audio import RATE
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.blocks import BLOCK, BLOCK_BYTES, BLOCK_S
from edgeturn.limits import throttled_logger
from edgeturn.service import alsa
from edgeturn.service.microphone import STALL_S
from edgeturn.service.reference import Played
from edgeturn.service.sound import Sound

BUFFER_BLOCKS = 15  # so long a pause takes to be heard, and so late this thread may be
_LEAD_BLOCKS = 2  # of silence before a sound, which put its echo safely after its reference
# Each opening has its own delay, and the canceller looks for one only after a second of silence.
_LINGER_BLOCKS = 75
_AFTER_UNDERRUN_S = 1.1
_SILENCE = bytes(BLOCK_BYTES)

log = throttled_logger(__name__)


class Loudspeaker:
    """Takes 16 kHz mono. Use and close it on one thread."""

    def __init__(self, device: str, played: Played | None = None) -> None:
        """`played` gets a copy of all that is written."""
        self.has_underrun, self._played = False, played
        alsa.quieten()
        try:
            self._pcm = alsaaudio.PCM(
                alsaaudio.PCM_PLAYBACK,
                alsaaudio.PCM_NONBLOCK,  # a blocking write would hang on a stalled device
                device=f"plug{device}" if device.startswith("hw:") else device,
                rate=RATE,
                channels=1,
                format=alsaaudio.PCM_FORMAT_S16_LE,
                periodsize=BLOCK,
                periods=BUFFER_BLOCKS,
            )
        except alsaaudio.ALSAAudioError as error:
            raise alsa.failure(error) from None
        info = self._pcm.info()
        if (info["rate"], info["channels"], info["format_name"]) != (RATE, 1, "S16_LE"):
            self.close()
            raise EdgeturnError("it takes no 16 kHz mono; name a `plug` device that leads to it")
        self._has_begun = False

    def write(self, audio: bytes) -> None:
        """Returns when the sound card has all of it."""
        if not self._has_begun:
            self._has_begun = True
            self._hand_over(_SILENCE * _LEAD_BLOCKS)
            if self._played:
                self._played.start()
        if self._played:
            self._played.note(audio)
        self._hand_over(audio)

    def close(self) -> None:
        with suppress(alsaaudio.ALSAAudioError):  # it may have been unplugged
            self._pcm.drop()
        self._pcm.close()

    def _hand_over(self, audio: bytes) -> None:
        moved_at = time.monotonic()
        while audio:
            try:
                frames = self._pcm.write(audio[:BLOCK_BYTES])
            except alsaaudio.ALSAAudioError as error:
                raise alsa.failure(error) from None
            self.has_underrun |= frames < 0
            if frames > 0:
                audio, moved_at = audio[2 * frames :], time.monotonic()
            elif time.monotonic() - moved_at > STALL_S:
                raise EdgeturnError(f"stalled, it took no audio for {STALL_S:g} s")
            else:
                time.sleep(BLOCK_S / 4)


class Player(threading.Thread):
    """Plays one sound at a time, and holds the device only meanwhile. `played` gets a copy."""

    def __init__(self, device: str, played: Played | None) -> None:
        super().__init__(name="player", daemon=True)
        self.problem: str | None = None
        self._device, self._played = device, played
        self._sound = Sound(b"")
        self._has_sound = threading.Event()

    def play(self, sound: Sound) -> None:
        """In place of any other."""
        earlier, self._sound = self._sound, sound
        earlier.drop()
        self._has_sound.set()

    def run(self) -> None:
        while self._has_sound.wait():
            self._has_sound.clear()
            while not (sound := self._sound).is_over:
                if sound.is_ready:
                    self._open_and_play()
                elif sound.is_spent:
                    sound.drop()
                else:
                    time.sleep(BLOCK_S / 2)

    def _open_and_play(self) -> None:
        try:
            with closing(Loudspeaker(self._device, self._played)) as loudspeaker:
                if self.problem:
                    log.info("the loudspeaker %s is back", self._device)
                    self.problem = None
                self._play_until_quiet(loudspeaker)
            if loudspeaker.has_underrun and self._played:  # or its echo would pass for a user
                time.sleep(_AFTER_UNDERRUN_S)
        except EdgeturnError as error:
            if str(error) != self.problem:
                log.warning("nothing can be played on %s: %s", self._device, error)
            self.problem, self._sound.has_failed = str(error), True
            self._sound.drop()

    def _play_until_quiet(self, loudspeaker: Loudspeaker) -> None:
        silent_blocks = 0
        while silent_blocks < _LINGER_BLOCKS and not loudspeaker.has_underrun:
            sound = self._sound
            audio = sound.take(BLOCK_BYTES)
            silent_blocks = 0 if audio else silent_blocks + 1
            if sound.is_spent and silent_blocks > BUFFER_BLOCKS:
                sound.drop()
            loudspeaker.write(audio.ljust(BLOCK_BYTES, b"\0"))


def play(device: str, audio: bytes, played: Played | None = None) -> None:
    """Returns when it has been heard."""
    with closing(Loudspeaker(device, played)) as loudspeaker:
        loudspeaker.write(audio + _SILENCE * (BUFFER_BLOCKS + 1))


def list_loudspeakers() -> list[str]:
    return alsa.devices(alsaaudio.PCM_PLAYBACK)
