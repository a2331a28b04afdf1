"""From labels to recorded turns, as `edgeturn evaluate` and training read them.

A turn is any number of `hold` units and then a `respond` one. A run that ends otherwise, as in
an `optional` or a disputed unit, is left out: nobody has said that its last pause ends a turn.
"""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeturn.audio import FRAME_S, HOP
from edgeturn.durable import write_atomically
from edgeturn.evaluation.manifests import MAX_RECORDING_S
from edgeturn.maptask.dialogue import Dialogue, Label, read_channels, wav_bytes

CLIPS = "turns"

_MARGIN = 10  # frames that belong to a unit, on either side
_SILENCE = 50  # frames kept before and after a turn


@dataclass(frozen=True)
class _Clip:
    frames: NDArray[np.intp]  # of the dialogue
    speech: list[list[float]]

    @property
    def name(self) -> str:
        """It changes with the content, so a file of that name need not be written again."""
        return f"{self.frames[0]:06}-{zlib.crc32(self.frames.astype('<i4').tobytes()):08x}"


def agreed_labels(dialogue: Dialogue) -> list[Label | None]:
    """For each unit, what more than half of those who labelled it chose."""
    agreed: list[Label | None] = []
    for given in zip(*dialogue.labels.values(), strict=True):
        votes = Counter(filter(None, given))
        agreed.append(next((each for each in votes if 2 * votes[each] > votes.total()), None))
    return agreed


def export_turns(dialogue: Dialogue) -> list[dict[str, Any]]:
    """Brings the dialogue's clips up to date, and returns their lines of the manifest."""
    folder, lines = dialogue.path / CLIPS, []
    stale = set(folder.glob("*.wav"))
    for first, clip in _clips(dialogue):
        if (file := folder / f"{clip.name}.wav") in stale:
            stale.remove(file)
        else:
            write_atomically(file, _audio_of(clip, dialogue))
        unit = dialogue.summary.units[first]
        lines.append(
            {
                "id": f"maptask/{dialogue.id}-{first}",
                "audio": "/".join(file.parts[-4:]),
                "speaker": dialogue.setting.speaker,
                "speech": clip.speech,
                "prompt": unit.prompt,
                "act": unit.act,
            }
        )
    for file in stale:
        file.unlink()
    return lines


def _clips(dialogue: Dialogue) -> Iterator[tuple[int, _Clip]]:
    """Each turn, with the number of its first unit."""
    summary, labels = dialogue.summary, agreed_labels(dialogue)
    length = int(summary.duration_s / FRAME_S)
    edges = _frames([(unit.start_s, unit.end_s) for unit in summary.units])
    # Pauses lose the time in which the listener spoke, as the user was then not hesitating.
    silent = np.ones(length, bool)
    for start, end in [*_frames(summary.listener_spans), *(edges + np.array([-_MARGIN, _MARGIN]))]:
        silent[max(start, 0) : end] = False
    turn: list[int] = []
    from_frame = 0
    for number, label in enumerate(labels):
        if label in ("hold", "respond"):
            turn.append(number)
        if label == "respond":
            later = edges[number + 1 :, 0]
            clip = _clip(edges[turn], silent, from_frame, later[0] if len(later) else length)
            if clip:
                yield turn[0], clip
        if label not in ("hold", "noise"):
            turn, from_frame = [], edges[number, 1]


def _clip(
    edges: NDArray[np.intp], silent: NDArray[np.bool_], from_frame: int, until_frame: int
) -> _Clip | None:
    """None if the recording broke off in the turn, or the turn is too long for a manifest."""
    if edges[-1, 1] + _MARGIN > len(silent):
        return None
    spoken = [np.arange(max(start - _MARGIN, 0), end + _MARGIN) for start, end in edges]
    pauses = from_frame + np.flatnonzero(silent[from_frame:until_frame])
    frames = np.unique(np.concatenate([pauses, *spoken]))
    places = np.searchsorted(frames, edges)
    first = max(places[0, 0] - _SILENCE, 0)
    frames = frames[first : places[-1, 1] + _SILENCE]
    if len(frames) * FRAME_S > MAX_RECORDING_S:
        return None
    return _Clip(frames, ((places - first) * FRAME_S).round(2).tolist())


def _audio_of(clip: _Clip, dialogue: Dialogue) -> bytes:
    first, last = clip.frames[[0, -1]]
    user = read_channels(dialogue.path, first * FRAME_S, (last + 1) * FRAME_S)[:, 0]
    return wav_bytes(np.resize(user, (last + 1 - first, HOP))[clip.frames - first].ravel())


def _frames(spans_s: Any) -> NDArray[np.intp]:
    return np.rint(np.reshape(spans_s, (-1, 2)) / FRAME_S).astype(np.intp)
