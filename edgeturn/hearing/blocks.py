"""Cuts audio that comes in pieces of any length into the blocks that every stage works on."""

from edgeturn.audio import HOP, RATE, Samples
from edgeturn.audio.pcm import pcm_bytes
from edgeturn.errors import EdgeturnError

BLOCK_FRAMES = 2
BLOCK = BLOCK_FRAMES * HOP
BLOCK_S = BLOCK / RATE
BLOCK_BYTES = 2 * BLOCK

# The microphone's samples, and those that the loudspeaker played meanwhile, if they are known.
Block = tuple[bytes, bytes | None]


class BlockCutter:
    """Once there has been a reference, a piece without one counts as a silent loudspeaker."""

    def __init__(self) -> None:
        self._microphone = b""
        self._reference: bytes | None = None

    @property
    def waiting_s(self) -> float:
        """Audio that waits for the rest of its block."""
        return len(self._microphone) / 2 / RATE

    def cut(self, samples: Samples | bytes, reference: Samples | bytes | None) -> list[Block]:
        heard = pcm_bytes(samples)
        if reference is not None or self._reference is not None:
            played = bytes(len(heard)) if reference is None else pcm_bytes(reference)
            if len(played) != len(heard):
                raise EdgeturnError(
                    f"the reference has {len(played) // 2} samples, and the audio {len(heard) // 2}"
                )
            self._reference = (self._reference or bytes(len(self._microphone))) + played
        microphone, loudspeaker = self._microphone + heard, self._reference
        whole = len(microphone) - len(microphone) % BLOCK_BYTES
        self._microphone, self._reference = microphone[whole:], loudspeaker and loudspeaker[whole:]
        return [
            (microphone[at : at + BLOCK_BYTES], loudspeaker and loudspeaker[at : at + BLOCK_BYTES])
            for at in range(0, whole, BLOCK_BYTES)
        ]
