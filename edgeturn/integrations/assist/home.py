"""What the satellite needs to know of a home: its voice assistant, its names and our area."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist.server import understood
from edgeturn.integrations.assist.session import Session
from edgeturn.sentences.home_assistant import EntityName, Names
from edgeturn.service.topics import Topics

MAX_NAMES = 5000  # of each kind
MAX_NAME_CHARS = 100
MAX_TRIGGER_CHARS = 500
OWN_AGENT = "conversation.home_assistant"
# After any of these, something here may have changed.
CHANGES = (
    *(f"{kind}_registry_updated" for kind in ("area", "device", "entity", "floor")),
    "automation_reloaded",
    "homeassistant_started",
)


@dataclass(frozen=True)
class Pipeline:
    """One of Home Assistant's voice assistants. It has no use for its speech-to-text."""

    id: str
    name: str
    language: str
    conversation_engine: str
    prefer_local_intents: bool
    tts_engine: str | None
    tts_language: str | None
    tts_voice: str | None


@dataclass(frozen=True)
class Device:
    """Assist learns a request's area only from a device in its registry."""

    id: str
    area: str | None


def find_pipeline(session: Session) -> Pipeline:
    name = session.server.settings.pipeline
    listed = session.call("assist_pipeline/pipeline/list")
    with understood():
        for each in listed["pipelines"]:
            if (
                _is_called(name, each["name"])
                if name
                else each["id"] == listed["preferred_pipeline"]
            ):
                return Pipeline(**{key: each[key] for key in Pipeline.__annotations__})
        raise _unknown("voice assistant", name, listed["pipelines"])


def areas_of(session: Session) -> list[dict[str, Any]]:
    return session.call("config/area_registry/list")


def find_area(session: Session, name: str) -> dict[str, Any]:
    areas = areas_of(session)
    with understood():
        for area in areas:
            if _is_called(name, area["name"], area["area_id"], *area["aliases"]):
                return area
        raise _unknown("area", name, areas)


def find_device(session: Session, name: str) -> Device | None:
    """The one that `place_device` made, or else that of MQTT discovery."""
    devices, areas = session.call("config/device_registry/list"), areas_of(session)
    with understood():
        area_names = {area["area_id"]: area["name"] for area in areas}
        for identifier in ["mobile_app", Topics(name).base], ["mqtt", Topics(name).base]:
            for device in devices:
                if identifier in device["identifiers"]:
                    return Device(device["id"], area_names.get(device["area_id"]))
    return None


def place_device(session: Session, name: str, area_name: str) -> None:
    """Has this device in that area. An app is the only kind that a token can register."""
    area = find_area(session, area_name)
    if not (device := find_device(session, name)):
        _register(session, name)
        if not (device := find_device(session, name)):
            raise EdgeturnError("its Mobile App integration made no device")
    if device.area != area["name"]:
        session.call("config/device_registry/update", device_id=device.id, area_id=area["area_id"])


def fetch_names(session: Session) -> Names:
    """Those that Assist itself would know."""
    with understood():
        listed = session.call("homeassistant/expose_entity/list")["exposed_entities"]
        exposed = {
            entity for entity, assistants in listed.items() if assistants.get("conversation")
        }
        entries = session.call("config/entity_registry/get_entries", entity_ids=sorted(exposed))
        entities = {
            EntityName(name, entity.partition(".")[0], str(attributes.get("device_class") or ""))
            for state in session.call("get_states")
            if (entity := state["entity_id"]) in exposed
            for attributes in [state["attributes"]]
            for name in _sayable(_aliases(entity, attributes, entries.get(entity)))
        }
        areas, floors = (
            _sayable([name for place in places for name in (place["name"], *place["aliases"])])
            for places in (areas_of(session), session.call("config/floor_registry/list"))
        )
        # A wildcard would claim other speech, and a rule may be one that only the server knows.
        triggers = {
            text
            for text in session.call("conversation/sentences/list")["trigger_sentences"]
            if len(text) <= MAX_TRIGGER_CHARS and not {"{", "<"} & set(text)
        }
    kinds: tuple[Any, ...] = entities, areas, floors, triggers
    if max(map(len, kinds)) > MAX_NAMES:
        raise EdgeturnError(f"it has more than {MAX_NAMES} names of one kind; expose fewer")
    return Names(*(tuple(sorted(kind)) for kind in kinds))


def _aliases(entity: str, attributes: dict[str, Any], entry: dict[str, Any] | None) -> list[str]:
    own = str(attributes.get("friendly_name") or entity.partition(".")[2].replace("_", " "))
    return [own, *filter(None, entry["aliases"] if entry else ())]  # null is its own


def _sayable(names: list[str]) -> set[str]:
    tidy = (" ".join(name.split()) for name in names)
    return {name for name in tidy if 0 < len(name) <= MAX_NAME_CHARS and name.isprintable()}


def _register(session: Session, name: str) -> None:
    app = dict.fromkeys(["app_id", "app_name", "manufacturer", "model"], "edgeturn")
    system = {"app_version": version("edgeturn"), "os_name": "Linux", "os_version": ""}
    device = {"device_id": Topics(name).base, "device_name": f"edgeturn {name}"}
    try:
        session.server.post("/api/mobile_app/registrations", app | system | device)
    except EdgeturnError as error:
        raise EdgeturnError(f"its Mobile App integration took no device: {error}") from None


def _is_called(wanted: str, *names: str) -> bool:
    return wanted.casefold().split() in (name.casefold().split() for name in names)


def _unknown(kind: str, name: str | None, known: list[dict[str, Any]]) -> EdgeturnError:
    names = ", ".join(repr(each["name"]) for each in known)[:500] or "none"
    return EdgeturnError(f"it has no {kind} called {name!r}; it has {names}")
