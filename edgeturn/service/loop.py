"""The service's loop, which alone touches the engine.

The capture and network threads post to one inbox. Each item carries the capture position at its
arrival, and the loop feeds the engine up to there before it acts on the item. So a control falls
where it arrived in the audio, and a stall makes events late but leaves them the same.
"""

import hashlib
import json
import queue
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgeturn.config import Config, ReferenceSettings
from edgeturn.controls import MAX_MESSAGE_BYTES, Control, Forget, Mute, Unmute
from edgeturn.errors import EdgeturnError
from edgeturn.events import Event
from edgeturn.limits import throttled_logger
from edgeturn.service import systemd
from edgeturn.service.adapter import Adapter
from edgeturn.service.broker import Broker
from edgeturn.service.capture import OPENING, Capture
from edgeturn.service.commands import Commands
from edgeturn.service.health import Health
from edgeturn.service.link import Delivery, Handler, Link
from edgeturn.service.outbox import Outbox
from edgeturn.service.presence import Presence
from edgeturn.service.reference import Played
from edgeturn.service.remembered import Remembered
from edgeturn.service.topics import OFFLINE, Topics
from edgeturn.turns.engine import Engine
from edgeturn.turns.machine import Phase
from edgeturn.turns.models import Models
from edgeturn.users.store import ProfileStore

MAX_WAITING_MESSAGES = 256
_STILL_MUTED = "muted, as before the restart; send `unmute` to listen"

Action = Callable[[], object]

log = throttled_logger(__name__)


