"""Decisions about whole regions of the mask: which are objects, and which holes belong to them."""

import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint
from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Lanes,
    any_of,
    load,
    magnitude,
    ramp,
    spread,
    total,
    where,
)
from bgsub.video.model.lighting import BAND_ROWS, GAIN_STEP
from bgsub.video.model.mixture import DEVIATION_STEP, LUMA_VARIANCE
from bgsub.video.model.pooling import EVEN, SCORE_STEP

# The columns of a survey, whose rows go by region.
AREA, ODDS, RIM, OPEN_RIM, OUTLINE = range(5)

EDGE_FLOOR = 6.0
OLD_NOISE = 0.5
DOUBTED, KEPT, SURE = 1, 2, 255
KEPT_ODDS = 1.5
SURE_ODDS = 4.5
ODDS_CAP = 3.3

OUTLINE_WEIGHT = 8.0
RIM_DOUBT = 20.0
HOLE_SHARE = 0.1
HOLE_ODDS = 4.0

RIM_WIDTH = 3.0


@inline
def _step(planes: np.ndarray, y: int, x: int, other: np.ndarray, v: int, u: int) -> Lanes:
    """The mean difference of colour between two places."""
    step = spread(0)
    for channel in range(3):
        step += magnitude(load(planes, (channel, y, x)) - load(other, (channel, v, u)))
    return step * (1 / 3)


@kernel
def survey(
    runs: np.ndarray,
    parts: np.ndarray,
    mask: np.ndarray,
    score: np.ndarray,
    planes: np.ndarray,
    plate: np.ndarray,
    gain: np.ndarray,
) -> np.ndarray:
    """Sums over each region of `parts`, which lie within `mask`. The background around them has area -1.

    The open rim is what borders on background. Along it, the outline sums votes from 1, for an edge that only
    the frame has, to -1, for one that only the plate has.
    """
    height, width = mask.shape
    sums = np.zeros((len(runs), 5), np.float32)
    for run in range(len(runs)):
        y = runs[run, ROW]
        if not runs[run, VALUE] and (
            y == 0 or y == height - 1 or runs[run, START] == 0 or runs[run, STOP] == width
        ):
            sums[runs[run, REGION], AREA] = -1
    for run in range(len(runs)):
        y, start, stop, region = runs[run, ROW], runs[run, START], runs[run, STOP], runs[run, REGION]
        if sums[region, AREA] < 0:
            continue
        odds = rim = open_rim = outline = spread(0)
        for first in range(start, stop, LANES):
            x = min(first, width - LANES)
            inside = (ramp() >= first - x) & (ramp() < stop - x)
            odds += where(inside, load(score, (y, x)) - EVEN, 0)
            for side in range(4 if runs[run, VALUE] else 0):
                reach = int(RIM_WIDTH + 0.5) * (2 * (side & 1) - 1)
                v = min(max(y + reach, 0), height - 1) if side < 2 else y
                u = x if side < 2 else min(max(x + reach, 0), width - LANES)
                on_rim = inside & (load(parts, (v, u)) < 1)
                if any_of(on_rim):
                    noise = load(plate, (LUMA_VARIANCE, y, x)) * (DEVIATION_STEP * OLD_NOISE)
                    old = (
                        (_step(plate, y, x, plate, v, u) + noise)
                        * load(gain, (1, y // BAND_ROWS, x))
                        * GAIN_STEP
                    )
                    new, votes = (
                        _step(planes, y, x, planes, v, u),
                        where(on_rim & (load(mask, (v, u)) < 1), 1, 0),
                    )
                    rim, open_rim = rim + where(on_rim, 1, 0), open_rim + votes
                    outline += votes * (new - old) / (new + old + EDGE_FLOOR)
        sums[region, AREA] += stop - start
        sums[region, ODDS] += total(odds) * SCORE_STEP
        sums[region, RIM] += total(rim)
        sums[region, OPEN_RIM] += total(open_rim)
        sums[region, OUTLINE] += total(outline)
    return sums


@inline
def _grade(sums: np.ndarray, region: int, min_area: float) -> int:
    area = sums[region, AREA]
    odds = sums[region, ODDS] / area
    outline = OUTLINE_WEIGHT * sums[region, OUTLINE] / (sums[region, OPEN_RIM] + RIM_DOUBT)
    if area < min_area or odds + outline < KEPT_ODDS:
        return DOUBTED
    # However unlike the plate it is, rough water has no outline.
    return SURE if min(odds, ODDS_CAP) + outline > SURE_ODDS else KEPT


@kernel
def sift(runs: np.ndarray, sums: np.ndarray, grades: np.ndarray, min_area: float, fill_holes: bool) -> None:
    """Grade each region of a mask in place, and give its holes the same grade."""
    graded = np.zeros(len(runs), np.uint8)
    for run in range(len(runs)):
        area = sums[run, AREA]
        if runs[run, REGION] != run:
            graded[run] = graded[runs[run, REGION]]
        elif runs[run, VALUE]:
            graded[run] = _grade(sums, run, min_area)
        elif area > 0 and fill_holes:
            # A hole's first run follows a run of the region that encloses it.
            small = area < HOLE_SHARE * sums[runs[run - 1, REGION], AREA]
            graded[run] = graded[run - 1] if small or sums[run, ODDS] > -HOLE_ODDS * area else 0
        if graded[run] != runs[run, VALUE]:
            paint(grades, runs, run, graded[run])
