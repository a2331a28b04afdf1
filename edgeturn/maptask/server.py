"""The page and its API. Only the report, in its totals, says anything of a dialogue's condition."""

import asyncio
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from aiohttp import web
from aiohttp.typedefs import Handler

from edgeturn.controls import MAX_MESSAGE_BYTES, parse_object
from edgeturn.errors import EdgeturnError
from edgeturn.maptask.dialogue import Dialogue, Label
from edgeturn.maptask.folder import UnknownDialogueError, describe
from edgeturn.maptask.maps import load_maps
from edgeturn.maptask.messages import parse_name
from edgeturn.maptask.origin import add_headers, own_page_only
from edgeturn.maptask.report import report
from edgeturn.maptask.study import Study
from edgeturn.maptask.talk import Talks
from edgeturn.schema import Rule, build

PAGE = Path(__file__).with_name("page")
MAX_PRESSES = 1000

_CONTEXT_S, _MARGIN_S = 8.0, 0.1  # around a unit; too little after it to give away what came next


@dataclass(frozen=True)
class _Labelling:
    unit: int
    label: Label


@dataclass(frozen=True)
class _Judgement:
    presses: Annotated[
        tuple[float, ...], Rule(lambda each: len(each) <= MAX_PRESSES, f"at most {MAX_PRESSES}")
    ]


def make_app(study: Study) -> web.Application:
    app = web.Application(
        middlewares=[own_page_only, _plain_errors], client_max_size=MAX_MESSAGE_BYTES
    )
    api, talks = _Api(study), Talks(study)
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(talks.hang_up)
    app.add_routes(
        [
            web.get("/", _index),
            web.static("/page", PAGE),
            web.get("/api/talk", talks.serve),
            web.get("/api/about", api.about),
            web.get("/api/plan", api.plan),
            web.get("/api/report", api.report),
            web.get("/api/dialogues", api.dialogues),
            web.delete("/api/dialogues/{id}", api.delete),
            web.get("/api/dialogues/{id}/audio", api.audio),
            web.get("/api/dialogues/{id}/units", api.units),
            web.get(r"/api/dialogues/{id}/units/{unit:\d{1,6}}/audio", api.unit_audio),
            web.post("/api/dialogues/{id}/labels", api.label),
            web.post("/api/dialogues/{id}/presses", api.judge),
        ]
    )
    return app


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE / "index.html")


@web.middleware
async def _plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UnknownDialogueError as error:
        raise web.HTTPNotFound(text=str(error)) from None
    except EdgeturnError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except OSError as error:
        raise web.HTTPInternalServerError(text=describe(error)) from None


class _Api:
    """The query's `name` says who is asking."""

    def __init__(self, study: Study) -> None:
        self._study, self._folder = study, study.folder

    async def about(self, _: web.Request) -> web.Response:
        study = self._study
        return web.json_response(
            {
                "folder": str(self._folder.path),
                "longest_s": study.longest_s,
                "room_s": self._folder.room_s,
                "unfinished": self._folder.unfinished,
                "max_mb": self._folder.max_mb,
                "gives_text": study.models.recognizer.gives_text,
                "is_blind": study.only is None,
                "patience": study.config.turns.patience,
            }
        )

    async def plan(self, request: web.Request) -> web.Response:
        name = _name_if_any(request)
        done = {each.setting.map for each in self._folder.dialogues if each.setting.speaker == name}
        return web.json_response(
            [
                {"map": task.map.to_dict(), "practice": task.practice, "done": task.map.id in done}
                for task in self._study.plan_for(name)
            ]
        )

    async def report(self, _: web.Request) -> web.Response:
        tables = await asyncio.to_thread(report, self._folder.dialogues, self._folder.turn_count)
        return web.json_response([asdict(table) for table in tables])

    async def dialogues(self, request: web.Request) -> web.Response:
        name = _name_if_any(request)
        return web.json_response([_listed(each, name) for each in self._folder.dialogues])

    async def delete(self, request: web.Request) -> web.Response:
        await asyncio.to_thread(self._folder.delete, request.match_info["id"])
        return web.json_response({})

    async def audio(self, request: web.Request) -> web.Response:
        dialogue = self._dialogue(request)
        return await _sound(dialogue, 0, dialogue.summary.duration_s)

    async def units(self, request: web.Request) -> web.Response:
        """Without the responses to them, which would sway a labeller."""
        dialogue = self._dialogue(request)
        pairs = zip(dialogue.summary.units, dialogue.labels_by(_name(request)), strict=True)
        return web.json_response(
            [{"text": unit.text, "prompt": unit.prompt, "label": label} for unit, label in pairs]
        )

    async def unit_audio(self, request: web.Request) -> web.Response:
        dialogue, number = self._dialogue(request), int(request.match_info["unit"])
        if number >= len(units := dialogue.summary.units):
            raise web.HTTPNotFound(text=f"this dialogue has no unit {number}")
        before_s = _CONTEXT_S if "context" in request.query else _MARGIN_S
        unit = units[number]
        return await _sound(dialogue, unit.start_s - before_s, unit.end_s + _MARGIN_S)

    async def label(self, request: web.Request) -> web.Response:
        given = build(_Labelling, parse_object(await request.read()))
        details = request.match_info["id"], _name(request), given.unit, given.label
        await asyncio.to_thread(self._folder.label, *details)
        return web.json_response({})

    async def judge(self, request: web.Request) -> web.Response:
        given = build(_Judgement, parse_object(await request.read()))
        details = request.match_info["id"], _name(request), given.presses
        await asyncio.to_thread(self._folder.judge, *details)
        return web.json_response({})

    def _dialogue(self, request: web.Request) -> Dialogue:
        return self._folder.find(request.match_info["id"])


async def _sound(dialogue: Dialogue, from_s: float, until_s: float) -> web.Response:
    sound = await asyncio.to_thread(dialogue.as_heard, from_s, until_s)
    return web.Response(body=sound, content_type="audio/wav")


def _listed(dialogue: Dialogue, name: str) -> dict[str, Any]:
    setting = dialogue.setting
    return {
        "id": dialogue.id,
        "speaker": setting.speaker,
        "map": next((each.title for each in load_maps() if each.id == setting.map), setting.map),
        "started": setting.started,
        "duration_s": dialogue.summary.duration_s,
        "units": len(dialogue.summary.units),
        "labellers": len(dialogue.labels),
        "judges": len(dialogue.presses),
        "is_own": setting.speaker == name,
        "labelled": sum(map(bool, dialogue.labels_by(name))),
        "is_judged": name in dialogue.presses,
    }


def _name(request: web.Request) -> str:
    return parse_name(request.query.get("name", ""))


def _name_if_any(request: web.Request) -> str:
    return _name(request) if request.query.get("name") else ""
