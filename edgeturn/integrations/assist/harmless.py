"""Which requests may run at `respond`, while the user could still go on, and how to undo them.

The intent alone does not tell: HassTurnOn also locks doors and runs scripts, two entities may share
a name, and a custom sentence or an automation may claim the words. So Home Assistant is asked what
it would do with them. Whatever is not listed here waits for `commit`.
"""

from typing import Any

from edgeturn.integrations.assist.home import OWN_AGENT
from edgeturn.integrations.assist.link import Assist
from edgeturn.integrations.assist.server import understood

States = dict[str, dict[str, Any]]  # by entity, as `scene.apply` takes them

QUESTIONS = frozenset(
    {"HassGetState", "HassGetCurrentTime", "HassGetCurrentDate", "HassGetWeather"}
    | {"HassClimateGetTemperature"}
)
_SWITCHES = frozenset({"HassTurnOn", "HassTurnOff"})  # these act on any kind of entity
_DOMAINS = {
    **dict.fromkeys([*_SWITCHES, "HassLightSet"], "light"),
    "HassSetVolume": "media_player",
    "HassFanSetSpeed": "fan",
    "HassClimateSetTemperature": "climate",
}
INTENTS = QUESTIONS | _DOMAINS.keys()
# What those intents may change besides the state. Others, such as a player's track, are left alone.
_LEVELS = frozenset(
    {"brightness", "color_mode", "color_temp_kelvin", "hs_color", "xy_color", "rgb_color"}
    | {"rgbw_color", "rgbww_color", "volume_level", "percentage", "temperature"}
)


def states_at_stake(assist: Assist, text: str, intent: str) -> States | None:
    """The present states of all that the request would change. None unless it is harmless."""
    if intent not in INTENTS or not _stays_local(assist, intent):
        return None
    found = assist.session.call(
        "conversation/agent/homeassistant/debug",
        sentences=[text],
        language=assist.pipeline.language,
        device_id=assist.device_id,
    )
    with understood():
        reading = found["results"][0] or {}
        is_built_in = reading.get("match") and reading.get("source") == "builtin"
        if not is_built_in or reading["intent"]["name"] != intent:
            return None
        if intent in QUESTIONS:
            return {}
        targets = [each for each in reading["targets"] if each.startswith(f"{_DOMAINS[intent]}.")]
        if not targets or (intent in _SWITCHES and len(targets) < len(reading["targets"])):
            return None
        return _states(assist, targets)


def put_back(assist: Assist, states: States) -> None:
    if states:
        data = {"entities": states}
        assist.session.call("call_service", domain="scene", service="apply", service_data=data)


def _stays_local(assist: Assist, intent: str) -> bool:
    """Nobody can tell beforehand what a language model would do."""
    pipeline = assist.pipeline
    return pipeline.conversation_engine == OWN_AGENT or (
        pipeline.prefer_local_intents and _DOMAINS.get(intent) == "light"
    )


def _states(assist: Assist, entities: list[str]) -> States:
    event = assist.session.first_event("subscribe_entities", lambda _: True, entity_ids=entities)
    return {
        entity: {"state": state["s"]}
        | {key: value for key, value in state["a"].items() if key in _LEVELS and value is not None}
        for entity, state in event["a"].items()
        if state["s"] not in ("unavailable", "unknown")
    }
