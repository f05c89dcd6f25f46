"""Named parts of the picture to watch or to ignore."""

import dataclasses
import json
import math
import numbers
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from bgsub.media.images import as_8bit, has_alpha, read_image
from bgsub.video.detection import Detection

MAX_ZONES = 100
MAX_POINTS = 10_000

_MAX_COORDINATE = 1e6
_SUBPIXEL_BITS = 4

# A polygon's (x, y) corners, the path of a mask image, or a mask.
Shape = Iterable[Iterable[float]] | str | os.PathLike[str] | np.ndarray


class Zone:
    """A polygon or a mask. Corners are pixels of the frame or, if all are within 0..1, shares of its size.

    A mask is stretched to the frame. Its zone is what is bright or, if it has transparency, what is opaque.
    """

    def __init__(self, name: str, shape: Shape, ignore: bool = False) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ValueError(f"a zone's name must be a line of text, not {name!r}")
        self.name, self.ignore = name, bool(ignore)
        self.points: list[tuple[float, float]] = []
        self.path: str | None = None
        self._mask: np.ndarray | None = None
        if isinstance(shape, (str, os.PathLike)):
            self.path = os.fspath(shape)
            self._mask = _painted(name, read_image(shape))
        elif isinstance(shape, np.ndarray) and shape.ndim > 1 and shape.shape[-1] != 2:
            self._mask = _painted(name, shape)
        else:
            self.points = _corners(name, shape)

    def drawn(self, height: int, width: int) -> np.ndarray:
        """255 inside and 0 outside, in a frame of this size."""
        if self._mask is not None:
            return cv2.resize(self._mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        corners = np.array(self.points)
        if corners.min() >= 0 and corners.max() <= 1:
            corners *= width, height
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        fixed = np.rint((corners - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        return cv2.fillPoly(np.zeros((height, width), np.uint8), [fixed], 255, shift=_SUBPIXEL_BITS)

    def __repr__(self) -> str:
        return f"Zone({self.name!r}, {self.path or self.points or 'mask'!r}, ignore={self.ignore})"


class Zones:
    """With zones to watch, all else is ignored; and a zone to ignore wins over one to watch."""

    def __init__(self, zones: Iterable[Zone] = ()) -> None:
        self.replace(zones)

    @classmethod
    def of(cls, watch: Mapping[str, Shape] | None = None, ignore: Mapping[str, Shape] | None = None) -> Self:
        """From names and shapes, as the settings file and `process` take them."""
        for keyword, shapes in ("watch", watch), ("ignore", ignore):
            if not isinstance(shapes, Mapping | None):
                raise TypeError(f"{keyword} must map names to polygons or mask images, not {shapes!r:.40}")
        return cls(
            Zone(name, shape, ignored)
            for shapes, ignored in [(watch, False), (ignore, True)]
            for name, shape in (shapes or {}).items()
        )

    def replace(self, zones: Iterable[Zone]) -> None:
        """Use other zones from the next frame on. Any thread may call it."""
        zones = tuple(zones)
        if len(zones) > MAX_ZONES:
            raise ValueError(f"{len(zones)} zones are over the limit of {MAX_ZONES}")
        names = [zone.name for zone in zones]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two zones are named {name!r}")
        self._state: tuple[tuple[Zone, ...], dict[tuple[int, ...], Layout]] = zones, {}

    def __iter__(self) -> Iterator[Zone]:
        return iter(self._state[0])

    def __len__(self) -> int:
        return len(self._state[0])

    def applied(self, detection: Detection, size: tuple[int, int], shrunk_by: int = 1) -> Detection:
        """The detection of a frame of this width and height, without what is ignored."""
        zones, layouts = self._state
        if not zones:
            return detection
        if (key := (size[1], size[0], shrunk_by * detection.scale)) not in layouts:
            layouts[key] = Layout.of(zones, *key)
        return ZonedDetection(detection, layouts[key])

    def as_toml(self) -> str:
        """The tables of a settings file, to stand after its plain settings."""
        tables = []
        for table, ignore in ("watch", False), ("ignore", True):
            if lines := [_toml_line(zone) for zone in self if zone.ignore == ignore]:
                tables.append(f"[{table}]\n{''.join(lines)}")
        return "\n".join(tables)


@dataclasses.dataclass(frozen=True)
class Layout:
    """Zones at one size: what is kept; and at the working size also what is not ignored, and each watched."""

    kept: np.ndarray
    coarse: np.ndarray
    unignored: np.ndarray
    watched: dict[str, np.ndarray]

    @classmethod
    def of(cls, zones: tuple[Zone, ...], height: int, width: int, scale: int) -> Self:
        kept = np.full((height, width), 255 * all(zone.ignore for zone in zones), np.uint8)
        unignored, watched = np.full_like(kept, 255), {}
        for zone in zones:
            inside = zone.drawn(height, width)
            if not cv2.hasNonZero(inside):
                raise ValueError(f"zone {zone.name!r} lies outside the frame of {width}x{height}")
            if zone.ignore:
                unignored &= ~inside
            else:
                kept |= inside
                watched[zone.name] = _coarse(inside, scale)
        kept &= unignored
        return cls(kept, _coarse(kept, scale), _coarse(unignored, scale), watched)

    @cached_property
    def corners(self) -> np.ndarray:
        """The left, top, right and bottom of each watched zone, in working pixels."""
        boxes = [cv2.boundingRect(zone) for zone in self.watched.values()]
        return np.array([(x, y, x + width, y + height) for x, y, width, height in boxes])


class ZonedDetection(Detection):
    """Another detection, in which what is ignored is background."""

    def __init__(self, whole: Detection, layout: Layout) -> None:
        vars(self).update({name: value for name, value in vars(whole).items() if name.startswith("_")})
        self.whole, self.layout = whole, layout

    @cached_property
    def mask(self) -> np.ndarray:
        return self.whole.mask & self.layout.kept

    @cached_property
    def coarse(self) -> np.ndarray:
        return self.whole.coarse & self.layout.coarse

    @cached_property
    def moving(self) -> np.ndarray:
        return self.whole.moving & self.layout.coarse

    @cached_property
    def probability(self) -> np.ndarray:
        return self.whole.probability * (self.layout.kept > 0)

    @cached_property
    def shadow(self) -> np.ndarray:
        return self.whole.shadow & self.layout.kept


def _coarse(mask: np.ndarray, scale: int) -> np.ndarray:
    """The value at the middle of each working pixel."""
    rows, columns = (np.minimum(np.arange(0, side, scale) + scale // 2, side - 1) for side in mask.shape)
    return mask[np.ix_(rows, columns)]


def _corners(name: str, shape: Any) -> list[tuple[float, float]]:
    try:
        points = [(x, y) for x, y in shape]
    except (TypeError, ValueError):
        raise ValueError(f"zone {name!r} must be a list of [x, y] corners, or a mask image") from None
    for value in (value for point in points for value in point):
        if (
            isinstance(value, bool)
            or not isinstance(value, numbers.Real)
            or not math.fabs(value) < _MAX_COORDINATE
        ):
            raise ValueError(f"zone {name!r}: {value!r} is not a position in the picture")
    if not 3 <= len(points) <= MAX_POINTS:
        raise ValueError(f"zone {name!r} must have 3 to {MAX_POINTS:,} corners, not {len(points):,}")
    if math.isclose(cv2.contourArea(cv2.convexHull(np.array(points, np.float32))), 0):
        raise ValueError(f"zone {name!r} has no area: its corners are in one line")
    return [(float(x), float(y)) for x, y in points]


def _painted(name: str, image: np.ndarray) -> np.ndarray:
    image = as_8bit(image.view(np.uint8) if image.dtype == bool else image)
    if has_alpha(image):
        image = image[..., 3] if image[..., 3].min() < 255 else image[..., :3]
    levels = image.max(axis=2) if image.ndim == 3 else image
    if not levels.any():
        raise ValueError(f"zone {name!r}: its mask is all black; paint the zone white")
    return np.where(levels > levels.max() // 2, np.uint8(255), np.uint8(0))


def _toml_line(zone: Zone) -> str:
    if not (zone.path or zone.points):
        raise ValueError(f"zone {zone.name!r} is an array; save it as an image to name it in a file")
    corners = [[int(v) if v.is_integer() else round(v, 5) for v in point] for point in zone.points]
    key = (
        zone.name if re.fullmatch(r"[A-Za-z0-9_-]+", zone.name) else json.dumps(zone.name, ensure_ascii=False)
    )
    return f"{key} = {json.dumps(zone.path or corners, ensure_ascii=False)}\n"
