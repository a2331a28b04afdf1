"""The satellite on a real engine and recognizer, but with no sound card and no clock.

After each block of audio, whatever the satellite has begun is seen through. So a scene always
plays out in the same way, however slow the machine is.
"""

import queue
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from edgeturn.config import Config, RecognizerSettings, TurnSettings
from edgeturn.controls import Listen, Speaking
from edgeturn.hearing.blocks import BLOCK, BLOCK_BYTES
from edgeturn.integrations.assist import satellite
from edgeturn.service.sound import Sound
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from examples.rig import wait_until
from examples.rig.speech import recording

MOONSHINE = RecognizerSettings("moonshine")


@cache
def models():
    return Models.load(Config(recognizer=MOONSHINE))


@dataclass
class Playing:
    sound: Sound
    audio: bytes = b""
    pauses: int = 0
    was_paused: bool = False

    @property
    def is_whole(self):
        return self.sound.is_spent


@dataclass
class Loudspeaker:
    """In the player's place."""

    played: list[Playing] = field(default_factory=list)
    problem = None

    def start(self):
        pass

    def is_alive(self):
        return True

    def play(self, sound):
        if self.played:
            self.played[-1].sound.drop()
        wait_until(lambda: sound._is_whole)
        self.played.append(Playing(sound))

    def go_on(self):
        if self.played and not (playing := self.played[-1]).sound.is_over:
            playing.audio += playing.sound.take(BLOCK_BYTES)
            playing.pauses += playing.sound.is_paused and not playing.was_paused
            playing.was_paused = playing.sound.is_paused
            if playing.is_whole:
                playing.sound.drop()


class Scene:
    """It hosts the satellite as the service does. The microphone hears nothing of the replies."""

    def __init__(self, home, mode="on_request", patience=1.0, **settings):
        turns = TurnSettings(patience, mode, echo_cancelled=True)
        assist = replace(home.settings, **settings)
        self.config = Config("kitchen", turns=turns, recognizer=MOONSHINE, assist=assist)
        self.models, self.events, self.said = models(), [], []
        self.engine, self._posted = Engine(self.config, self.models), queue.SimpleQueue()
        self.satellite = satellite.Satellite(self.config)
        self.satellite._player = self.loudspeaker = Loudspeaker()
        self.satellite.attach(self)

    @property
    def played(self):
        return self.loudspeaker.played

    def await_names(self):
        self._posted.get(timeout=40)()

    def post(self, action):
        self._posted.put(action)

    def control(self, control):
        self._publish(self.engine.control(control))
        if isinstance(control, Speaking):
            self.said.append(control.text)
        self.satellite.on_control(control)

    def ask(self, *parts, until=None):
        self.control(Listen())
        self.hear(0.3, *parts, until=until)

    def hear(self, *parts, until=None):
        """To their end, or `until` that type of event."""
        audio, earlier = recording(*parts), len(self.events)
        for block in np.split(audio[: len(audio) // BLOCK * BLOCK], len(audio) // BLOCK):
            self._publish(self.engine.feed(block))
            self.satellite._worker.submit(int).result()
            while not self._posted.empty():
                self._posted.get()()
            self.loudspeaker.go_on()
            self.satellite.on_tick()
            if until in self.types(earlier):
                return
        assert not until, self.events[earlier:]

    def types(self, since=0):
        return [event["event_type"] for event in self.events[since:]]

    def _publish(self, events):
        for event in events:
            self.events.append(event.to_dict())
            self.satellite.on_event(event.to_dict())
