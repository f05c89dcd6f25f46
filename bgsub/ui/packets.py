"""Pictures, packed to be quick to encode here and to draw in the page. See picture.js."""

import io
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from bgsub.media.images import as_bgr, encode_image, has_alpha

_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 88]
_JPEG_BLOCK = 16
_LEVELS = bytes(range(256))
_GREYS = bytes(level for level in _LEVELS for _ in "rgb")


class Packed(NamedTuple):
    """A picture of `size`, whose `layers` are image files that start at `corner`: colours, then any alpha."""

    size: tuple[int, int]
    corner: tuple[int, int]
    layers: list[bytes]


def packed(image: np.ndarray, exact: bool = False) -> Packed:
    """An 8-bit picture. Grey, alpha and `exact` colours travel without loss.

    A JPEG and a PNG of the alpha alone take a fraction of the time of one PNG of all four channels.
    """
    size = image.shape[1], image.shape[0]
    if not has_alpha(image):
        return Packed(size, (0, 0), [_grey_png(image) if image.ndim == 2 else _colour_file(image, exact)])
    alpha = cv2.extractChannel(image, 3)
    x, y, width, height = cv2.boundingRect(alpha)
    # Blocks that moved with the foreground would make all of it shimmer.
    left, top = x - x % _JPEG_BLOCK, y - y % _JPEG_BLOCK
    seen = np.s_[top : y + max(height, 1), left : x + max(width, 1)]
    layers = [_colour_file(as_bgr(image[seen]), exact), _grey_png(alpha[seen], transparency=_LEVELS)]
    return Packed(size, (left, top), layers)


def packet(facts: Mapping[str, Any], pictures: Mapping[str, Packed]) -> bytes:
    """A line of JSON, with the length of each layer of each picture, and then the layers."""
    outlines = [
        {"name": name, "size": each.size, "corner": each.corner, "lengths": [*map(len, each.layers)]}
        for name, each in pictures.items()
    ]
    head = json.dumps({**facts, "pictures": outlines}, allow_nan=False).encode()
    return b"".join([head, b"\n", *(layer for each in pictures.values() for layer in each.layers)])


def _colour_file(image: np.ndarray, exact: bool) -> bytes:
    return encode_image(image) if exact else cv2.imencode(".jpg", image, _JPEG)[1].tobytes()


def _grey_png(levels: np.ndarray, **options: Any) -> bytes:
    """With a palette, since Pillow then skips the filters, which are most of the work on a mask."""
    picture, file = Image.fromarray(levels), io.BytesIO()
    picture.putpalette(_GREYS)
    picture.save(file, "PNG", compress_level=1, **options)
    return file.getvalue()
