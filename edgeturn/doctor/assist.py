"""Checks all that a satellite needs of Home Assistant. It changes nothing there."""

import time
from collections.abc import Generator, Iterator

from edgeturn.config import Config
from edgeturn.doctor.finding import Finding
from edgeturn.doctor.loudspeaker import check_loudspeaker
from edgeturn.doctor.sample import spoken_sample
from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist import home
from edgeturn.integrations.assist.home import Pipeline
from edgeturn.integrations.assist.satellite import known_sentences
from edgeturn.integrations.assist.server import Server, TokenError
from edgeturn.integrations.assist.session import Session
from edgeturn.integrations.assist.speech import synthesise
from edgeturn.languages import language_code

SLOW_ANSWER_S = 0.5
SLOW_SPEECH_S = 2.0
TEST_SENTENCE = "This is a test of the loudspeaker, and of how much of it the microphone hears."


def check_assist(config: Config) -> Iterator[Finding]:
    speech = None
    try:
        server = Server(config.assist)
        server.token()
        with Session.opened(server) as session:
            began = time.monotonic()
            pipeline = home.find_pipeline(session)
            yield _judge_connection(server, time.monotonic() - began)
            yield _judge_pipeline(pipeline, config)
            yield _check_area(session, config)
            yield _check_names(session, config)
        speech = yield from _check_speech(server, pipeline)
    except EdgeturnError as error:
        remedy = "start it, or check --assist and the [assist] settings"
        if isinstance(error, TokenError):
            remedy = "`edgeturn setup` asks for the new one"
        yield Finding("FAIL", "assist", str(error), remedy)
    sound = speech or spoken_sample().tobytes()
    yield check_loudspeaker(config.playback.device, config.microphone, sound)


def _judge_connection(server: Server, answer_s: float) -> Finding:
    text = f"{server.url} takes the token, and answers in {1000 * answer_s:.0f} ms"
    if answer_s > SLOW_ANSWER_S:
        return Finding("note", "assist", text, "users will wait for it; look at its load and Wi-Fi")
    return Finding("ok", "assist", text)


def _judge_pipeline(pipeline: Pipeline, config: Config) -> Finding:
    text = f"{pipeline.name!r}, in {pipeline.language}, with {pipeline.conversation_engine}"
    heard = language_code(config.recognizer.language)
    if not heard and config.recognizer.name != "vosk" and not config.recognizer.vosk_model:
        heard = "en"
    if heard not in (None, language_code(pipeline.language)):
        remedy = "choose another with assist.pipeline, or set recognizer.language"
        return Finding("note", "pipeline", f"{text}; but this device hears {heard}", remedy)
    if pipeline.conversation_engine != home.OWN_AGENT and not pipeline.prefer_local_intents:
        remedy = 'for faster lights, switch on its "Prefer handling commands locally"'
        return Finding("note", "pipeline", text, remedy)
    return Finding("ok", "pipeline", text)


def _check_area(session: Session, config: Config) -> Finding:
    device = home.find_device(session, config.name)
    try:
        wanted = config.assist.area and home.find_area(session, config.assist.area)["name"]
    except EdgeturnError as error:
        return Finding("FAIL", "area", str(error), "mend assist.area")
    if device and device.area and wanted in (None, device.area):
        return Finding("ok", "area", device.area)
    if wanted:
        remedy = "if that stays so, the service's log says why"
        return Finding("note", "area", f"the service has yet to put it in {wanted}", remedy)
    text = 'none, so "turn on the lights" must name a room'
    return Finding("note", "area", text, "set assist.area")


def _check_names(session: Session, config: Config) -> Finding:
    try:
        names = home.fetch_names(session)
        known_sentences(config, language_code(config.recognizer.language), names)
    except EdgeturnError as error:
        return Finding("FAIL", "names", str(error), "without them, it mishears more and is slower")
    text = f"{len(names.entities)} of entities, {len(names.areas)} of areas"
    if not names.entities:
        return Finding("note", "names", text, "expose some, under Settings, Voice assistants")
    return Finding("ok", "names", text)


def _check_speech(server: Server, pipeline: Pipeline) -> Generator[Finding, None, bytes | None]:
    remedy = f"give {pipeline.name!r} a text-to-speech that works, under Settings, Voice assistants"
    if not pipeline.tts_engine:
        yield Finding("FAIL", "speech", "there is none, so replies are only tones", remedy)
        return None
    try:
        began, pieces = time.monotonic(), synthesise(server, pipeline, TEST_SENTENCE)
        first, waited_s = next(pieces, b""), time.monotonic() - began
        speech = first + b"".join(pieces)
    except EdgeturnError as error:
        yield Finding("FAIL", "speech", f"{pipeline.tts_engine}: {error}", remedy)
        return None
    text = f"{pipeline.tts_engine} begins in {1000 * waited_s:.0f} ms"
    if waited_s > SLOW_SPEECH_S:
        yield Finding("note", "speech", text, "users will wait for it; a smaller voice is faster")
    else:
        yield Finding("ok", "speech", text)
    return speech
