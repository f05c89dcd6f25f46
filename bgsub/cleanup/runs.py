"""Connected regions of a mask as horizontal runs, so that their cost follows outlines and not areas."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Flags,
    as_bits,
    ints,
    load_ints,
    ramp,
)

# The columns of a table of runs. A region is numbered by its first run.
ROW, START, STOP, VALUE, REGION = range(5)


@inline
def _first_run(runs: np.ndarray, run: int) -> int:
    while runs[run, REGION] != run:
        runs[run, REGION] = runs[runs[run, REGION], REGION]
        run = runs[run, REGION]
    return run


@inline
def _join_rows(runs: np.ndarray, above: int, first: int, stop: int) -> None:
    """Join the runs `first` to `stop` to the runs of the same value that they touch in the row above."""
    for run in range(first, stop):
        # Foreground joins across corners and background does not, so a diagonal outline encloses a hole.
        corner = 1 if runs[run, VALUE] else 0
        while runs[above, STOP] < runs[run, START]:
            above += 1
        other = above
        while other < first and runs[other, START] < runs[run, STOP] + corner:
            if runs[other, VALUE] == runs[run, VALUE] and runs[other, STOP] + corner > runs[run, START]:
                a, b = _first_run(runs, run), _first_run(runs, other)
                runs[max(a, b), REGION] = min(a, b)
            other += 1


@kernel
def find_runs(mask: np.ndarray, level: int, runs: np.ndarray) -> int:
    """Fill the table with the runs of both values and return their number, or -1 if it is too short.

    The mask is what lies above `level`. Its width is a multiple of the lanes.
    """
    height, width = mask.shape
    count = above = 0
    for y in range(height):
        if count + width > len(runs):
            return -1
        first, start, value = count, 0, 255 * (mask[y, 0] > level)
        for tile in range(0, width, LANES):
            filled = as_bits(load_ints(mask, (y, tile)) > level)
            edges = (filled ^ (filled << 1 | value & 1)) & (2**LANES - 1)
            while edges:
                x, edges = tile + trailing_zeros(edges), edges & edges - 1
                _add(runs, count, y, start, x, value)
                count, start, value = count + 1, x, 255 - value
        _add(runs, count, y, start, width, value)
        count += 1
        if y:
            _join_rows(runs, above, first, count)
        above = first
    for run in range(count):
        runs[run, REGION] = runs[runs[run, REGION], REGION]
    return count


@inline
def _add(runs: np.ndarray, run: int, y: int, start: int, stop: int, value: int) -> None:
    runs[run, ROW], runs[run, START], runs[run, STOP] = y, start, stop
    runs[run, VALUE], runs[run, REGION] = value, run


def runs_of(mask: np.ndarray, level: int = 0) -> np.ndarray:
    """The mask's runs in raster order, one to a row of the table."""
    runs = np.empty((16 * mask.shape[0] + mask.shape[1], 5), np.int32)
    if (count := find_runs(mask, level, runs)) < 0:
        runs = np.empty((mask.size, 5), np.int32)
        count = find_runs(mask, level, runs)
    return runs[:count]


@inline
def touches_border(runs: np.ndarray, run: int, height: int, width: int) -> bool:
    return runs[run, ROW] in (0, height - 1) or runs[run, START] == 0 or runs[run, STOP] == width


@inline
def run_tile(first: int, stop: int, width: int) -> tuple[int, Flags]:
    """A column to load lanes from within the row, and which of them lie from `first` to `stop`."""
    x, lane = min(first, width - LANES), ints(ramp())
    return x, (lane >= first - x) & (lane < min(stop - x, LANES))


@inline
def paint(image: np.ndarray, runs: np.ndarray, run: int, value: int) -> None:
    y = np.uint64(runs[run, ROW])
    for x in range(np.uint64(runs[run, START]), np.uint64(runs[run, STOP])):
        image[y, x] = value
