"""Pools the evidence of neighbours into one score for each pixel."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Lanes, any_of, load, magnitude, root, spread, store, where
from bgsub.video.model.evidence import FINE_STEP, NEAR, OWN, SKEW, TRACE, TWIST, WIDE
from bgsub.video.model.lighting import BAND_ROWS
from bgsub.video.model.state import KEPT, Scratch, State

# A score is a byte: the log-odds of foreground in these steps, around EVEN.
SCORE_STEP = 1 / 12
EVEN = 127.5

# Log-odds: against foreground with no evidence, for it where the last mask was, and for changed edges that
# run in all directions. A shadow brings one edge; an object brings many.
PRIOR = 8.6
LAST_MASK = 0.3
WIDE_CORNERS = 6.2

_REACH = 7


@inline
def _repeat_ends(lines: np.ndarray, line: int, margin: int) -> None:
    end = lines.shape[1] - 1
    for x in range(margin):
        lines[line, x], lines[line, end - x] = lines[line, margin], lines[line, end - margin]


@inline
def _window(lines: np.ndarray, line: int, x: int, reach: int) -> Lanes:
    window = spread(0)
    for step in range(2 * reach + 1):
        window += load(lines, (line, x + step))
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
        for plane in range(4):
            column = spread(0)
            if reached[tile + 1]:
                column = (load(wide, (plane, a, x)) + load(wide, (plane, d, x))) * 0.5
                column += load(wide, (plane, b, x)) + load(wide, (plane, band, x)) + load(wide, (plane, c, x))
            store(columns, (plane, x + _REACH), column)
    for plane in range(4):
        _repeat_ends(columns, plane, _REACH)


@kernel
def pool_wide(wide: np.ndarray, active: np.ndarray, pooled: np.ndarray, start: int, stop: int) -> None:
    """The mean evidence in a window of 15x16 pixels, for bands `start` to `stop`."""
    columns = np.empty((4, pooled.shape[1] + 2 * _REACH), np.float32)
    reached = np.zeros(active.shape[1] + 2, np.bool_)
    for band in range(start, stop):
        _sum_bands(wide, active, band, columns, reached)
        for tile in range(active.shape[1]):
            x, evidence = tile * LANES, spread(0)
            if reached[tile] | reached[tile + 1] | reached[tile + 2]:
                skew, twist = _window(columns, SKEW, x, _REACH), _window(columns, TWIST, x, _REACH)
                # Twice the smaller eigenvalue of the structure tensor.
                corners = _window(columns, TRACE, x, _REACH) - root(skew * skew + twist * twist)
                evidence = _window(columns, WIDE, x, _REACH) + corners * WIDE_CORNERS
            store(pooled, (band, x), evidence * (1 / ((2 * _REACH + 1) * 4 * BAND_ROWS)))


@kernel
def combine(
    state: State, scratch: Scratch, score: np.ndarray, labels: np.ndarray, start: int, stop: int
) -> None:
    """Fill rows `start` to `stop` of the score, and of the labels (0 or 1) that it favours."""
    fine, pooled, active, grades, buried = (
        scratch.fine,
        scratch.pooled,
        scratch.active,
        state.grades,
        state.buried,
    )
    height, width = score.shape
    columns = np.empty((1, width + 2), np.float32)
    for y in range(start, stop):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(0, width, LANES):
            column = spread(0)
            if active[above // BAND_ROWS, x // LANES] | active[below // BAND_ROWS, x // LANES]:
                column = (
                    load(fine, (NEAR, above, x)) + load(fine, (NEAR, y, x)) + load(fine, (NEAR, below, x))
                )
            store(columns, (0, x + 1), column)
        _repeat_ends(columns, 0, 1)
        position = max((y + 0.5) / BAND_ROWS - 0.5, 0.0)
        upper = int(position)
        lower = min(upper + 1, len(pooled) - 1)
        for x in range(0, width, LANES):
            top, bottom, lifted = load(pooled, (upper, x)), load(pooled, (lower, x)), load(buried, (y, x))
            # The wide window reaches furthest, so where it is empty all is.
            if not any_of(magnitude(top) + magnitude(bottom) + lifted > 0):
                store(score, (y, x), EVEN - PRIOR / SCORE_STEP)
                store(labels, (y, x), 0)
                continue
            odds = (load(fine, (OWN, y, x)) + _window(columns, 0, x, 1) * (1 / 9)) * FINE_STEP
            odds += top + (bottom - top) * (position - upper) + lifted - PRIOR
            odds += where(load(grades, (y, x)) >= KEPT, LAST_MASK, 0)
            store(score, (y, x), odds * (1 / SCORE_STEP) + EVEN)
            store(labels, (y, x), where(odds >= 0, 1, 0))
