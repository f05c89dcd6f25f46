"""Pools the evidence of neighbours into one score for each pixel."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Ints, floats, fraction, ints, load, load_ints, root, spread, store, where
from bgsub.video.model.evidence import FINE_STEP, NEAR, OWN, SKEW, TWIST, WIDE
from bgsub.video.model.lighting import BAND_ROWS
from bgsub.video.model.state import KEPT, Scratch, State

# A score is a byte: the log-odds of foreground in these steps, around EVEN. Sums are in eighths of a step.
SCORE_STEP = FINE_STEP
EVEN = 127.5
_SUM_STEP = SCORE_STEP / 8

# Log-odds: against foreground with no evidence, and for it where the last mask was.
PRIOR = 8.6
LAST_MASK = 0.3

_REACH = 7
_WINDOW_PIXELS = (2 * _REACH + 1) * 4 * BAND_ROWS
# In these steps, the evidence in a window fits sixteen bits.
_COLUMN_STEP = 1 / 4


@inline
def _repeat_ends(lines: np.ndarray, line: int, margin: int) -> None:
    end = lines.shape[1] - 1
    for x in range(margin):
        lines[line, x], lines[line, end - x] = lines[line, margin], lines[line, end - margin]


@inline
def _window(lines: np.ndarray, line: int, x: int, reach: int) -> Ints:
    window = ints(0)
    for step in range(2 * reach + 1):
        window += load_ints(lines, (line, x + step))
    return window


@inline
def _sum_bands(
    wide: np.ndarray, active: np.ndarray, band: int, columns: np.ndarray, reached: np.ndarray
) -> None:
    """Sum four bands' worth of rows around `band`, and flag the tiles that have anything."""
    last = len(active) - 1
    a, b, c, d = max(band - 2, 0), max(band - 1, 0), min(band + 1, last), min(band + 2, last)
    for tile in range(active.shape[1]):
        x = tile * LANES
        reached[tile + 1] = (
            active[a, tile] | active[b, tile] | active[band, tile] | active[c, tile] | active[d, tile]
        )
        for plane in range(3):
            column = spread(0)
            if reached[tile + 1]:
                column = (load(wide, (plane, a, x)) + load(wide, (plane, d, x))) * 0.5
                column += load(wide, (plane, b, x)) + load(wide, (plane, band, x)) + load(wide, (plane, c, x))
            store(columns, (plane, x + _REACH), column * (1 / _COLUMN_STEP))
    for plane in range(3):
        _repeat_ends(columns, plane, _REACH)


@kernel
def pool_wide(wide: np.ndarray, active: np.ndarray, pooled: np.ndarray, start: int, stop: int) -> None:
    """The mean evidence in a window of 15x16 pixels, for bands `start` to `stop`."""
    columns = np.empty((3, pooled.shape[1] + 2 * _REACH), np.int16)
    reached = np.zeros(active.shape[1] + 2, np.bool_)
    for band in range(start, stop):
        _sum_bands(wide, active, band, columns, reached)
        for tile in range(active.shape[1]):
            x, evidence = tile * LANES, spread(0)
            if reached[tile] | reached[tile + 1] | reached[tile + 2]:
                skew = floats(_window(columns, SKEW, x, _REACH))
                twist = floats(_window(columns, TWIST, x, _REACH))
                evidence = floats(_window(columns, WIDE, x, _REACH)) - root(skew * skew + twist * twist)
            store(pooled, (band, x), evidence * (_COLUMN_STEP / _WINDOW_PIXELS / _SUM_STEP))


@kernel
def combine(
    state: State, scratch: Scratch, score: np.ndarray, labels: np.ndarray, start: int, stop: int
) -> None:
    """Fill rows `start` to `stop` of the score, and of the labels (0 or 1) that it favours."""
    fine, pooled = scratch.fine, scratch.pooled
    height, width = score.shape
    columns = np.empty((1, width + 2), np.int16)
    outside, inside = round(-PRIOR / _SUM_STEP), round((LAST_MASK - PRIOR) / _SUM_STEP)
    for y in range(start, stop):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(0, width, LANES):
            column = load_ints(fine, (NEAR, above, x)) + load_ints(fine, (NEAR, below, x))
            store(columns, (0, x + 1), column + load_ints(fine, (NEAR, y, x)))
        _repeat_ends(columns, 0, 1)
        upper, eighths = divmod(max((8 * y + 4) // BAND_ROWS - 4, 0), 8)
        lower = min(upper + 1, len(pooled) - 1)
        for x in range(0, width, LANES):
            odds = (
                load_ints(pooled, (upper, x)) * (8 - eighths) + load_ints(pooled, (lower, x)) * eighths
            ) >> 3
            odds += fraction(_window(columns, 0, x, 1) * 8, 2**16 // 9)
            odds += (load_ints(fine, (OWN, y, x)) + load_ints(state.buried, (y, x))) * 8
            odds += where(load_ints(state.grades, (y, x)) >= KEPT, ints(inside), outside)
            store(score, (y, x), (odds >> 3) + 128)
            store(labels, (y, x), where(odds >= 0, ints(1), 0))
