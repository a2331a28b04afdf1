"""The networks, the features that they expect and the policy fitted to them, as one whole.

Any of these with another's partner would decide wrongly without a sign. So `bundle.json` records
them all, and a bundle that doesn't fit its files or this code is refused.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Self

from edgeturn.audio import masker
from edgeturn.audio.frontend import COLUMNS
from edgeturn.decision import cues, words
from edgeturn.decision.policy import Policy
from edgeturn.errors import EdgeturnError
from edgeturn.hearing import gate, talk
from edgeturn.hearing.blocks import BLOCK_FRAMES
from edgeturn.hearing.chain import Networks
from edgeturn.hearing.segmenter import PAUSE_S
from edgeturn.inference import Session, open_session, shipped
from edgeturn.languages import ENGLISH

MANIFEST = "bundle.json"
_HEARING = "gate", "suppressor", "voiceprints", "whitening", "talk"
_NETWORKS = *_HEARING, "decision", "restoration", "words"
FILES = (*(f"{name}.onnx" for name in _NETWORKS), "vocabulary.txt")
LANGUAGE = ENGLISH  # of the word network

_FEATURES_REVISION = 1  # raise it when a feature changes its meaning but not its size


@dataclass(frozen=True)
class Bundle:
    folder: Path
    version: str
    policy: Policy
    voiceprint_network: str  # its checksum, which each enrolled voice records

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """By default, the one that ships in the package."""
        folder = folder or shipped(MANIFEST).parent
        try:
            recorded = json.loads((folder / MANIFEST).read_bytes())
            policy = Policy(**recorded["policy"])
            found = _manifest(folder, policy)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _refused(folder, f"cannot be read ({error})") from None
        for name, value in found.items():
            if recorded.get(name) != value:
                raise _refused(folder, f"does not match its {name}")
        return cls(folder, recorded["version"], policy, recorded["voiceprints.onnx"])

    def network(self, name: str) -> Session:
        return open_session(self.folder / f"{name}.onnx")

    def hearing_networks(self) -> Networks:
        return Networks(self.network("gate"), cache(self.network))

    def vocabulary(self) -> list[str]:
        return (self.folder / "vocabulary.txt").read_text("utf-8").split()


def write_manifest(folder: Path, policy: Policy) -> None:
    """Makes a bundle of the FILES in the folder."""
    (folder / MANIFEST).write_text(json.dumps(_manifest(folder, policy), indent=2) + "\n")


def _manifest(folder: Path, policy: Policy) -> dict[str, object]:
    parts: dict[str, object] = {name: _digest((folder / name).read_bytes()) for name in FILES}
    parts |= {"features": _features(), "policy": asdict(policy)}
    return parts | {"version": _digest(json.dumps(parts).encode())}


def _features() -> dict[str, object]:
    spelling = json.dumps([LANGUAGE.digits, LANGUAGE.spellings, LANGUAGE.classes])
    return {
        "revision": _FEATURES_REVISION,
        "frame_columns": COLUMNS,
        "gate": [BLOCK_FRAMES, gate.HINDSIGHT, gate.STATE_SIZE],
        "suppressor": [masker.BANDS, masker.CUES],
        "talk": [talk.CUES, talk.LEAD_BLOCKS, talk.HANG_BLOCKS, talk.STEP_BLOCKS],
        "pause_s": PAUSE_S,
        "window_frames": cues.WINDOW_FRAMES,
        "states": [cues.ENCODER_STEPS, cues.STATE_SIZE, cues.ENDINGS],
        "acts": list(cues.ACTS),
        "words": [LANGUAGE.code, words.MAX_TOKENS, words.UNKNOWN_KINDS, _digest(spelling.encode())],
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _refused(folder: Path, cause: str) -> EdgeturnError:
    return EdgeturnError(f"the model bundle {folder / MANIFEST} {cause}; reinstall, or train again")
