"""Passes over every pixel of an image of row numbers: look-up, totals, and enlarging."""

import numpy as np

from bgsub.jit import kernel
from bgsub.threads import in_bands, usable_cores

_PIXELS_PER_THREAD = 200_000


def thread_count(threads: int | None, pixels: int) -> int:
    """How many threads a pass over that many pixels is worth."""
    return min(threads or usable_cores(), 1 + pixels // _PIXELS_PER_THREAD)


def looked_up(table: np.ndarray, rows: np.ndarray, threads: int | None) -> np.ndarray:
    """`table[rows]` for a flat table, without the 64-bit copy of `rows` that NumPy would make."""
    values = np.empty(rows.shape, table.dtype)
    in_bands(
        lambda top, bottom: _look_up(table, rows[top:bottom].ravel(), values[top:bottom].ravel()),
        len(rows),
        thread_count(threads, rows.size),
    )
    return values


def totals(rows: np.ndarray, count: int, bgr: np.ndarray, counted: np.ndarray | None) -> np.ndarray:
    """For each row number, the count of its `counted` pixels and their summed B, G, R, x and y."""
    sums = np.zeros((count, 6), np.int64)
    _add_up(rows, bgr, np.empty((0, 0), bool) if counted is None else counted, sums)
    return sums


def enlarged(rows: np.ndarray, small: np.ndarray, full: np.ndarray, threads: int | None) -> np.ndarray:
    """Carry `rows` from the `small` copy of an image to its `full` size, so that borders follow its edges."""
    if small.shape == full.shape:
        return rows
    large = np.empty(full.shape[:2], np.int32)
    ys, xs = _places(len(full), len(rows)), _places(full.shape[1], rows.shape[1])
    starts = np.searchsorted(xs, np.arange(rows.shape[1] + 1))
    in_bands(
        lambda top, bottom: _enlarge(
            rows, small, full[top:bottom], ys[top:bottom], xs, starts, large[top:bottom]
        ),
        len(large),
        thread_count(threads, large.size),
    )
    return large


def _places(length: int, few: int) -> np.ndarray:
    """Where each of `length` pixels lies among `few` that span the same line."""
    return np.clip((np.arange(length) + 0.5) * (few / length) - 0.5, 0, few - 1)


@kernel
def _look_up(table: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    for pixel in range(len(rows)):
        values[pixel] = table[np.uint32(rows[pixel])]


@kernel
def _add_up(rows: np.ndarray, bgr: np.ndarray, counted: np.ndarray, sums: np.ndarray) -> None:
    height, width = rows.shape
    for y in range(height):
        for x in range(width):
            if len(counted) == 0 or counted[y, x]:
                row = np.uint32(rows[y, x])
                sums[row, 0] += 1
                for channel in range(3):
                    sums[row, 1 + channel] += bgr[y, x, channel]
                sums[row, 4] += x
                sums[row, 5] += y


@kernel
def _enlarge(
    rows: np.ndarray,
    small: np.ndarray,
    full: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
    starts: np.ndarray,
    large: np.ndarray,
) -> None:
    """Each pixel takes the row of the most alike and near of the four small pixels around it."""
    height, width = rows.shape
    for y in range(len(ys)):
        top = int(ys[y])
        bottom = min(top + 1, height - 1)
        for left in range(width):
            right, own = min(left + 1, width - 1), rows[top, left]
            agree = own == rows[top, right] and own == rows[bottom, left] and own == rows[bottom, right]
            for x in range(starts[left], starts[left + 1]):
                best, least = own, np.inf
                for corner in range(0 if agree else 4):
                    v, u = bottom if corner & 2 else top, right if corner & 1 else left
                    unlike = 50 * ((ys[y] - v) ** 2 + (xs[x] - u) ** 2)
                    for channel in range(3):
                        unlike += (np.int64(full[y, x, channel]) - np.int64(small[v, u, channel])) ** 2
                    if unlike < least:
                        best, least = rows[v, u], unlike
                large[y, x] = best
