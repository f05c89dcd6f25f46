"""What the live view can ask for. None of it takes a path."""

import re
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

from bgsub.media.images import decode_image, encode_image
from bgsub.ui.controls import LIVE
from bgsub.ui.feed import Feed
from bgsub.ui.session import LiveSession
from bgsub.ui.settings import COUNTDOWN_SECONDS
from bgsub.ui.status import status_of
from bgsub.ui.views import Scenery, checked_view
from bgsub.ui.wire import download, taking_file, taking_json
from bgsub.ui.zones import redraw
from bgsub.video.render import Backdrop


def _session(request: Request) -> LiveSession:
    return request.app.state.session


def _status(request: Request) -> Response:
    return JSONResponse(status_of(_session(request)))


def _controls(request: Request) -> Response:
    return JSONResponse(LIVE.controls())


async def _feed(socket: WebSocket) -> None:
    await Feed(socket, socket.app.state.session).run()


@taking_json
def _start(request: Request, values: dict[str, Any]) -> Response:
    _session(request).start()
    return _status(request)


@taking_json
def _settings(request: Request, values: dict[str, Any]) -> Response:
    _session(request).subtractor.configure(**LIVE.parsed(values))
    return _status(request)


@taking_json
def _backdrop(request: Request, values: dict[str, Any]) -> Response:
    painter, option = _session(request).painter, values.get("option")
    if option is None:
        scenery = Scenery()
    elif option == "image":
        scenery = painter.image_scenery or painter.scenery
    elif re.fullmatch("blur|#[0-9a-f]{6}", option):
        scenery = Scenery("blur" if option == "blur" else "colour", option, Backdrop(option))
    else:
        raise ValueError("the backdrop must be blur, image, #rrggbb or null")
    painter.scenery = scenery
    return _status(request)


@taking_file
def _backdrop_image(request: Request, name: str, data: bytes) -> Response:
    painter = _session(request).painter
    painter.scenery = painter.image_scenery = Scenery("image", name, Backdrop(decode_image(data, name)))
    return _status(request)


@taking_json
def _zones(request: Request, values: dict[str, Any]) -> Response:
    session = _session(request)
    redraw(session.job.zones, values.get("zones"), session.moment().result.decoded.size)
    return _status(request)


@taking_json
def _capture(request: Request, values: dict[str, Any]) -> Response:
    _session(request).capture(COUNTDOWN_SECONDS if values.get("on") else None)
    return _status(request)


@taking_json
def _freeze(request: Request, values: dict[str, Any]) -> Response:
    _session(request).subtractor.frozen = bool(values.get("on"))
    return _status(request)


@taking_json
def _reset(request: Request, values: dict[str, Any]) -> Response:
    _session(request).reset()
    return _status(request)


@taking_json
def _record(request: Request, values: dict[str, Any]) -> Response:
    _session(request).record(checked_view(values["view"]) if "view" in values else None)
    return _status(request)


def _recording(request: Request) -> Response:
    for number, recorder in enumerate(_session(request).recordings):
        if number == request.path_params["number"] and recorder.saved and recorder.path.is_file():
            return FileResponse(recorder.path, filename=recorder.path.name)
    return Response("There is no such recording.", 404)


@taking_json
def _snapshot(request: Request, values: dict[str, Any]) -> Response:
    session, view = _session(request), checked_view(values.get("view"))
    return download(f"{session.file_stem()}.{view}.png", encode_image(session.moment().picture(view)))


@taking_json
def _model(request: Request, values: dict[str, Any]) -> Response:
    return download(f"{_session(request).file_stem()}.npz", _session(request).model_file())


_ACTIONS = {
    "start": _start,
    "settings": _settings,
    "backdrop": _backdrop,
    "backdrop-image": _backdrop_image,
    "zones": _zones,
    "capture": _capture,
    "freeze": _freeze,
    "reset": _reset,
    "record": _record,
    "snapshot": _snapshot,
    "model": _model,
}
ROUTES = [
    WebSocketRoute("/feed", _feed),
    Route("/controls", _controls),
    Route("/status", _status),
    Route("/recordings/{number:int}", _recording),
    *(Route(f"/{name}", action, methods=["POST"]) for name, action in _ACTIONS.items()),
]
