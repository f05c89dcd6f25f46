"""The pictures of one live frame. Each is made when it is first asked for, and once for all tabs."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Self, TypeVar

import cv2
import numpy as np

from bgsub.ui.packets import Packed, packed
from bgsub.video import render
from bgsub.video.result import Result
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

    def plain(self, view: str, result: Result) -> np.ndarray:
        """The camera, the mask or the background, in eight bits and at the frame's size."""
        if view == "mask":
            return result.mask
        image = self._viewable(result.decoded.image)
        return self._recent_background(image) if view == "background" else image

    def composed(self, view: str, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The overlay or the cut-out."""
        if view == "overlay":
            return render.overlay(image, mask)
        backdrop = self.scenery.backdrop
        return backdrop.behind(image, mask) if backdrop else render.cutout(image, mask)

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

    def picture(self, view: str, halvings: int = 0) -> np.ndarray:
        """A view at full size, or halved so many times."""
        return self._once(("picture", view, halvings), lambda: self._drawn(view, halvings))

    def packed(self, view: str, width: int) -> Packed:
        """A view, for a place that is `width` pixels wide on the screen."""
        spare = self.result.decoded.size[0] / (_LEAST_SHARPNESS * max(width, 1))
        halvings = max(int(spare).bit_length() - 1, 0)
        return self._once(("packed", view, halvings), lambda: packed(self.picture(view, halvings)))

    def _drawn(self, view: str, halvings: int) -> np.ndarray:
        if view in ("overlay", "cutout"):  # composed at the small size, which is several times quicker
            mask = cv2.threshold(self.picture("mask", halvings), 127, 255, cv2.THRESH_BINARY)[1]
            return self._painter.composed(view, self.picture("camera", halvings), mask)
        if halvings:
            return _halved(self.picture(view, halvings - 1))
        return self._painter.plain(view, self.result)

    def _once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]


def _halved(image: np.ndarray) -> np.ndarray:
    """OpenCV halves several times faster than it averages by any other factor."""
    return cv2.resize(image, ((image.shape[1] + 1) // 2, (image.shape[0] + 1) // 2))
