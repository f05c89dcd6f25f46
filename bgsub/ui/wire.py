"""How a route takes a request, within its limit of size, and how it gives a download."""

import functools
import io
import json
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from bgsub.ui.settings import MAX_UPLOAD_BYTES

_MAX_JSON_BYTES = 4 * 10**6

Endpoint = Callable[[Request], Awaitable[Response]]


def taking_json(handle: Callable[[Request, dict[str, Any]], Response]) -> Endpoint:
    """An endpoint that hands the request's JSON object to `handle`, on a worker thread."""

    @functools.wraps(handle)
    async def endpoint(request: Request) -> Response:
        values = json.loads(await _body(request, _MAX_JSON_BYTES) or "{}")
        if not isinstance(values, dict):
            raise TypeError("the request must be a JSON object")
        return await run_in_threadpool(handle, request, values)

    return endpoint


def taking_file(handle: Callable[[Request, str, bytes], Response]) -> Endpoint:
    """An endpoint that hands an upload's name and bytes to `handle`. The name is only ever shown."""

    @functools.wraps(handle)
    async def endpoint(request: Request) -> Response:
        name = request.query_params.get("name") or "image"
        return await run_in_threadpool(handle, request, name, await _body(request, MAX_UPLOAD_BYTES))

    return endpoint


async def _body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"That is over the limit of {limit // 10**6} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = io.BytesIO()
    async for chunk in request.stream():
        if body.tell() + body.write(chunk) > limit:
            raise too_large
    return body.getvalue()


def download(name: str, content: bytes) -> Response:
    """A file for the browser to save."""
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='', errors='replace')}"
    }
    return Response(content, headers=headers, media_type="application/octet-stream")
