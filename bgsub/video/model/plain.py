"""Finds a plain grey object on plain ground, each pixel of which could as well be shadow or light.

A shadow hangs on its object or falls in from outside the picture, so a sharp patch on its own is an object.
"""

import cv2
import numpy as np

from bgsub.cleanup.morphology import opened
from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint, runs_of
from bgsub.jit import kernel
from bgsub.lanes import LANES, ints, load_ints, ramp, total, where
from bgsub.video.model.blobs import region_grade, survey
from bgsub.video.model.pooling import EVEN, SCORE_STEP
from bgsub.video.model.state import KEPT, Scratch, State

# A pixel that has changed, and whose texture does not show it to be light, has log-odds above minus this.
FAINT_ODDS = 4.0
# A patch stands alone if less than this share of it is in the mask.
ALONE_SHARE = 0.25
MIN_PATCH = 30


def add_plain_objects(
    state: State, scratch: Scratch, score: np.ndarray, mask: np.ndarray, min_area: float, opening: int
) -> None:
    """Paint the patches whose outline makes up for their odds into the graded `mask`."""
    level, levels = int(EVEN - FAINT_ODDS / SCORE_STEP), opened(score, opening) if opening > 1 else score
    runs = runs_of(levels, level)
    runs = runs[: _keep_lone_patches(runs, mask)]
    if len(runs):
        faint = cv2.threshold(levels, level, 255, cv2.THRESH_BINARY)[1]
        _paint_kept(runs, survey(state, scratch, runs, faint, faint, score), mask, min_area)


@kernel
def _keep_lone_patches(runs: np.ndarray, mask: np.ndarray) -> int:
    """Move the runs of the patches that stand alone to the top of the table, and return their number."""
    height, width = mask.shape
    areas, taken = np.zeros(len(runs), np.int64), np.zeros(len(runs), np.int64)
    places = np.zeros(len(runs), np.int64)
    lane, count = ints(ramp()), 0
    for run in range(len(runs)):
        y, start, stop, region = runs[run, ROW], runs[run, START], runs[run, STOP], runs[run, REGION]
        if runs[run, VALUE]:
            areas[region] += stop - start
            taken[region] += mask.size * (y in (0, height - 1) or start == 0 or stop == width)
            for first in range(start, stop, LANES):
                x = min(first, width - LANES)
                inside = (lane >= first - x) & (lane < min(stop - x, LANES))
                taken[region] += total(where(inside & (load_ints(mask, (y, x)) >= KEPT), ints(1), 0))
    for run in range(len(runs)):
        region = runs[run, REGION]
        if areas[region] >= MIN_PATCH and taken[region] < ALONE_SHARE * areas[region]:
            places[run] = count
            for column in ROW, START, STOP, VALUE:
                runs[count, column] = runs[run, column]
            runs[count, REGION], count = places[region], count + 1
    return count


@kernel
def _paint_kept(runs: np.ndarray, sums: np.ndarray, mask: np.ndarray, min_area: float) -> None:
    for run in range(len(runs)):
        grade = region_grade(sums, runs[run, REGION], min_area)
        if grade >= KEPT:
            paint(mask, runs, run, grade)
