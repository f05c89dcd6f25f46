"""What the workbench can ask for. Images come as uploads and results leave as downloads: there is no path."""

import time
from pathlib import PurePath
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from bgsub.media.images import decode_image, encode_image
from bgsub.still.outputs import KINDS, Wish
from bgsub.still.settings import SegmentSettings
from bgsub.ui.command_line import changes, command_line
from bgsub.ui.controls import WORKBENCH
from bgsub.ui.packets import packet
from bgsub.ui.wire import download, taking_file, taking_json
from bgsub.ui.workbench import Outcome, Still, Workbench

# The outputs of `bgsub segment` that can be shown, and whether each is made of flat colours.
_SHOWN = {"output": True, "palette": True, "boundaries": False, "region_boundaries": False}
_SAVED = (*_SHOWN, "labels", "cutout", "seeds")


def _workbench(request: Request) -> Workbench:
    return request.app.state.workbench


def _controls(request: Request) -> Response:
    return JSONResponse(WORKBENCH.controls())


def _newest(request: Request) -> Response:
    still = _workbench(request).newest
    return _described(still) if still else Response(packet({}, {}))


@taking_file
def _open(request: Request, name: str, data: bytes) -> Response:
    return _described(_workbench(request).open(name, decode_image(data, name)))


@taking_json
def _segment(request: Request, values: dict[str, Any]) -> Response:
    began, kind = time.perf_counter(), _one_of(values.get("kind"), _SHOWN)
    still, outcome = _answer(request, values, bool(values.get("preview")))
    picture = still.shown(KINDS[kind].make(outcome.result, Wish()), _SHOWN[kind])
    options = changes(outcome.result.settings, SegmentSettings())
    options["seeds"] = None if outcome.seeds is None else _file_name(still, "seeds")
    facts = {
        **outcome.result.summary(),
        "command": command_line("segment", still.name, options),
        "seconds": time.perf_counter() - began,
    }
    return Response(packet(facts, {"result": picture}))


@taking_json
def _save(request: Request, values: dict[str, Any]) -> Response:
    kind, label = _one_of(values.get("kind"), _SAVED), values.get("label")
    still, outcome = _answer(request, values, preview=False)
    picture = outcome.seeds if kind == "seeds" else KINDS[kind].make(outcome.result, Wish(label))
    if picture is None:
        raise ValueError("no seeds are painted")
    word = {"output": "segments", "cutout": f"class{label}"}.get(kind, kind)
    return download(_file_name(still, word), encode_image(picture))


def _answer(request: Request, values: dict[str, Any], preview: bool) -> tuple[Still, Outcome]:
    workbench = _workbench(request)
    still = workbench.still(values.get("key"))
    settings = SegmentSettings(**WORKBENCH.parsed(values.get("settings", {})))
    return still, workbench.outcome(still, settings, values.get("strokes"), preview)


def _described(still: Still) -> Response:
    facts = {"key": still.key, "name": still.name, "size": still.image.shape[1::-1], "large": still.is_large}
    return Response(packet(facts, {"original": still.original()}))


def _one_of(kind: Any, kinds: Any) -> str:
    if kind not in kinds:
        raise ValueError(f"the kind must be one of {', '.join(kinds)}")
    return kind


def _file_name(still: Still, word: str) -> str:
    return f"{PurePath(still.name).stem}.{word}.png"


ROUTES = [
    Route("/controls", _controls),
    Route("/newest", _newest),
    Route("/open", _open, methods=["POST"]),
    Route("/segment", _segment, methods=["POST"]),
    Route("/save", _save, methods=["POST"]),
]
