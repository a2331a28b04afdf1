"""The records on disk: a file for each user, so that neither cost nor damage spreads."""

import math
import secrets
import time
from functools import lru_cache
from pathlib import Path

from edgeturn.durable import locked, make_folder, replace_file
from edgeturn.errors import EdgeturnError
from edgeturn.users.record import MAX_RECORD_BYTES, NewerFormatError, Record
from edgeturn.users.voices import VoiceFolder

TIMESTAMP_STEP_S = 2.0  # changes closer together than this may get the same modification time

_parse = lru_cache(maxsize=64)(Record.from_bytes)  # the same files are read again and again


class DamagedFileError(EdgeturnError):
    pass


class RecordFolder:
    """Any number of processes may share it. Trouble raises OSError or EdgeturnError."""

    def __init__(self, state_dir: Path | str) -> None:
        self.path = Path(state_dir) / "profiles"
        self.voices = VoiceFolder(state_dir)
        self._damaged = self.path / "damaged"
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._folder_stamp: tuple[int, ...] = ()
        self._settles_at = -math.inf

    def stored_keys(self) -> list[str]:
        try:
            return [path.stem for path in self.path.iterdir() if path.suffix == ".json"]
        except FileNotFoundError:
            return []

    def changed_keys(self) -> list[str]:
        """The files that any process has written since the last call; at first, all."""
        if not self.path.exists():
            return []
        now, stamp = time.monotonic(), _stamp(self.path)
        if stamp != self._folder_stamp:
            self._folder_stamp, self._settles_at = stamp, now + TIMESTAMP_STEP_S
        elif self._settles_at == -math.inf:
            return []
        before = self._stamps
        self._stamps = {key: _stamp(self._file(key)) for key in self.stored_keys()}
        if now > self._settles_at:
            self._settles_at = -math.inf
        return [key for key, stamp in self._stamps.items() if before.get(key) != stamp]

    def read(self, key: str) -> Record:
        """An empty record if there is no file."""
        path = self._file(key)
        try:
            with path.open("rb", buffering=0) as file:
                record = _parse(file.read(MAX_RECORD_BYTES))
        except FileNotFoundError:
            return Record(key)
        except NewerFormatError as error:
            raise NewerFormatError(f"{path} is left as it is: {error}") from None
        except EdgeturnError as error:
            raise DamagedFileError(f"{path} is damaged: {error}") from None
        if record.key != key:
            raise DamagedFileError(f"{path} is damaged: it holds another user's record")
        return record

    def save(self, record: Record) -> None:
        """Merges `record` into its file, so that another process's `forget` is never undone."""
        path = self._file(record.key)
        if record.forgets:
            self.voices.erase(record.key, sum(record.forgets))
        with locked(self.path):
            try:
                stored = self.read(record.key)
            except DamagedFileError:
                make_folder(self._damaged)
                path.rename(self._damaged / f"{record.key}-{secrets.token_hex(8)}.json")
                stored = Record(record.key)
            merged = stored.merged(record)
            if merged.profile is None:
                for copy in self._damaged.glob(f"{record.key}-*"):
                    copy.unlink()
            if merged == stored:
                return
            try:
                replace_file(path, merged.to_bytes())
            except OSError:
                if merged.profile or not stored.profile:
                    raise
                path.unlink()  # forgetting must work on a full disk, and this makes room
                replace_file(path, merged.to_bytes())

    def _file(self, key: str) -> Path:
        return self.path / f"{key}.json"


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size
