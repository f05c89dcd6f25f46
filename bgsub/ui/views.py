"""The pictures of one live frame. Each is made when it is first asked for, and once for all tabs."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Self, TypeVar

import cv2
import numpy as np

from bgsub.ui.wire import layers
from bgsub.video import render
from bgsub.video.pipeline import Result
from bgsub.video.subtractor import Subtractor

Made = TypeVar("Made")

VIEWS = ("camera", "overlay", "mask", "cutout", "background")

# Reading the background makes the model wait, and it changes slowly.
_BACKGROUND_SECONDS = 0.2
_LEAST_SHARPNESS = 0.8  # a picture's pixels to one of the screen's


def checked_view(view: Any) -> str:
    """Raises ValueError for anything but the name of a view."""
    if view not in VIEWS:
        raise ValueError(f"the view must be one of {', '.join(VIEWS)}")
    return view


class Scenery(NamedTuple):
    """What stands behind the cut-out, and the value of `--backdrop` that gives it."""

    kind: str = "transparent"  # or blur, colour, image
    option: str | None = None
    backdrop: render.Backdrop | None = None

    @classmethod
    def of(cls, option: str | None) -> Self:
        """From `--backdrop`. It may name a file, so it must never come from the page unchecked."""
        if option is None:
            return cls()
        kind = "blur" if option == "blur" else "image" if render.is_backdrop_file(option) else "colour"
        return cls(kind, option, render.Backdrop(option))


class Painter:
    """Draws the views, and keeps what lasts from frame to frame."""

    def __init__(self, subtractor: Subtractor, scenery: Scenery) -> None:
        self.scenery = scenery
        self.image_scenery = scenery if scenery.kind == "image" else None  # kept, to go back to
        self._subtractor, self._viewable = subtractor, render.Viewable()
        self._background: tuple[float, np.ndarray] | None = None

    def draw(self, view: str, result: Result) -> np.ndarray:
        """An 8-bit picture of the frame's size."""
        if view == "mask":
            return result.mask
        image = self._viewable(result.decoded.image)
        if view == "overlay":
            return render.overlay(image, result.mask)
        if view == "cutout":
            backdrop = self.scenery.backdrop
            return backdrop.behind(image, result.mask) if backdrop else render.cutout(image, result.mask)
        return self._recent_background(image) if view == "background" else image

    def _recent_background(self, frame: np.ndarray) -> np.ndarray:
        if not self._background or time.monotonic() > self._background[0] + _BACKGROUND_SECONDS:
            try:
                self._background = time.monotonic(), self._viewable(self._subtractor.background())
            except ValueError:  # just reset, so it is about to start from a frame like this one
                return frame
        return self._background[1]


class Moment:
    """One result, to be shown, recorded or saved from any thread."""

    def __init__(self, result: Result, painter: Painter) -> None:
        self.result, self._painter = result, painter
        self._made: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def picture(self, view: str) -> np.ndarray:
        """A view at full size."""
        return self._once(view, lambda: self._painter.draw(view, self.result))

    def encoded(self, view: str, width: int) -> list[bytes]:
        """A view's layers, for a place that is `width` pixels wide on the screen."""
        spare = self.result.decoded.size[0] / (_LEAST_SHARPNESS * max(width, 1))
        halvings = max(int(spare).bit_length() - 1, 0)
        return self._once(
            (view, halvings), lambda: layers(_halved(self.picture(view), halvings), view == "mask")
        )

    def _once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]


def _halved(image: np.ndarray, times: int) -> np.ndarray:
    """OpenCV halves several times faster than it averages by any other factor."""
    for _ in range(times):
        image = cv2.resize(image, ((image.shape[1] + 1) // 2, (image.shape[0] + 1) // 2))
    return image
