"""A small stand-in for Home Assistant. `make assist` runs the same tests against the real one."""

import asyncio
import socket
import struct
import threading
from functools import cache

from aiohttp import web
from hassil import Intents, TextSlotList, recognize_best
from home_assistant_intents import get_intents

from edgeturn.config import AssistSettings
from examples.rig.home import ENTITIES, TRIGGERS, WAITER
from examples.rig.speech import say

TOKEN = "eyJhbGciOi.c2VjcmV0LXRva2Vu.dG9rZW4"
SERVICES = {
    "light": {"HassTurnOn": "turn_on", "HassTurnOff": "turn_off", "HassLightSet": "turn_on"},
    "lock": {"HassTurnOn": "lock", "HassTurnOff": "unlock"},
    "cover": {"HassTurnOn": "open_cover", "HassTurnOff": "close_cover"},
    "fan": {"HassFanSetSpeed": "turn_on"},
}
STATES = {"turn_on": "on", "turn_off": "off", "lock": "locked", "unlock": "unlocked"}
# As it streams it, with no length.
WAV_HEADER = struct.pack(
    "<4si4s4sIHHIIHH4si", b"RIFF", -1, b"WAVE", b"fmt ", 16, 1, 1, 16000, 32000, 2, 16, b"data", -1
)


@cache
def built_in():
    return Intents.from_dict(get_intents("en"))


def slug(name):
    return name.lower().replace(" ", "_")


