"""The folder of recordings: its dialogues, its size and its manifest."""

import json
import logging
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from edgeturn.durable import locked, replace_file
from edgeturn.errors import EdgeturnError
from edgeturn.hearing.chain import Networks
from edgeturn.maptask.dialogue import SUMMARY, Dialogue, Label, Setting, read_json, write_json
from edgeturn.maptask.recorder import Recorder
from edgeturn.maptask.summary import summarise
from edgeturn.maptask.turns import export_turns

log = logging.getLogger(__name__)

FORMAT = 1
MARKER, MANIFEST, DIALOGUES = "maptask.json", "turns.jsonl", "dialogues"
# What a second of dialogue is charged: its two channels, its logs, and the turns that may be cut
# from it later. So labelling never finds the folder full.
BYTES_PER_S = 140_000
SHORTEST_LIMIT_S = 5


class UnknownDialogueError(EdgeturnError):
    """It was deleted, or is still being recorded."""


class Folder:
    """Safe to use from several threads. Nothing is written into it before the first recording."""

    def __init__(self, path: Path, max_mb: float, networks: Networks) -> None:
        self.path, self.max_mb, self._networks = path, max_mb, networks
        self._lock = threading.RLock()
        self._dialogues: dict[str, Dialogue] = {}
        self._manifest_lines: dict[str, str] = {}
        self._reserved_s: dict[Path, float] = {}  # by the dialogues being recorded
        self.seed = self._read_seed()
        for each in sorted((path / DIALOGUES).glob("[!.]*/")):
            try:
                self._take_in(each)
            except (EdgeturnError, OSError) as error:
                log.warning("%s is left out: %s", each, error)
        if (path / MARKER).exists():
            self._write_manifest()

    @property
    def dialogues(self) -> list[Dialogue]:
        """In the order of their recording."""
        with self._lock:
            present = (each for each in self._dialogues.values() if each.path.is_dir())
            return sorted(present, key=lambda each: (each.setting.started, each.id))

    @property
    def turn_count(self) -> int:
        with self._lock:
            return self._manifest().count("\n")

    @property
    def unfinished(self) -> int:
        """How many dialogues are being recorded or saved."""
        return len(self._reserved_s)

    @property
    def room_s(self) -> float:
        """How much more can be recorded."""
        with self._lock:
            used_s = sum(each.summary.duration_s for each in self.dialogues)
            return max(self.max_mb * 1e6 / BYTES_PER_S - used_s - sum(self._reserved_s.values()), 0)

    def find(self, dialogue_id: str) -> Dialogue:
        if not (dialogue := self._dialogues.get(dialogue_id)):
            raise UnknownDialogueError("that dialogue is not in the folder any more")
        return dialogue

    def record(self, setting: Setting, longest_s: float) -> tuple[Recorder, float]:
        """Also returns how long it may last. Pass the recorder to `keep` afterwards."""
        with self._lock:
            if (room_s := self.room_s) < SHORTEST_LIMIT_S:
                raise EdgeturnError(
                    f"the folder has reached its limit of {self.max_mb:g} MB; "
                    "delete a dialogue, or raise --max-mb"
                )
            if not (self.path / MARKER).exists():
                marker = {"format": FORMAT, "seed": self.seed}
                replace_file(self.path / MARKER, json.dumps(marker).encode())
                self._write_manifest()  # or `evaluate` would take whole dialogues for turns
            name = f"{datetime.fromisoformat(setting.started):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
            recorder = Recorder(self.path / DIALOGUES / name, setting)
            self._reserved_s[recorder.path] = min(room_s, longest_s)
            return recorder, self._reserved_s[recorder.path]

    def keep(self, recorder: Recorder) -> None:
        try:
            recorder.close()
            self._take_in(recorder.path)
        finally:
            with self._lock:
                del self._reserved_s[recorder.path]

    def label(self, dialogue_id: str, labeller: str, unit: int, label: Label) -> None:
        with self._lock:
            dialogue = self.find(dialogue_id)
            dialogue.label(labeller, unit, label)
            self._export(dialogue)
            self._write_manifest()

    def judge(self, dialogue_id: str, judge: str, presses_s: tuple[float, ...]) -> None:
        with self._lock:
            self.find(dialogue_id).judge(judge, presses_s)

    def delete(self, dialogue_id: str) -> None:
        with self._lock:
            shutil.rmtree(self.find(dialogue_id).path)
            del self._dialogues[dialogue_id], self._manifest_lines[dialogue_id]
            self._write_manifest()

    def _read_seed(self) -> str:
        """It decides each user's order of conditions, and never goes to the page."""
        if not (self.path / MARKER).exists():
            for name in MANIFEST, DIALOGUES:
                if (self.path / name).exists():
                    raise EdgeturnError(f"{self.path} has a {name} of its own; name another folder")
            return secrets.token_hex(16)
        marker = read_json(self.path / MARKER)
        if marker.get("format") != FORMAT or "seed" not in marker:
            raise EdgeturnError(f"{self.path / MARKER} is not of format {FORMAT}")
        return str(marker["seed"])

    def _take_in(self, path: Path) -> None:
        if not (path / SUMMARY).exists():  # it has just ended, or the server was killed meanwhile
            write_json(path / SUMMARY, summarise(path, self._networks))
        dialogue = Dialogue.load(path)
        with self._lock:
            self._export(dialogue)
            self._dialogues[dialogue.id] = dialogue

    def _export(self, dialogue: Dialogue) -> None:
        lines = (json.dumps(turn) + "\n" for turn in export_turns(dialogue))
        self._manifest_lines[dialogue.id] = "".join(lines)

    def _manifest(self) -> str:
        return "".join(self._manifest_lines[each.id] for each in self.dialogues)

    def _write_manifest(self) -> None:
        replace_file(self.path / MANIFEST, self._manifest().encode())


def describe(error: OSError) -> str:
    return f"the folder of recordings cannot be used: {(error.strerror or str(error)).lower()}"


@contextmanager
def open_folder(path: Path, max_mb: float, networks: Networks) -> Iterator[Folder]:
    """Keeps any other server out of it meanwhile."""
    if path.exists() and not path.is_dir():
        raise EdgeturnError(f"{path} is not a folder")
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path, timeout_s=0.1))
        except TimeoutError:
            raise EdgeturnError(f"another edgeturn maptask is using {path}") from None
        yield Folder(path, max_mb, networks)
