"""Decisions about whole regions of the mask: specks go, and holes fill."""

import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint
from bgsub.jit import kernel
from bgsub.lanes import LANES, larger, load, ramp, total, where

MIN_MASS = 500.0
STRONG = 140.0
HOLE_SHARE = 0.1
HOLE_SCORE = 80.0


@kernel
def sift(
    runs: np.ndarray, score: np.ndarray, mask: np.ndarray, min_area: float, min_mass: float, fill: bool
) -> None:
    height, width = mask.shape
    area = np.zeros(len(runs), np.float32)
    mass = np.zeros(len(runs), np.float32)
    outside = np.zeros(len(runs), np.bool_)
    for run in range(len(runs)):
        y, start, stop, region = runs[run, ROW], runs[run, START], runs[run, STOP], runs[run, REGION]
        area[region] += stop - start
        if not runs[run, VALUE] and (y == 0 or y == height - 1 or start == 0 or stop == width):
            outside[region] = True
    for run in range(len(runs)):
        y, start, stop, region = runs[run, ROW], runs[run, START], runs[run, STOP], runs[run, REGION]
        if outside[region]:
            continue
        base = STRONG if runs[run, VALUE] else 0.0
        for x in range(start // LANES * LANES, stop, LANES):
            inside = (ramp() >= start - x) & (ramp() < stop - x)
            mass[region] += total(where(inside, larger(load(score, (y, x)) - base, 0), 0))
    for run in range(len(runs)):
        region = runs[run, REGION]
        if runs[run, VALUE]:
            keep = area[region] >= min_area and mass[region] >= min_mass
        elif outside[region]:
            continue
        else:
            # A hole's first run follows a run of the region that encloses it.
            owner = runs[region - 1, REGION]
            keep = fill and area[owner] >= min_area and mass[owner] >= min_mass
            keep = keep and (
                area[region] < HOLE_SHARE * area[owner] or mass[region] > HOLE_SCORE * area[region]
            )
        if keep != (runs[run, VALUE] > 0):
            paint(mask, runs, run, 255 if keep else 0)
