"""Profiles by user id, kept on disk with few writes, and served whatever the disk does."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, MutableMapping
from pathlib import Path
from typing import Self

from edgeturn.errors import EdgeturnError
from edgeturn.users.folder import RecordFolder
from edgeturn.users.profile import Profile
from edgeturn.users.record import Record, key_of
from edgeturn.users.voices import VoiceStore

SAVE_AFTER_S = 60.0  # also the time between tries on a failing disk
FLUSH_BUDGET_S = 0.1  # `flush_if_due` starts no further save after this long

log = logging.getLogger(__name__)


class ProfileStore(MutableMapping[str, Profile]):
    """Only `flush_if_due` and `close` write profiles. Threads may share it, processes its folder.

    Every lookup reads the user's file, so a `forget` from the command line applies at once.
    """

    def __init__(self, state_dir: Path | str, clock: Callable[[], float] = time.monotonic) -> None:
        self._folder = RecordFolder(state_dir)
        self.voices = VoiceStore(state_dir, lambda key: sum(self.record(key).forgets))
        self._clock = clock
        self._lock = threading.RLock()  # for the fields below; not held during a save
        self._unsaved: dict[str, Record] = {}
        self._due_at: dict[str, float] = {}
        self._served: dict[str, Record] = {}  # the last profile that a caller got or gave
        self._reported: dict[str, int] = {}  # hashes of what `changes` need not give again
        self._troubles: set[object] = set()  # logged already

    def __getitem__(self, user: str) -> Profile:
        with self._lock:
            record = self.record(key_of(user))
            if record.profile is None:
                raise KeyError(user)
            self._served[record.key] = record
            return record.profile

    def __setitem__(self, user: str, profile: Profile) -> None:
        with self._lock:
            current = self.record(key_of(user))
            if profile == current.profile or self._grew_from_forgotten(profile, current):
                return
            try:
                record = Record.from_bytes(current.updated(user, profile).to_bytes())
            except EdgeturnError as error:  # saved, it would read as damage
                log.warning("a profile was not kept: %s", error)
                return
            self._served[record.key] = record
            self._keep(record, current)

    def __delitem__(self, user: str) -> None:
        if user not in self:
            raise KeyError(user)
        self.forget(user)

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            keys = self._listed(self._folder.stored_keys)
        return (user for key in keys if (user := self.record(key).user))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True  # `profiles or {}` must neither read every file nor drop an empty store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def forget(self, user: str) -> None:
        """Unlike `del`, this also leaves a tombstone for a user known only to other devices."""
        with self._lock:
            current = self.record(key_of(user))
            self._served.pop(current.key, None)
            self._keep(current.forgotten(), current)

    def record(self, key: str) -> Record:
        """All that is known under `key`, saved or not."""
        with self._lock:
            try:
                stored = self._folder.read(key)
            except (OSError, EdgeturnError) as error:
                self._complain(error)
                stored = self._served.get(key, Record(key))
            return stored.merged(self._unsaved[key]) if key in self._unsaved else stored

    def changes(self) -> list[Record]:
        """What any process on this device has changed since the last call; at first, all."""
        with self._lock:
            records = map(self.record, self._listed(self._folder.changed_keys))
            changed = [
                record
                for record in records
                if hash(record) != self._reported.get(record.key, hash(Record(record.key)))
            ]
            self._reported.update((record.key, hash(record)) for record in changed)
            return changed

    def merge(self, theirs: Record) -> Record:
        """Takes in another device's record. If the result differs, that device is behind."""
        with self._lock:
            current = self.record(theirs.key)
            merged = current.merged(theirs)
            if merged != current:
                self._keep(merged, current)
            if merged == theirs:
                self._reported[merged.key] = hash(merged)
            return merged

    def flush_if_due(self) -> None:
        """Saves a forget or a new user at once, and other changes when SAVE_AFTER_S old."""
        now = self._clock()
        self.voices.retry_erasing()
        with self._lock:
            due = sorted((at, key) for key, at in self._due_at.items() if at <= now)
        for _, key in due:
            self._save(key)
            if self._clock() > now + FLUSH_BUDGET_S:
                break

    def close(self) -> None:
        for key in list(self._unsaved):
            self._save(key)

    def _grew_from_forgotten(self, profile: Profile, current: Record) -> bool:
        """Whether the user was forgotten elsewhere since the lookup that `profile` builds on."""
        served = self._served.get(current.key)
        if served is None or served.profile is None or served.forgets == current.forgets:
            return False
        return profile.turns > served.profile.turns

    def _keep(self, record: Record, before: Record) -> None:
        if record.forgets != before.forgets:
            due_at = -math.inf
        else:
            due_at = self._clock() + (SAVE_AFTER_S if before.profile else 0)
        self._unsaved[record.key] = record
        self._due_at[record.key] = min(due_at, self._due_at.get(record.key, math.inf))

    def _save(self, key: str) -> None:
        if (record := self._unsaved.get(key)) is None:
            return
        try:
            self._folder.save(record)
        except (OSError, EdgeturnError) as error:
            with self._lock:
                self._complain(error)
                if key in self._due_at:
                    self._due_at[key] = self._clock() + SAVE_AFTER_S
            return
        with self._lock:
            self._troubles = {seen for seen in self._troubles if isinstance(seen, str)}
            if self._unsaved.get(key) is record:
                del self._unsaved[key], self._due_at[key]

    def _listed(self, list_keys: Callable[[], list[str]]) -> set[str]:
        try:
            return {*self._unsaved, *list_keys()}
        except OSError as error:
            self._complain(error)
            return {*self._unsaved, *self._served}

    def _complain(self, error: OSError | EdgeturnError) -> None:
        """Logs once for each bad file, and once for a failing disk until a save works again."""
        if isinstance(error, OSError):
            trouble: object = OSError
            message = f"keeping profiles in memory until {self._folder.path} works: {error}"
        else:
            trouble = message = str(error)
        if trouble not in self._troubles:
            self._troubles.add(trouble)
            log.warning("%s", message)
