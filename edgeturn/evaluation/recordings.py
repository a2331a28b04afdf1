"""Recorded turns, one a file, as evaluation and training read them."""

import logging
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from edgeturn.audio import RATE, Samples
from edgeturn.audio.channels import tracks
from edgeturn.audio.files import AUDIO_SUFFIXES, read_blocks
from edgeturn.audio.room_tone import lengthened, room_tone
from edgeturn.controls import Act
from edgeturn.decision.bundle import Bundle
from edgeturn.decision.policy import SHORTEST_WAIT_S
from edgeturn.errors import EdgeturnError
from edgeturn.evaluation.manifests import MAX_RECORDING_S, Entry, read_entries
from edgeturn.hearing.blocks import BlockCutter
from edgeturn.hearing.chain import Hearing, Networks
from edgeturn.hearing.segmenter import Span

log = logging.getLogger(__name__)

_OVERHANG_S = 0.5  # how far a span may reach past the end of its audio


@dataclass(frozen=True)
class Recording:
    """One whole turn. Gaps between its `speech` spans are mid-turn pauses."""

    id: str
    audio: Path
    speaker: str
    speech: tuple[Span, ...]
    text: str = ""
    prompt: str | None = None
    act: Act | None = None
    reference_channel: int | None = None

    @property
    def corpus(self) -> str:
        return self.id.split("/")[0]

    @property
    def end_s(self) -> float:
        return self.speech[-1][1]

    @property
    def pauses_s(self) -> list[float]:
        return [after[0] - before[1] for before, after in pairwise(self.speech)]

    def samples(self, tail_s: float = 0.0) -> Samples:
        """Its audio, with room tone added to last until `tail_s` after the turn.

        With a `reference_channel`, that is a second column.
        """
        samples = read_short(self.audio, self.reference_channel)
        overhang_s = self.end_s - len(samples) / RATE
        if overhang_s > _OVERHANG_S:
            raise EdgeturnError(f"{self.audio}: it ends before its speech does, at {self.end_s} s")
        if overhang_s + tail_s <= 0:
            return samples
        return lengthened(samples, room_tone(tracks(samples)[0], overhang_s + tail_s))


def load_recordings(
    path: Path, networks: Networks | None = None, reference_channel: int | None = None
) -> list[Recording]:
    """The turns of a manifest, of a folder's one manifest, or else of all its audio files.

    The speech gate finds the spans that are not given. Files without speech are left out.
    """
    networks, recordings = networks or Bundle.load().hearing_networks(), []
    for listed in _listed_in(path):
        recording = replace(listed, reference_channel=reference_channel)
        if speech := recording.speech or find_speech(
            read_short(recording.audio, reference_channel), networks
        ):
            recordings.append(replace(recording, speech=speech))
        else:
            log.warning("%s: no speech found; left out", recording.audio)
    if not recordings:
        raise EdgeturnError(f"{path}: no recording with speech")
    return recordings


def load_manifest(manifest: Path) -> list[Recording]:
    """As they are listed: `speech` is empty where the manifest gives none."""
    return _recordings(read_entries(manifest), manifest.parent)


def find_speech(
    samples: Samples, networks: Networks, shortest_pause_s: float = SHORTEST_WAIT_S
) -> tuple[Span, ...]:
    """The spans of a recording that came without any, as the speech gate hears them."""
    hearing, ends_s = Hearing(networks), {}
    audio = lengthened(samples, room_tone(tracks(samples)[0], 0.5))
    for block in BlockCutter().cut(*tracks(audio)):
        for ipu in hearing.hear(hearing.take(*block)):
            if ipu.in_progress:
                ends_s[ipu.start_s] = ipu.end_s
    spans: list[Span] = []
    for start_s, end_s in ends_s.items():
        if spans and start_s - spans[-1][1] < shortest_pause_s:
            start_s = spans.pop()[0]
        spans.append((round(start_s, 2), round(end_s, 2)))
    return tuple(spans)


def _listed_in(path: Path) -> list[Recording]:
    if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file():
        return _recordings([Entry(Path(path.name))], path.parent)
    if not path.is_dir():
        return load_manifest(path)
    files = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    files = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    manifests = [file for file in files if file.suffix.lower() == ".jsonl" and not file.parent.name]
    if len(manifests) > 1:
        names = " and ".join(map(str, manifests))
        raise EdgeturnError(f"{path} holds the manifests {names}; give the path of one")
    if manifests:
        return load_manifest(path / manifests[0])
    entries = [Entry(file) for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    return _recordings(entries, path)


def _recordings(entries: list[Entry], folder: Path) -> list[Recording]:
    """An id that names no corpus gets the folder's name for one."""
    corpus, recordings = folder.resolve().name, []
    for entry in entries:
        name = entry.id if entry.id and "/" in entry.id else f"{corpus}/{entry.id or entry.audio}"
        audio, speaker = folder / entry.audio, entry.speaker or name
        speech = tuple((start_s, end_s) for start_s, end_s in entry.speech)
        recordings.append(
            Recording(name, audio, speaker, speech, entry.text, entry.prompt, entry.act)
        )
    return recordings


def read_short(path: Path, reference_channel: int | None = None) -> Samples:
    """The whole file, unless it lasts more than MAX_RECORDING_S."""
    blocks, length = [], 0
    for block in read_blocks(path, reference_channel):
        blocks.append(block)
        if (length := length + len(block)) > MAX_RECORDING_S * RATE:
            raise EdgeturnError(f"{path}: longer than {MAX_RECORDING_S} s; cut it into turns")
    return np.concatenate(blocks)
