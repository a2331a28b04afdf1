"""Home Assistant's real core, with a small home. It runs on Home Assistant's own Python.

    python core.py FOLDER PORT WYOMING_PORT HOME_JSON

It loads only what a voice assistant needs, so it listens on loopback and calls nobody. When it is
ready, it writes an access token to FOLDER/token.
"""

import asyncio
import json
import logging
import signal
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

from homeassistant import auth, bootstrap, config_entries, core, core_config, loader
from homeassistant.components import assist_pipeline, conversation, cover, fan, light, lock
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.helpers import area_registry, entity_registry, intent
from homeassistant.setup import async_setup_component


class Light(light.LightEntity):
    _attr_supported_color_modes = frozenset({light.ColorMode.BRIGHTNESS})
    _attr_color_mode, _attr_is_on, _attr_brightness = light.ColorMode.BRIGHTNESS, False, 255

    async def async_turn_on(self, brightness: int = 255, **_: object) -> None:
        self._attr_is_on, self._attr_brightness = True, brightness

    async def async_turn_off(self, **_: object) -> None:
        self._attr_is_on = False


class Lock(lock.LockEntity):
    _attr_is_locked = True

    async def async_lock(self, **_: object) -> None:
        self._attr_is_locked = True

    async def async_unlock(self, **_: object) -> None:
        self._attr_is_locked = False


class Cover(cover.CoverEntity):
    _attr_is_closed = True

    async def async_open_cover(self, **_: object) -> None:
        self._attr_is_closed = False

    async def async_close_cover(self, **_: object) -> None:
        self._attr_is_closed = True


class Fan(fan.FanEntity):
    _attr_supported_features = (
        fan.FanEntityFeature.SET_SPEED
        | fan.FanEntityFeature.TURN_ON
        | fan.FanEntityFeature.TURN_OFF
    )

    async def async_set_percentage(self, percentage: int) -> None:
        self._attr_percentage = percentage

    async def async_turn_on(self, percentage: int | None = None, *_: object, **__: object) -> None:
        self._attr_percentage = percentage or 100

    async def async_turn_off(self, **_: object) -> None:
        self._attr_percentage = 0


class Waiter(conversation.ConversationEntity):
    """Only an agent such as a language model asks for a follow-up."""

    supported_languages = "*"

    def __init__(self, name: str, question: str) -> None:
        self._attr_name, self._question = name, question

    async def _async_handle_message(self, heard: Any, chat_log: Any) -> Any:
        is_first = not any(each.role == "assistant" for each in chat_log.content)
        response = intent.IntentResponse(heard.language)
        response.async_set_speech(self._question if is_first else f"You said: {heard.text}")
        return conversation.ConversationResult(response, chat_log.conversation_id, is_first)


KINDS: dict[str, Any] = {"light": Light, "lock": Lock, "cover": Cover, "fan": Fan}


async def boot(folder: Path, port: int, triggers: dict[str, str]) -> Any:
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await core_config.async_process_ha_core_config(
        hass, {"internal_url": f"http://127.0.0.1:{port}"}
    )
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    automations = [
        {
            "triggers": {"trigger": "conversation", "command": sentence},
            "actions": {"set_conversation_response": response},
        }
        for sentence, response in triggers.items()
    ]
    config = {"http": {"server_host": "127.0.0.1", "server_port": port}, "automation": automations}
    for domain in (
        *("homeassistant", "http", "api", "config", "scene", *KINDS),
        *("assist_pipeline", "automation", "mobile_app", "wyoming"),
    ):
        if not await async_setup_component(hass, domain, config):
            raise SystemExit(f"{domain} was not set up")
    return hass


async def furnish(hass: Any, entities: list[list[str]]) -> None:
    """Each is its domain, its name and its area."""
    for domain, name, area in entities:
        entity = KINDS[domain]()
        entity._attr_name, entity._attr_unique_id = name, f"{area} {name}"
        await hass.data[domain].async_add_entities([entity])
        area_id = area_registry.async_get(hass).async_get_or_create(area).id
        entity_registry.async_get(hass).async_update_entity(entity.entity_id, area_id=area_id)
        async_expose_entity(hass, "conversation", entity.entity_id, True)


async def give_voice(hass: Any, wyoming_port: int) -> None:
    if not hass.config_entries.async_entries("wyoming"):
        await hass.config_entries.flow.async_init(
            "wyoming", context={"source": "user"}, data={"host": "127.0.0.1", "port": wyoming_port}
        )
    await hass.async_block_till_done()
    (stt,), (tts,) = (hass.states.async_entity_ids(kind) for kind in ("stt", "tts"))
    await assist_pipeline.async_update_pipeline(
        hass,
        assist_pipeline.async_get_pipeline(hass),
        **{"stt_engine": stt, "stt_language": "en", "tts_engine": tts, "tts_language": "en"},
    )


async def hire(hass: Any, waiter: Waiter) -> None:
    await hass.data["conversation"].async_add_entities([waiter])
    if len(assist_pipeline.async_get_pipelines(hass)) == 1:
        settings = assist_pipeline.async_get_pipeline(hass).to_json()
        del settings["id"]
        settings |= {"name": waiter.name, "conversation_engine": waiter.entity_id}
        await hass.data["assist_pipeline"].pipeline_store.async_create_item(settings)


async def main(folder: Path, port: int, wyoming_port: int, home: dict[str, Any]) -> None:
    hass = await boot(folder, port, home["triggers"])
    await furnish(hass, home["entities"])
    await hass.async_start()
    await give_voice(hass, wyoming_port)
    await hire(hass, Waiter(**home["waiter"]))
    if not (folder / "token").exists():
        user = await hass.auth.async_create_user("Owner", group_ids=[auth.const.GROUP_ID_ADMIN])
        lasting = await hass.auth.async_create_refresh_token(
            user,
            client_name="edgeturn",
            token_type=auth.models.TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
            access_token_expiration=timedelta(days=1),
        )
        (folder / "token").write_text(hass.auth.async_create_access_token(lasting))
    print("ready", flush=True)
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    await stopping.wait()
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(
        main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), json.loads(sys.argv[4]))
    )