class Service:
    def __init__(
        self, config: Config, adapters: Iterable[Adapter] = (), played: Played | None = None
    ) -> None:
        """`played` is an adapter's own sound, which then is the echo's reference."""
        broker = Broker(config.mqtt)
        self.config = config
        self.run_id = secrets.token_hex(4)
        self.topics = Topics(config.name)
        self.profiles = ProfileStore(config.state_dir)
        self.models = Models.load(config)
        own_reference = ReferenceSettings(config.playback.device)
        hearing = replace(config, reference=own_reference) if played else config
        self.engine = Engine(hearing, self.models, self.profiles, live=True)
        self.link = Link(
            broker,
            _client_id(config),
            will=(self.topics.availability, OFFLINE),
            on_connect=partial(self.post, self._on_connect),
        )
        self._capture = Capture(
            config.microphone,
            self.post,
            on_loss=partial(self.post, self._on_device_loss),
            reference=config.reference,
            played=played,
        )
        self._outbox = Outbox(self.link, self.topics.event, self.run_id)
        self._presence = Presence(self.link, self.topics, self.run_id, self._stay_muted)
        self._remembered = Remembered(config, self.profiles)
        self._health = Health()
        self._adapters = list(adapters)
        self._inbox: queue.SimpleQueue[tuple[int, float, Action | None]] = queue.SimpleQueue()
        self._inbox_room = threading.Semaphore(MAX_WAITING_MESSAGES)
        self._commands = Commands()
        self._status = self.engine.status
        self._position = 0  # samples fed to the engine
        self._arrived_at = time.monotonic()  # of the item in hand
        self._running = True

    def run(self) -> None:
        """Serves until `stop`."""
        self._start()
        with systemd.serving():
            try:
                self._loop()
            finally:
                self._shut_down()

    def stop(self) -> None:
        """Safe on any thread and in a signal handler. Audio that has arrived is still heard."""
        self.post(self._leave_loop)

    def post(self, action: Action | None = None) -> None:
        """Has `action` run on the engine's thread, once the audio up to now has been heard."""
        self._inbox.put((self._capture.ring.written, time.monotonic(), action))

    def subscribe(self, topic: str, handler: Handler, stored: bool = True) -> None:
        """As `Link.subscribe`, but `handler` runs on the engine's thread.

        It refuses a message by raising EdgeturnError.
        """
        self.link.subscribe(
            topic, lambda message: self._receive(message, partial(handler, message)), stored
        )

    def control(self, control: Control) -> None:
        """Applies a control now. Call it on the engine's thread.

        One that the engine refuses raises EdgeturnError, and changes nothing.
        """
        events = self.engine.control(control)
        if isinstance(control, Mute | Unmute):
            self._capture.set_muted(isinstance(control, Mute))
        self._remembered.note(control)
        self._publish(events)
        for adapter in self._adapters:
            adapter.on_control(control)

    def _start(self) -> None:
        self.link.open_mailbox(self.topics.control, self._receive_command)
        self.subscribe(self.topics.state, self._presence.on_foreign_state)
        self.subscribe(
            self.topics.availability, self._presence.on_foreign_availability, stored=False
        )
        for adapter in self._adapters:
            adapter.attach(self)
        for control in self._remembered.controls():
            self.control(control)
        if self._status.muted:
            log.info(_STILL_MUTED)
        if self.config.uses_broker:
            self.link.start()
        self._capture.start()

    def _loop(self) -> None:
        chores_every_s = min(1.0, (systemd.watchdog_s() or 3) / 3)
        chores_at = time.monotonic()
        while self._running:
            try:
                position, self._arrived_at, action = self._inbox.get(timeout=chores_every_s)
            except queue.Empty:
                position, action = 0, None
            self._hear_until(position)
            if action:
                action()
            if (now := time.monotonic()) >= chores_at:
                chores_at = now + chores_every_s
                self._do_chores()
            problem = None if self._status.muted else self._capture.problem
            self._presence.show_availability(None if problem == OPENING else not problem)
            for adapter in self._adapters:
                adapter.on_tick()

    def _hear_until(self, position: int) -> None:
        if position > self._position:
            if self._status.phase is not Phase.IDLE:  # before a commit can make a new profile
                self._follow_forgets()
            events = self.engine.feed(*self._capture.take(position - self._position))
            self._position = position
            if events or self._status.phase is not Phase.IDLE:  # else nothing has changed
                self._publish(events)

    def _do_chores(self) -> None:
        for thread in self._capture, self.link:
            if thread.ident and not thread.is_alive():
                raise EdgeturnError(f"the {thread.name} thread has died")
        systemd.notify(f"WATCHDOG=1\nSTATUS={self._summary()}")
        self._outbox.on_tick()
        self._presence.on_tick()
        self._follow_forgets()
        self._remembered.save()
        self._publish([])  # another process may have changed the profile
        if self._health.is_due(self._trouble()):
            self._publish_health()
        self.profiles.flush_if_due()

    def _follow_forgets(self) -> None:
        """Those from the command line, another service or the fleet."""
        if user := self._remembered.drop_forgotten_user():
            self._publish(self.engine.control(Forget(user)))

    def _stay_muted(self, was_saved: bool) -> None:
        """Where the disk has failed, the broker's copy of the last state stands in."""
        if not self._status.muted and not (was_saved and self._remembered.was_readable):
            log.info(_STILL_MUTED)
            self.control(Mute())

    def _shut_down(self) -> None:
        systemd.notify("STOPPING=1")
        self._running = False
        self._capture.stop()
        with self.profiles:
            self._follow_forgets()
            self._remembered.save()
            self._publish(self.engine.interrupt("shutdown"))
        for adapter in self._adapters:
            adapter.on_stop()
        self._outbox.resend()
        self._publish_health()
        self.link.stop()

    def _leave_loop(self) -> None:
        self._running = False

    def _receive(
        self, message: MQTTMessage, handle: Action, acknowledge: Action = lambda: None
    ) -> None:
        """On the network thread. With a full inbox it waits, since the next may be a `mute`."""
        if too_large := len(message.payload) > MAX_MESSAGE_BYTES:
            message.payload = b""  # it would fill our memory while it waits

        def take() -> None:
            self._inbox_room.release()
            try:
                if too_large:
                    raise EdgeturnError(f"it is larger than {MAX_MESSAGE_BYTES} bytes")
                handle()
            except EdgeturnError as error:
                log.warning("refused a message on %s: %s", message.topic, error)
            acknowledge()

        while self._running:
            if self._inbox_room.acquire(timeout=0.1):
                self.post(take)
                return

    def _receive_command(self, delivery: Delivery) -> None:
        self._receive(delivery.message, partial(self._obey, delivery), delivery.acknowledge)

    def _obey(self, delivery: Delivery) -> None:
        if control := self._commands.admit(delivery, self._arrived_at):
            self.control(control)

    def _on_connect(self) -> None:
        self._outbox.on_connect()
        self._presence.on_connect()
        self._publish([])
        self._publish_health()
        for adapter in self._adapters:
            adapter.on_connect()

    def _on_device_loss(self) -> None:
        """Comes again at each retry, so it also ends a `listen` that no audio will time out."""
        self._publish(self.engine.interrupt("device"))

    def _publish(self, events: list[Event]) -> None:
        """The events, and then the state that they have led to."""
        for event in events:
            message = self._outbox.send(event)
            self._health.count(event, time.monotonic() - self._arrived_at)
            for adapter in self._adapters:
                adapter.on_event(message)
        self._status = self.engine.status
        self._capture.engine_idle = self._status.phase is Phase.IDLE
        self._presence.show_state(self._status, self._remembered.saved)

    def _publish_health(self) -> None:
        report = {**self._health.report(self._trouble()), "run": self.run_id}
        self.link.publish(self.topics.health, json.dumps(report), retain=True)

    def _trouble(self) -> dict[str, Any]:
        reference = "ok" if self._capture.has_reference else None
        return {
            "microphone": "muted" if self._status.muted else self._capture.problem or "ok",
            "reference": self._capture.reference_problem or reference,
            "overruns": self._capture.overruns,
            "lost_audio_s": round(self._capture.lost_s, 2),
            "dropped_events": self._outbox.dropped,
            "refused": self.link.refusal,
            "recognizer_failures": self._status.recognizer_failures,
            "transcriber_failures": self._status.transcriber_failures,
        }

    def _summary(self) -> str:
        parts = [f"microphone: {self._trouble()['microphone']}"]
        if self.config.uses_broker:
            parts.append(f"broker: {self.link.problem or self.link.refusal or 'ok'}")
        return "; ".join([*parts, *filter(None, (each.summary for each in self._adapters))])


def _client_id(config: Config) -> str:
    """The same at every start, since the broker keeps commands under it."""
    folder = hashlib.sha256(bytes(config.state_dir.absolute())).hexdigest()[:8]
    return f"edgeturn-{config.name}-{folder}"
