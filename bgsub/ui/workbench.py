"""The images that are open in the workbench, and their segmentations."""

import collections
import dataclasses
import secrets
import threading
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgsub.errors import Error
from bgsub.still.picture import Picture, reduced
from bgsub.still.render import with_alpha
from bgsub.still.result import Segmentation
from bgsub.still.segmenter import segment
from bgsub.still.settings import SegmentSettings
from bgsub.ui.packets import Packed, packed
from bgsub.ui.strokes import seeds_of

SHOWN_PIXELS = 1_200_000

_MAGNIFIED_PIXELS = 300_000  # on the screen these would show the blocks of a JPEG
_OPEN_IMAGES = 4  # one for each of a few tabs
_SETTINGS_IN_PIXELS = ("blur", "opening", "closing", "median")


class Outcome(NamedTuple):
    """A segmentation, and the seeds that steered it."""

    result: Segmentation
    seeds: np.ndarray | None


class Still:
    """An open image. Its `name` is only ever shown. Raises `bgsub.Error` if it cannot be segmented."""

    def __init__(self, name: str, image: np.ndarray) -> None:
        self.name, self.image, self.key = name, image, secrets.token_hex()
        self.small = reduced(image, SHOWN_PIXELS)
        try:
            self._seen = Picture.of(self.small)
        except (TypeError, ValueError) as error:
            raise Error(f"{name}: {error}") from error

    @property
    def is_large(self) -> bool:
        """Whether a preview, at the size at which it is shown, would save much time."""
        return self.image.shape[0] * self.image.shape[1] > 2 * SHOWN_PIXELS

    def original(self) -> Packed:
        """`small` in eight bits, as the segmentation sees it."""
        return self.shown(with_alpha(self._seen.bgr, self._seen.alpha), flat=False)

    def shown(self, picture: np.ndarray, flat: bool) -> Packed:
        """A picture of this image, at the size for the page. `flat` colours are not mixed."""
        height, width = self.small.shape[:2]
        if flat:
            picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        elif picture.shape[:2] != (height, width):
            picture = reduced(picture, SHOWN_PIXELS)
        if picture.dtype == np.uint16:  # stretched like the original, or a faint one would show as one grey
            seen, colours = self._seen, picture[..., :3]
            gain, offset = 1 / (65535 * seen.step), -seen.black / seen.step
            picture = with_alpha(
                cv2.addWeighted(colours, gain, colours, 0, offset, dtype=cv2.CV_8U), seen.alpha
            )
        return packed(picture, exact=flat or height * width <= _MAGNIFIED_PIXELS)

    def segmented(self, settings: SegmentSettings, strokes: Any, preview: bool) -> Outcome:
        """Without `preview`, this is what `bgsub segment` gives."""
        image, keywords = self.small if preview else self.image, dataclasses.asdict(settings)
        if preview:
            scale = image.shape[1] / self.image.shape[1]
            keywords |= {name: type(keywords[name])(keywords[name] * scale) for name in _SETTINGS_IN_PIXELS}
        seeds = seeds_of(strokes, image.shape)
        if seeds is not None and settings.k == "auto" and np.ptp(seeds[seeds > 0]) == 0:
            # One paint would make one class of everything, at the user's very first stroke.
            keywords["k"] = max(segment(self.small, **keywords).k, 2)
        return Outcome(segment(image, seeds=seeds, **keywords), seeds)


class Workbench:
    """Keeps the last few images, and the last result, which a change of view or a save needs again."""

    def __init__(self) -> None:
        self._stills: collections.deque[Still] = collections.deque(maxlen=_OPEN_IMAGES)
        self._last: tuple[object, Outcome] | None = None

    def open(self, name: str, image: np.ndarray) -> Still:
        """Take an image in. The oldest is closed."""
        still = Still(name, image)
        self._stills.appendleft(still)
        return still

    @property
    def newest(self) -> Still | None:
        """The image that a new tab starts with."""
        return self._stills[0] if self._stills else None

    def still(self, key: Any) -> Still:
        """Raises `bgsub.Error` if it has been closed."""
        for still in tuple(self._stills):
            if still.key == key:
                return still
        raise Error("this image is no longer open; open it again")

    def outcome(
        self, still: Still, settings: SegmentSettings, strokes: Any, preview: bool = False
    ) -> Outcome:
        """As `Still.segmented`."""
        question, last = (still.key, settings, strokes, preview), self._last
        if last is None or last[0] != question:
            last = self._last = question, still.segmented(settings, strokes, preview)
        return last[1]


def warm_up() -> None:
    """Load the kernels in the background, while the user looks for an image."""
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    threading.Thread(target=lambda: segment(noise).mean_colours(), name="bgsub-warm-up", daemon=True).start()
