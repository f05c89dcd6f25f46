"""What travels between the page and the server: requests, pictures and downloads."""

import functools
import io
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np
from PIL import Image
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from bgsub.media.images import as_bgr, encode_image, has_alpha
from bgsub.ui.settings import MAX_UPLOAD_BYTES

_MAX_JSON_BYTES = 4 * 10**6
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 88]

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


def layers(image: np.ndarray, exact: bool = False) -> list[bytes]:
    """An 8-bit picture as image files: its colours, then any alpha. `exact` colours travel without loss.

    A JPEG and a PNG of the alpha alone take a fraction of the time of one PNG of all four channels.
    """
    if has_alpha(image):
        return [*layers(as_bgr(image), exact), _alpha_png(cv2.extractChannel(image, 3))]
    return [encode_image(image) if exact else cv2.imencode(".jpg", image, _JPEG)[1].tobytes()]


def _alpha_png(alpha: np.ndarray) -> bytes:
    picture, file = Image.fromarray(alpha), io.BytesIO()
    picture.putpalette(bytes(3 * 256))
    picture.save(file, "PNG", transparency=bytes(range(256)), compress_level=1)
    return file.getvalue()


def packet(facts: Mapping[str, Any], pictures: Mapping[str, Sequence[bytes]]) -> bytes:
    """A line of JSON, with the size of each layer of each picture, and then the layers. See picture.js."""
    sizes = [[name, [len(layer) for layer in files]] for name, files in pictures.items()]
    head = json.dumps({**facts, "pictures": sizes}, allow_nan=False).encode()
    return b"".join([head, b"\n", *(layer for files in pictures.values() for layer in files)])


def download(name: str, content: bytes) -> Response:
    """A file for the browser to save."""
    headers = {
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='', errors='replace')}"
    }
    return Response(content, headers=headers, media_type="application/octet-stream")
