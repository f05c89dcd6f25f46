"""The routes of the two pages and their files, and how any request fails."""

import json
import secrets
import string
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from bgsub.errors import Error
from bgsub.ui import live_routes, workbench_routes
from bgsub.ui.session import LiveSession
from bgsub.ui.settings import MAX_UPLOAD_BYTES
from bgsub.ui.workbench import Workbench

_STATIC = Path(__file__).parent / "static"
# Not left to `mimetypes`, which on Windows may call a script plain text.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {path.name: path for path in _STATIC.iterdir() if path.suffix in _MEDIA_TYPES}
_POLICY = "default-src 'self'; script-src 'self' 'nonce-{}'; base-uri 'none'; frame-ancestors 'none'"


def make_app(session: LiveSession, workbench: Workbench, tab: str) -> Starlette:
    """The whole site. It checks no token: serve it behind a `Guard`."""
    refusals = (Error, ValueError, TypeError, OverflowError, MemoryError, RecursionError, ClientDisconnect)
    app = Starlette(
        routes=[
            Route("/", lambda request: _page(request, "index.html", tab)),
            Route("/cutout", lambda request: _page(request, "cutout.html", tab)),
            Route("/static/{name}", _file),
            Mount("/live", routes=live_routes.ROUTES),
            Mount("/workbench", routes=workbench_routes.ROUTES),
        ],
        exception_handlers=dict.fromkeys(refusals, _refusal),
    )
    app.state.session, app.state.workbench = session, workbench
    return app


def _page(request: Request, name: str, tab: str) -> Response:
    token, nonce = request.query_params["token"], secrets.token_urlsafe()
    # An import drops the query of the module that makes it, so a map puts the token back.
    imports = {f"/static/{file}": f"/static/{file}?token={token}" for file in _FILES if file.endswith(".js")}
    page = string.Template((_STATIC / name).read_text("utf-8")).substitute(
        token=token, nonce=nonce, imports=json.dumps({"imports": imports}), tab=tab, upload=MAX_UPLOAD_BYTES
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY.format(nonce)})


def _file(request: Request) -> Response:
    if path := _FILES.get(request.path_params["name"]):
        return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])
    return PlainTextResponse("There is no such file.", 404)


def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse("out of memory" if isinstance(error, MemoryError) else str(error), 400)
