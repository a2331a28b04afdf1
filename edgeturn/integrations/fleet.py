"""Lets a user's profile follow them from device to device.

The broker retains one record for each user. A device merges whatever it receives, and publishes
its own record whenever that differs from the broker's. Records merge alike in any order, so all
copies converge; and as a `forget` is a record too, it replaces the broker's copy of the profile.

With thousands of users this is slow work. It has its own threads and its own connection, so that
neither the audio nor a command waits behind it.
"""

import threading
import time
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgeturn.controls import Control, Forget
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.service.adapter import Adapter, Host
from edgeturn.service.broker import Broker
from edgeturn.service.link import Link
from edgeturn.service.topics import PROFILES
from edgeturn.users.profile import DEFAULT_USER
from edgeturn.users.record import MAX_RECORD_BYTES, Record, key_of
from edgeturn.users.store import ProfileStore

MAX_USERS = 20_000
ROUND_S = 1.0
# MQTT marks no end of the retained messages, so a lull stands for it. Publishing any sooner could
# put a profile back that was forgotten while this device was away.
LULL_S = 1.5
ACKNOWLEDGED_WITHIN_S = 5.0
_UNSHARED = key_of(DEFAULT_USER)  # whoever speaks to this device, and someone else at the next

log = throttled_logger(__name__)


class Fleet(Adapter):
    def __init__(self) -> None:
        # Threads share these, one atomic operation at a time.
        self._known: set[str] = set()
        self._to_compare: set[str] = set()
        self._at_broker: dict[str, int] = {}  # the hash of the record under each key
        self._caught_up_at = 0.0

    def attach(self, service: Host) -> None:
        config = service.config
        self._profiles = service.profiles
        # Looking for changes locks a store for as long as it takes, so not the engine's.
        self._on_disk = ProfileStore(config.state_dir)
        client_id = f"edgeturn-{config.name}-{service.run_id}-profiles"
        self._link = Link(Broker(config.mqtt), client_id, on_connect=self._start_over)
        self._link.subscribe(f"{PROFILES}/+", self._on_record, qos=1)
        threading.Thread(target=self._share, name="fleet", daemon=True).start()

    def on_event(self, event: dict[str, Any]) -> None:
        if event["event_type"] == "commit":
            self._note(key_of(event["user"]))

    def on_control(self, control: Control) -> None:
        if isinstance(control, Forget):
            self._profiles.forget(control.id)  # even if only other devices know the user
            self._note(key_of(control.id))

    def _note(self, key: str) -> None:
        if key != _UNSHARED:
            self._known.add(key)
            self._to_compare.add(key)

    def _start_over(self) -> None:
        """The broker may have lost its records."""
        self._caught_up_at = time.monotonic() + LULL_S
        self._at_broker.clear()
        self._to_compare.update(self._known)

    def _on_record(self, message: MQTTMessage) -> None:
        if not message.payload:  # someone has cleared it
            return
        try:
            theirs = self._read(message)
        except EdgeturnError as error:
            log.warning("refused a profile on %.80r: %s", message.topic, error)
            return
        self._profiles.merge(theirs)
        if theirs.key not in self._at_broker:
            self._caught_up_at = time.monotonic() + LULL_S
        self._at_broker[theirs.key] = hash(theirs)
        self._note(theirs.key)
        self._profiles.flush_if_due()  # or a flood of new users would be saved by the engine

    def _read(self, message: MQTTMessage) -> Record:
        if len(message.payload) > MAX_RECORD_BYTES:
            raise EdgeturnError(f"it is larger than {MAX_RECORD_BYTES} bytes")
        record = Record.from_bytes(bytes(message.payload))
        if message.topic != f"{PROFILES}/{record.key}":
            raise EdgeturnError("it belongs on another topic")
        if record.key == _UNSHARED:
            raise EdgeturnError(f"the user {DEFAULT_USER} is not shared")
        if record.key not in self._known and len(self._known) >= MAX_USERS:
            raise EdgeturnError(f"this device already has {MAX_USERS} users")
        return record

    def _share(self) -> None:
        self._note_saved_changes()
        self._link.start()
        while True:
            time.sleep(ROUND_S)
            self._note_saved_changes()
            while self._to_compare and self._is_caught_up():
                key = self._to_compare.pop()
                if not self._update_broker(self._profiles.record(key)):
                    self._to_compare.add(key)
                    break

    def _note_saved_changes(self) -> None:
        """At first every user; later also those that `edgeturn users forget` has erased."""
        for record in self._on_disk.changes():
            self._note(record.key)

    def _is_caught_up(self) -> bool:
        return not self._link.problem and time.monotonic() >= self._caught_up_at

    def _update_broker(self, record: Record) -> bool:
        """Whether the broker is now up to date."""
        if hash(record) == self._at_broker.get(record.key, hash(Record(record.key))):
            return True
        receipt = self._link.publish(f"{PROFILES}/{record.key}", record.to_bytes(), retain=True)
        if not receipt:
            return False
        receipt.wait(ACKNOWLEDGED_WITHIN_S)
        if receipt.arrived:  # only now, as ours has replaced any record that came in meanwhile
            self._at_broker[record.key] = hash(record)
        return receipt.arrived
