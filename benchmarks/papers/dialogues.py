"""Transcribed dialogues, cut into inter-pausal units (IPUs): speech between 200 ms silences."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SILENCE_S = 0.2


@dataclass
class Ipu:
    speaker: str
    start_s: float
    end_s: float
    words: list[str]
    act: str = ""  # that of its last word
    complete: bool | None = False  # whether it ends that act; None if the act breaks off here

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


Dialogue = list[Ipu]  # everyone's, by their starts


def load_dialogues(path: Path) -> list[Dialogue]:
    with gzip.open(path) as lines:
        return [
            sorted(cut_into_ipus(json.loads(line)["acts"]), key=lambda ipu: ipu.start_s)
            for line in lines
        ]


def cut_into_ipus(acts: list[dict[str, Any]]) -> Iterator[Ipu]:
    by_speaker: dict[str, list[Ipu]] = defaultdict(list)
    for act in sorted(acts, key=lambda act: act["words"][0][0]):
        own = by_speaker[act["speaker"]]
        kind = re.split(r"[\^|.:]", act["act"])[0]  # MRDA's general tag
        for start_s, end_s, word in act["words"]:
            if not own or round(start_s - own[-1].end_s, 3) >= SILENCE_S:
                own.append(Ipu(act["speaker"], start_s, end_s, []))
            ipu = own[-1]
            ipu.words.append(word)
            ipu.end_s, ipu.act, ipu.complete = max(ipu.end_s, end_s), kind, False
        own[-1].complete = True if act["finished"] else None
    for own in by_speaker.values():
        yield from own
