"""The units that are classified in place of pixels: colour cells, superpixels, or pixels of a reduced copy.

A photo's millions of pixels fall into some ten thousand cells, so costs are a small table.
"""

from typing import NamedTuple

import numpy as np

from bgsub.jit import kernel
from bgsub.still.features import features_of, lab_planes
from bgsub.still.picture import Picture, reduced
from bgsub.still.pixels import enlarged, totals
from bgsub.still.settings import SegmentSettings
from bgsub.still.superpixels import superpixels

_CELLS = 64**3
# With this few cells, each is split into the 64 exact colours that it holds.
_FEW_CELLS = 1024
_WORKING_PIXELS = 500_000


class Units(NamedTuple):
    """Each pixel's unit; and each unit's features, mean BGR colour in 0..1, and count of visible pixels."""

    rows: np.ndarray
    features: np.ndarray
    colours: np.ndarray
    counts: np.ndarray


def units_of(picture: Picture, settings: SegmentSettings, chosen: np.ndarray | None = None) -> Units:
    """Only the visible pixels count, and of those only the `chosen`, if that boolean image is given."""
    counted = picture.visible
    if chosen is not None:
        counted = chosen if counted is None else chosen & counted
    picture = picture.blurred(settings.blur)
    if settings.superpixels or settings.position:
        rows = _places(picture, settings)
        sums = totals(rows, int(rows.max()) + 1, picture.bgr, counted)
    else:
        rows, sums = _cells(picture.bgr, counted)
    counts = sums[:, 0].astype(float)
    means = sums[:, 1:].T.astype(np.float32, order="C") / np.maximum(counts, 1, dtype=np.float32)
    colours = picture.colours(means[:3]).T
    features = features_of(colours, settings.space)
    if settings.position:
        features = np.hstack([features, means[3:].T * (100 * settings.position / max(picture.shape))])
    return Units(rows, features, colours, counts)


def _places(picture: Picture, settings: SegmentSettings) -> np.ndarray:
    """Units that each lie in one place."""
    full = picture.opaque()
    small = reduced(full, max(_WORKING_PIXELS, 16 * settings.superpixels))
    if settings.superpixels:
        rows = superpixels(lab_planes(small), settings.superpixels)[0]
    else:
        rows = np.arange(small.size // 3, dtype=np.int32).reshape(small.shape[:2])
    return enlarged(rows, small, full, settings.threads)


def _cells(bgr: np.ndarray, counted: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    rows = np.zeros(bgr.shape[:2], np.int32)
    sums = np.empty((min(rows.size, _CELLS), 4), np.int64)
    arguments = bgr.ravel(), np.empty(0, bool) if counted is None else counted.ravel(), rows.ravel(), sums
    count = _fill_cells(*arguments, np.zeros(_CELLS, np.int32), False)
    if count <= _FEW_CELLS:
        count = _fill_cells(*arguments, np.zeros(64 * count, np.int32), True)
    return rows, sums[:count]


@kernel
def _fill_cells(
    bgr: np.ndarray, counted: np.ndarray, rows: np.ndarray, sums: np.ndarray, table: np.ndarray, split: bool
) -> int:
    """Number the cells of six bits a channel as they are met, or `split` those in `rows` into colours.

    Pixels that are not counted stay in row 0.
    """
    count = 0
    for pixel in range(len(rows)):
        if len(counted) and not counted[pixel]:
            continue
        at = np.uint64(3 * pixel)  # unsigned indices need no test for wrapping around
        b, g, r = np.int64(bgr[at]), np.int64(bgr[at + np.uint64(1)]), np.int64(bgr[at + np.uint64(2)])
        if split:
            key = np.uint64(np.int64(rows[pixel]) << 6 | (b & 3) << 4 | (g & 3) << 2 | r & 3)
        else:
            key = np.uint64((g >> 2) << 12 | (r >> 2) << 6 | b >> 2)
        if table[key] == 0:
            sums[count, 0] = sums[count, 1] = sums[count, 2] = sums[count, 3] = 0
            count += 1
            table[key] = count
        row = np.uint64(table[key] - 1)
        rows[pixel] = row
        sums[row, 0] += 1
        sums[row, 1] += b
        sums[row, 2] += g
        sums[row, 3] += r
    return count
