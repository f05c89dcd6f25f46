"""Boxes and times, drawn on a frame."""

import re
from collections.abc import Iterable

import cv2
import numpy as np

from bgsub.media.frames import Frame
from bgsub.video.blobs import Box
from bgsub.video.render import Viewable

BOX_COLOUR = (0, 214, 255)  # BGR

_PIXELS_PER_LINE = 360
_TEXT_SHARE = 0.045  # of the picture's shorter side
_THUMBNAIL_QUALITY = 82


def clock(seconds: float) -> str:
    """`0:01:05.2`, which `--start` and players take."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def draw_boxes(image: np.ndarray, boxes: Iterable[Box], zoom: float = 1.0) -> None:
    """Draw around each box, in place. A dark rim keeps the line visible on a bright scene."""
    line = 1 + round(min(image.shape[:2]) / _PIXELS_PER_LINE)
    for x, y, width, height in boxes:
        first = round(x * zoom) - 2 * line, round(y * zoom) - 2 * line
        last = round((x + width) * zoom) + 2 * line - 1, round((y + height) * zoom) + 2 * line - 1
        for colour, outer, inner in ((30, 30, 30), 1, line + 1), (BOX_COLOUR, 0, line):
            for inset in range(-outer, inner):
                corners = (first[0] + inset, first[1] + inset), (last[0] - inset, last[1] - inset)
                cv2.rectangle(image, *corners, colour)


def draw_time(image: np.ndarray, seconds: float) -> None:
    """Write the time in the lower left corner, in place. Cameras put their own clock at the top."""
    font, height = cv2.FONT_HERSHEY_SIMPLEX, max(round(min(image.shape[:2]) * _TEXT_SHARE), 12)
    text, size = clock(seconds), cv2.getFontScaleFromHeight(font, height)
    # Measured on zeros, so that the label keeps its width as the digits change.
    (width, tall), _ = cv2.getTextSize(re.sub(r"\d", "0", text), font, size, 1)
    margin, bottom = height // 3, len(image)
    image[max(bottom - tall - 2 * margin, 0) :, : width + 2 * margin] //= 4
    cv2.putText(image, text, (margin, bottom - margin), font, size, (255, 255, 255), 1, cv2.LINE_AA)


def resized(frame: Frame, width: int) -> np.ndarray:
    """The frame as 8-bit BGR of its own, with its longer side no longer than `width`."""
    zoom = min(width / max(frame.size), 1)
    size = max(round(frame.size[0] * zoom), 1), max(round(frame.size[1] * zoom), 1)
    near = frame.shrunk(max(int(1 / zoom), 1))
    return cv2.resize(Viewable()(near), size, interpolation=cv2.INTER_AREA)


def thumbnail(frame: Frame, boxes: Iterable[Box], width: int) -> bytes:
    """A JPEG of the frame, with the boxes."""
    picture = resized(frame, width)
    draw_boxes(picture, boxes, picture.shape[1] / frame.size[0])
    return as_jpeg(picture)


def as_jpeg(picture: np.ndarray) -> bytes:
    """Small, and with full colour, which thin lines need."""
    options = cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY, cv2.IMWRITE_JPEG_SAMPLING_FACTOR
    return cv2.imencode(".jpg", picture, [*options, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444])[1].tobytes()
