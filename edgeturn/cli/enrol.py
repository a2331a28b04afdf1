"""`edgeturn users enrol`: learns a voice from files, or from the microphone."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

from edgeturn.audio.frontend import Frontend
from edgeturn.config import Config, RecognizerSettings, TurnSettings
from edgeturn.controls import ENROLMENT_PATIENCE_S, ENROLMENT_TURNS
from edgeturn.errors import EdgeturnError
from edgeturn.events import Commit, Event
from edgeturn.hearing.voiceprint import Voiceprint
from edgeturn.turns.engine import Engine
from edgeturn.turns.models import Models
from edgeturn.turns.replay import replay
from edgeturn.turns.speakers import Speakers
from edgeturn.users.store import ProfileStore

MAX_FILES, MAX_TURNS_A_FILE = 100, 20

log = logging.getLogger(__name__)


def enrol(config: Config, user: str, files: list[str]) -> None:
    if len(files) > MAX_FILES:
        raise EdgeturnError(f"at most {MAX_FILES} files, not {len(files)}; five are enough")
    hearing = Config(
        turns=TurnSettings(restore=False),
        recognizer=RecognizerSettings("none"),
        reference=replace(config.reference, device=None) if files else Config().reference,
    )
    models = Models.load(hearing)
    with ProfileStore(config.state_dir) as profiles:
        speakers = Speakers(config, models, profiles)
        speakers.check_enrolment(user)
        turns: list[tuple[str, Voiceprint]] = []
        for file in files:
            heard = _voiceprints(replay(file, Engine(hearing, models)), speakers)
            if not (found := list(islice(heard, MAX_TURNS_A_FILE))):
                log.warning("%s: no speech found; left out", file)
            turns += ((file, each) for each in found)
        if not files:
            turns = _from_microphone(config, Engine(hearing, models), speakers)
        left_out = speakers.enrol(user, [voiceprint for _, voiceprint in turns])
    for at in left_out:
        log.warning("%s sounds like someone else; left out", turns[at][0])
    kept = [voiceprint for at, (_, voiceprint) in enumerate(turns) if at not in left_out]
    print(f"Enrolled {user} from {sum(each.speech_s for each in kept):.1f} s of speech")


def _voiceprints(events: Iterable[Event], speakers: Speakers) -> Iterator[Voiceprint]:
    turns = (each.audio for each in events if isinstance(each, Commit) and each.audio is not None)
    return filter(None, (speakers.voiceprint(Frontend().process(audio)) for audio in turns))


def _from_microphone(
    config: Config, engine: Engine, speakers: Speakers
) -> list[tuple[str, Voiceprint]]:
    from edgeturn.service.microphone import Microphone

    settings, heard_s = config.microphone, 0.0
    turns: list[tuple[str, Voiceprint]] = []
    try:
        with closing(Microphone(settings.device, settings.channel)) as microphone:
            print(f"Say {ENROLMENT_TURNS} short sentences; wait for each to be counted", flush=True)
            while len(turns) < ENROLMENT_TURNS and engine.t - heard_s < ENROLMENT_PATIENCE_S:
                for voiceprint in _voiceprints(engine.feed(microphone.read()), speakers):
                    turns.append((f"sentence {len(turns) + 1}", voiceprint))
                    heard_s = engine.t
                    print(f"{len(turns)} of {ENROLMENT_TURNS}", flush=True)
    except EdgeturnError as error:
        hint = "while the service holds it, send that the command `enrol`"
        raise EdgeturnError(f"the microphone {settings.device}: {error}; {hint}") from None
    if len(turns) < ENROLMENT_TURNS:
        raise EdgeturnError(f"nobody spoke for {ENROLMENT_PATIENCE_S} s, so nobody is enrolled")
    return turns
