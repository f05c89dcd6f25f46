"""Between the frame's size and the working size."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    any_of,
    clamp,
    larger,
    load,
    load_triples,
    magnitude,
    ramp,
    spread,
    store,
    where,
)
from bgsub.threads import in_bands

WORKING_PIXELS = 72_000

# Below this, handing work to another thread costs more than it saves.
_PIXELS_A_THREAD = 500_000

# How far colour may overrule the coarse outline, and the squared contrast at which it has half that say.
_COLOUR_SAY = 1.2
_HALF_CONTRAST = 300

_SOLID = 9 * 255


class Geometry(NamedTuple):
    """A frame's size, and how many of its pixels make one working pixel along each axis."""

    height: int
    width: int
    scale: int

    @classmethod
    def of(cls, height: int, width: int, resolution: str) -> Self:
        wanted = 1 if resolution == "native" else round(math.sqrt(height * width / WORKING_PIXELS))
        return cls(height, width, max(1, min(wanted, min(height, width) // LANES)))

    def is_possible(self) -> bool:
        return min(self) >= 1 and (self.scale == 1 or self.scale * LANES <= min(self.height, self.width))

    @property
    def coarse(self) -> tuple[int, int]:
        """The working size."""
        return -(-self.height // self.scale), -(-self.width // self.scale)

    @property
    def padded(self) -> tuple[int, int]:
        """The working size, with the last column repeated up to whole lanes."""
        height, width = self.coarse
        return height, -(-width // LANES) * LANES

    def stretched(self, image: np.ndarray) -> np.ndarray:
        """An image of the working size, interpolated to the frame's."""
        large = cv2.resize(image, None, fx=self.scale, fy=self.scale, interpolation=cv2.INTER_LINEAR)
        return np.ascontiguousarray(large[: self.height, : self.width])


def useful_threads(pixels: int, allowed: int) -> int:
    """The threads worth using for a pass over so many pixels."""
    return max(1, min(allowed, pixels // _PIXELS_A_THREAD))


def as_rows(image: np.ndarray) -> np.ndarray:
    """A read-only view of rows of bytes, so that kernels compile once for any caller's array."""
    rows = image.reshape(len(image), -1)
    rows.flags.writeable = False
    return rows


def shrink(frame: np.ndarray, geometry: Geometry, threads: int) -> np.ndarray:
    """An 8-bit frame as BGR at the padded working size."""
    height, width = geometry.coarse
    if geometry.scale > 1:
        small = np.empty((height, width, *frame.shape[2:]), np.uint8)
        source, target = as_rows(frame), small.reshape(height, -1)
        channels = target.shape[1] // width
        in_bands(
            lambda a, b: _average(source, geometry.scale, channels, target, a, b),
            height,
            useful_threads(geometry.height * geometry.width, threads),
        )
        frame = small
    if geometry.padded[1] > width:
        frame = cv2.copyMakeBorder(frame, 0, 0, 0, geometry.padded[1] - width, cv2.BORDER_REPLICATE)
    return as_bgr(frame)


def as_bgr(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame


@kernel
def _average(
    source: np.ndarray, scale: int, channels: int, target: np.ndarray, start: int, stop: int
) -> None:
    """Average square blocks. In large blocks every second row does as well, and halves what is read."""
    height, length = source.shape
    step = 2 if scale > 3 else 1
    sums = np.zeros(target.shape[1] * scale + LANES, np.float32)
    line = np.empty(target.shape[1] + LANES, np.uint8)
    for y in range(start, stop):
        top, bottom = y * scale, min(y * scale + scale, height)
        for tile in range(0, length, LANES):
            x = min(tile, length - LANES)
            column, row = load(source, (top, x)), top + step
            while row < bottom:
                column, row = column + load(source, (row, x)), row + step
            store(sums, (x,), column)
        for x in range(length, target.shape[1] * scale):
            sums[x] = sums[x - channels]
        share = np.float32(1 / (scale * ((bottom - top + step - 1) // step)))
        # Each store writes one pixel and spills over the next ones, which the next stores put right.
        for x in range(0, target.shape[1], channels):
            block, offset = load(sums, (x * scale,)), channels
            while offset < scale * channels:
                block, offset = block + load(sums, (x * scale + offset,)), offset + channels
            store(line, (x,), block * share)
        for x in range(target.shape[1]):
            target[y, x] = line[x]


def enlarge(coarse: np.ndarray, picture: np.ndarray, frame: np.ndarray, geometry: Geometry) -> np.ndarray:
    """The mask at the frame's size, with an outline that follows the frame's own edges.

    `coarse` and the BGR `picture` have the padded working size.
    """
    if geometry.scale == 1:
        return coarse[:, : geometry.width].copy()
    mask = np.zeros(frame.shape[:2], np.uint8)
    if cv2.hasNonZero(coarse):
        framed = [cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REPLICATE) for image in (coarse, picture)]
        _enlarge(framed[0], as_rows(framed[1]), as_rows(as_bgr(frame)), geometry.scale, mask)
    return mask


@inline
def _fit_sides(coarse: np.ndarray, picture: np.ndarray, y: int, x: int, sides: np.ndarray) -> None:
    """For each working pixel, the linear function of colour that is 1/2 on the object beside it and -1/2 on
    the background.
    """
    count = in_b = in_g = in_r = all_b = all_g = all_r = spread(0)
    for v in range(y, y + 3):
        for u in range(x, x + 3):
            inside = where(load(coarse, (v, u)) > 0, 1, 0)
            blue, green, red = load_triples(picture, (v, 3 * u))
            count, in_b, in_g, in_r = (
                count + inside,
                in_b + inside * blue,
                in_g + inside * green,
                in_r + inside * red,
            )
            all_b, all_g, all_r = all_b + blue, all_g + green, all_r + red
    inner, outer = 1 / larger(count, 1), 1 / larger(9 - count, 1)
    out_b, out_g, out_r = (all_b - in_b) * outer, (all_g - in_g) * outer, (all_r - in_r) * outer
    blue, green, red = in_b * inner - out_b, in_g * inner - out_g, in_r * inner - out_r
    contrast = blue * blue + green * green + red * red
    norm = 1 / (contrast + _HALF_CONTRAST)
    store(sides, (0, 0), blue * norm)
    store(sides, (1, 0), green * norm)
    store(sides, (2, 0), red * norm)
    store(sides, (3, 0), (blue * out_b + green * out_g + red * out_r + contrast * 0.5) * norm)


@inline
def _trace(
    coarse: np.ndarray,
    frame: np.ndarray,
    sides: np.ndarray,
    lane: int,
    y: int,
    x: int,
    scale: int,
    mask: np.ndarray,
) -> None:
    """Decide the frame's pixels under one working pixel, from their colours and the interpolated mask."""
    height, width = mask.shape
    pixel = np.float32(1 / scale)
    for first in range(x * scale, min(x * scale + scale, width), LANES):
        left = min(first, width - LANES)
        offset = (ramp() + (left - x * scale) + 0.5) * pixel - 0.5
        before, after, centre = larger(0 - offset, 0), larger(offset, 0), 1 - magnitude(offset)
        above = before * coarse[y, x] + centre * coarse[y, x + 1] + after * coarse[y, x + 2]
        level = before * coarse[y + 1, x] + centre * coarse[y + 1, x + 1] + after * coarse[y + 1, x + 2]
        below = before * coarse[y + 2, x] + centre * coarse[y + 2, x + 1] + after * coarse[y + 2, x + 2]
        for row in range(y * scale, min(y * scale + scale, height)):
            drop = (row - y * scale + 0.5) * pixel - 0.5
            shape = level + ((below if drop > 0 else above) - level) * abs(drop)
            blue, green, red = load_triples(frame, (row, 3 * left))
            colour = blue * sides[0, lane] + green * sides[1, lane] + red * sides[2, lane] - sides[3, lane]
            inside = shape * (1 / 255) + clamp(colour * _COLOUR_SAY, -0.52, 0.52) > 0.5
            store(mask, (row, left), where(centre > 0.5, where(inside, 255, 0), load(mask, (row, left))))


@inline
def _fill(mask: np.ndarray, top: int, rows: int, start: int, stop: int) -> None:
    for y in range(top, min(top + rows, mask.shape[0])):
        for x in range(np.uint64(start), np.uint64(stop)):
            mask[y, x] = 255


@kernel
def _enlarge(
    coarse: np.ndarray, picture: np.ndarray, frame: np.ndarray, scale: int, mask: np.ndarray
) -> None:
    """`coarse` and `picture` have a margin of one pixel; `mask` starts empty."""
    sides = np.empty((5, LANES), np.float32)
    for y in range(coarse.shape[0] - 2):
        for x in range(0, coarse.shape[1] - 2, LANES):
            count = spread(0)
            for v in range(y, y + 3):
                count += load(coarse, (v, x)) + load(coarse, (v, x + 1)) + load(coarse, (v, x + 2))
            if not any_of(count > 0):
                continue
            store(sides, (4, 0), count)
            if any_of(count < _SOLID):
                _fit_sides(coarse, picture, y, x, sides)
            lane = 0
            while lane < LANES:
                first = lane
                while lane < LANES and sides[4, lane] == _SOLID:
                    lane += 1
                if lane > first:
                    _fill(mask, y * scale, scale, (x + first) * scale, min((x + lane) * scale, mask.shape[1]))
                    continue
                if sides[4, lane] > 0:
                    _trace(coarse, frame, sides, lane, y, x + lane, scale, mask)
                lane += 1


def shifted(image: np.ndarray, dy: int, dx: int, fill: int | None = None) -> np.ndarray:
    """The image as seen from `(dy, dx)`. What lies outside it is `fill`, or the nearest pixel."""
    if not dy and not dx:
        return image
    height, width = image.shape[:2]
    seen = image[max(dy, 0) : height + min(dy, 0), max(dx, 0) : width + min(dx, 0)]
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(seen, max(-dy, 0), max(dy, 0), max(-dx, 0), max(dx, 0), border, value=fill or 0)
