"""Stands in for the page, faster than real time. All speech in these tests is espeak-ng's."""

import base64
import json
from contextlib import contextmanager
from random import Random

from edgeturn.audio import RATE
from edgeturn.maptask.messages import Start
from examples.rig.speech import recording

PIECE = RATE // 50
INTRODUCTION_S = 4.5
ANSWERED_S = 3.0  # longer than any wait
DIRECTIONS = ("go straight ahead to the", 0.5, "old stone church", ANSWERED_S + 3)


class Always(Random):
    """Chance that always picks that one of the choices."""

    def __init__(self, place):
        super().__init__()
        self._place = place

    def choice(self, choices):
        return choices[self._place]


class ScriptedPage:
    """`exchange` takes one payload, and returns what the server says to it."""

    def __init__(self, exchange):
        self.messages, self.t = [], 0.0
        self._exchange = exchange
        self._playing = None

    def send(self, type_, **details):
        self.messages += self._exchange(json.dumps({"type": type_, **details}))

    def speak(self, *parts):
        """Plays each response at once, for as long as it lasts. Returns what it spoke."""
        samples = recording(*parts)
        samples = samples[: len(samples) // PIECE * PIECE]
        for at in range(0, len(samples), PIECE):
            piece = samples[at : at + PIECE]
            answers = self._exchange(piece.tobytes())
            self.t += len(piece) / RATE
            self.messages += answers
            for message in answers:
                if message["type"] in ("say", "hush"):
                    self._stop_playing(whole=False)
                if message["type"] == "say":
                    length_s = len(base64.b64decode(message["audio"])) / 2 / RATE
                    self._playing = message["number"], self.t + length_s
                    self.send("playing", number=message["number"])
            if self._playing and self.t >= self._playing[1]:
                self._stop_playing(whole=True)
        return samples

    def of_type(self, type_):
        return [message for message in self.messages if message["type"] == type_]

    def events(self, event_type):
        return [each for each in self.of_type("event") if each["event_type"] == event_type]

    def _stop_playing(self, whole):
        if self._playing:
            self.send("played", number=self._playing[0], whole=whole)
        self._playing = None


@contextmanager
def talking(study, **details):
    """A page that drives a session directly, as the server would."""
    session = study.open(Start(RATE, **{"headphones": True} | details))
    page = ScriptedPage(lambda payload: session.take([payload]))
    page.session = session
    yield page
    session.finish()
    if session.recorder:
        study.folder.keep(session.recorder)


def record(study, *parts, name="ada", step=1):
    with talking(study, step=step, name=name, consent=True) as page:
        page.speak(*parts)
    return study.folder.find(page.session.recorder.path.name)


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