class StandIn:
    """Beyond the real one, it notes what it is sent, and has faults that a test can switch on."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        folder.mkdir()
        (folder / "token").write_text(TOKEN)
        self.settings = AssistSettings(f"http://127.0.0.1:{self._port}", folder / "token")
        self.pipeline = {
            **{"id": "1", "name": "Home Assistant", "language": "en", "tts_language": "en"},
            **{"conversation_engine": "conversation.home_assistant", "prefer_local_intents": False},
            **{"tts_engine": "tts.espeak", "tts_voice": None},
        }
        self.entities = {
            f"{domain}.{slug(name)}": {"name": name, "area": area, "aliases": [None], "a": {}}
            | {"s": "locked" if domain == "lock" else "off"}
            for domain, name, area in ENTITIES
        }
        self.areas = sorted({area for *_, area in ENTITIES})
        self.devices, self.commands, self.runs, self.spoken, self.logins = [], [], [], [], 0
        self.authorised = []  # the paths that were sent a token
        self.is_admin, self.answers_runs, self.redirect, self.speech_path = True, True, None, None
        self._watchers = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self):
        app = web.Application(middlewares=[self._screen])
        app.router.add_get("/api/websocket", self._serve)
        app.router.add_post("/api/tts_get_url", self._prepare_speech)
        app.router.add_get("/api/tts_proxy/{number}.wav", self._speak)
        app.router.add_post("/api/mobile_app/registrations", self._register)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        self._await(self._runner.setup())
        self._await(web.TCPSite(self._runner, "127.0.0.1", self._port).start())

    def stop(self):
        self._await(self._runner.cleanup())

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    @web.middleware
    async def _screen(self, request, handler):
        if "Authorization" in request.headers:
            self.authorised.append(request.path)
        if self.redirect:
            raise web.HTTPTemporaryRedirect(self.redirect + request.path)
        if request.method == "POST" and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPUnauthorized
        return await handler(request)

    async def _prepare_speech(self, request):
        self.spoken.append((await request.json())["message"])
        path = self.speech_path or f"/api/tts_proxy/{len(self.spoken) - 1}.wav"
        return web.json_response({"url": f"http://internal.invalid{path}", "path": path})

    async def _speak(self, request):
        text = self.spoken[int(request.match_info["number"])]
        return web.Response(body=WAV_HEADER + say(text, "en-gb+f3").tobytes())

    async def _register(self, request):
        identifiers = [["mobile_app", (await request.json())["device_id"]]]
        self.devices.append({"id": "d1", "identifiers": identifiers, "area_id": None})
        return web.json_response({}, status=201)

    async def _serve(self, request):
        client = web.WebSocketResponse()
        await client.prepare(request)
        await client.send_json({"type": "auth_required"})
        is_known = (await client.receive_json())["access_token"] == TOKEN
        self.logins += 1
        await client.send_json({"type": "auth_ok" if is_known else "auth_invalid"})
        if is_known:
            async for message in client:
                await self._obey(client, message.json())
        return client

    async def _obey(self, client, message):
        self.commands.append(message)
        answer, events = {"id": message["id"], "type": "result"}, []
        try:
            answer |= {"success": True, "result": await self._result(client, message, events)}
        except PermissionError:
            answer |= {"success": False, "error": {"code": "unauthorized"}}
        await client.send_json(answer)
        for event in events:
            await client.send_json({"id": message["id"], "type": "event", "event": event})

    async def _result(self, client, message, events):
        entities = self.entities
        match message["type"]:
            case "assist_pipeline/pipeline/list":
                waiter = {
                    "id": "2",
                    "name": WAITER["name"],
                    "conversation_engine": "conversation.x",
                }
                return {
                    "pipelines": [self.pipeline, self.pipeline | waiter],
                    "preferred_pipeline": "1",
                }
            case "assist_pipeline/run":
                self.runs.append(message)
                output = await self._converse(message)
                if self.answers_runs:
                    events += [{"type": "run-start"}, {"type": "intent-start"}]
                    events += [{"type": "intent-end", "data": {"intent_output": output}}]
                    events += [{"type": "run-end"}]
            case "conversation/agent/homeassistant/debug":
                return {"results": [self._read(*message["sentences"], message["device_id"])]}
            case "conversation/sentences/list":
                return {"trigger_sentences": list(TRIGGERS)}
            case "homeassistant/expose_entity/list":
                if not self.is_admin:
                    raise PermissionError
                return {"exposed_entities": {each: {"conversation": True} for each in entities}}
            case "config/entity_registry/get_entries":
                return {id: {"aliases": entities[id]["aliases"]} for id in message["entity_ids"]}
            case "config/entity_registry/update":
                entities[message["entity_id"]]["aliases"] = message["aliases"]
                await self._fire("entity_registry_updated", {})
            case "config/area_registry/list":
                return [{"area_id": slug(name), "name": name, "aliases": []} for name in self.areas]
            case "config/floor_registry/list":
                return []
            case "config/device_registry/list":
                return self.devices
            case "config/device_registry/update":
                self.devices[0]["area_id"] = message["area_id"]
            case "get_states":
                return [
                    {"entity_id": id, "state": it["s"]}
                    | {"attributes": {"friendly_name": it["name"], **it["a"]}}
                    for id, it in entities.items()
                ]
            case "subscribe_entities":
                events.append({"a": {id: entities[id] for id in message["entity_ids"]}})
            case "subscribe_events":
                self._watchers.append((client, message))
            case "call_service":
                assert (message["domain"], message["service"]) == ("scene", "apply")
                for id, wanted in message["service_data"]["entities"].items():
                    if (now := entities[id]["a"] | {"state": entities[id]["s"]}) != now | wanted:
                        await self._call(id, f"turn_{wanted.pop('state')}", wanted)
            case other:
                assert other in ("conversation/prepare", "unsubscribe_events")
        return None

    def _read(self, text, device_id):
        if text.lower().strip(".?") in TRIGGERS:
            return {"match": True, "source": "trigger"}
        names = [
            (alias or it["name"], alias or it["name"], {"domain": id.partition(".")[0]})
            for id, it in self.entities.items()
            for alias in it["aliases"]
        ]
        lists = {
            "name": TextSlotList.from_tuples(names, allow_template=False),
            "area": TextSlotList.from_strings(self.areas),
            "floor": TextSlotList.from_strings([]),
        }
        own = [a for a in self.areas for d in self.devices if device_id and slug(a) == d["area_id"]]
        context = {"area": {"value": own[0], "text": own[0]}} if own else None
        found = recognize_best(
            text, built_in(), slot_lists=lists, intent_context=context, best_slot_name="name"
        )
        if not found:
            return None
        slots = {name: entity.value for name, entity in found.entities.items()}
        named = slots.get("name")
        targets = {
            id: {"matched": True}
            for id, it in self.entities.items()
            if named in (None, it["name"], *it["aliases"])
            and slots.get("area") in (None, it["area"])
            and slots.get("domain") in (None, id.partition(".")[0])
        }
        is_clear = slots and not (named and len(targets) > 1)
        reading = {"intent": {"name": found.intent.name}, "targets": targets if is_clear else {}}
        return {"match": True, "source": "builtin", "slots": slots, **reading}

    async def _converse(self, run):
        text, wants_more = run["input"]["text"], False
        reading = self._read(text, run["device_id"]) or {}
        intent, kind = reading.get("intent", {}).get("name"), "action_done"
        if reading.get("source") == "trigger":
            speech = TRIGGERS[text.lower().strip(".?")]
        elif run["pipeline"] == "2":
            wants_more = run["conversation_id"] != "c1"
            speech = WAITER["question"] if wants_more else f"You said: {text}"
        elif intent in ("HassGetCurrentTime", "HassGetState"):
            speech = "It is half past nine in the evening."
        elif reading.get("targets"):
            levels = {
                k: v for k, v in reading["slots"].items() if k in ("brightness", "percentage")
            }
            for id in reading["targets"]:
                await self._call(id, SERVICES[id.partition(".")[0]][intent], levels)
            speech = "That is done, as you wished."
        else:
            speech, kind = "Sorry, I couldn't understand that.", "error"
        response = {"response_type": kind, "speech": {"plain": {"speech": speech}}}
        return {"response": response, "conversation_id": "c1", "continue_conversation": wants_more}

    async def _call(self, entity, service, levels):
        self.entities[entity] |= {"s": STATES.get(service, "on"), "a": levels}
        data = {"domain": entity.partition(".")[0], "service": service}
        await self._fire("call_service", data | {"service_data": {"entity_id": entity}})

    async def _fire(self, event_type, data):
        for client, message in self._watchers:
            if message["event_type"] == event_type and not client.closed:
                await client.send_json(
                    {"id": message["id"], "type": "event", "event": {"data": data}}
                )
