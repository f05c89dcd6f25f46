"""Finds a plain grey object on plain ground, each pixel of which could as well be shadow or light.

A shadow hangs on its object or falls in from outside the picture, so a sharp patch on its own is an object.
"""

import cv2
import numpy as np

from bgsub.cleanup.morphology import opened
from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint, run_tile, runs_of, touches_border
from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, ints, load_ints, total, where
from bgsub.video.model.blobs import AREA, OUTLINE, RIM, region_grade, survey
from bgsub.video.model.features import BLUE, GREEN, RED, luma
from bgsub.video.model.pooling import EVEN, SCORE_STEP
from bgsub.video.model.state import KEPT, Scratch, State

# A pixel that has changed, and whose texture does not show it to be light, has log-odds above minus this.
FAINT_ODDS = 4.6
# A patch stands alone if less than this share of it is in the mask.
ALONE_SHARE = 0.25
# In pixels of the frame.
MIN_PATCH = 30
# Ground is coloured if its tint is this share of its brightness, and keeps a tint within this share of it.
COLOURED = 0.12
SAME_TINT = 0.35
# The mean vote of an outline so sharp that the smallest patch is kept.
SHARP_OUTLINE = 0.6


def add_plain_objects(
    state: State,
    scratch: Scratch,
    score: np.ndarray,
    mask: np.ndarray,
    min_area: float,
    opening: int,
    scale: int,
) -> None:
    """Paint the patches whose outline makes up for their odds into the graded `mask`."""
    level, levels = int(EVEN - FAINT_ODDS / SCORE_STEP), opened(score, opening) if opening > 1 else score
    runs = runs_of(levels, level)
    runs = runs[: _keep_lone_patches(runs, scratch.planes, state.plate, mask, max(MIN_PATCH / scale**2, 3.0))]
    if len(runs):
        faint = cv2.threshold(levels, level, 255, cv2.THRESH_BINARY)[1]
        _paint_kept(runs, survey(state, scratch, runs, faint, faint, score), mask, min_area)


@inline
def _tint(planes: np.ndarray, y: int, x: int) -> complex:
    blue, green, red = planes[BLUE, y, x] + 4.0, planes[GREEN, y, x] + 4.0, planes[RED, y, x] + 4.0
    return complex(blue - green, red - green) * (1 / luma(blue, green, red))


@inline
def _keeps_its_colour(planes: np.ndarray, plate: np.ndarray, y: int, x: int) -> bool:
    """Whether coloured ground has only changed in brightness, which an object would hardly match."""
    tint = _tint(plate, y, x)
    change, strength = _tint(planes, y, x) - tint, tint.real**2 + tint.imag**2
    return strength > COLOURED**2 and change.real**2 + change.imag**2 < strength * SAME_TINT**2


@kernel
def _keep_lone_patches(
    runs: np.ndarray, planes: np.ndarray, plate: np.ndarray, mask: np.ndarray, least: float
) -> int:
    """Move the runs of the patches that stand alone to the top of the table, and return their number."""
    height, width = mask.shape
    areas, taken = np.zeros(len(runs), np.int64), np.zeros(len(runs), np.int64)
    places = np.zeros(len(runs), np.int64)
    count = 0
    for run in range(len(runs)):
        y, start, stop, region = runs[run, ROW], runs[run, START], runs[run, STOP], runs[run, REGION]
        if runs[run, VALUE]:
            areas[region] += stop - start
            taken[region] += mask.size * touches_border(runs, run, height, width)
            taken[region] += (stop - start) * _keeps_its_colour(planes, plate, y, (start + stop) // 2)
            for first in range(start, stop, LANES):
                x, inside = run_tile(first, stop, width)
                taken[region] += total(where(inside & (load_ints(mask, (y, x)) >= KEPT), ints(1), 0))
    for run in range(len(runs)):
        region = runs[run, REGION]
        if areas[region] >= least and taken[region] < ALONE_SHARE * areas[region]:
            places[run] = count
            for column in ROW, START, STOP, VALUE:
                runs[count, column] = runs[run, column]
            runs[count, REGION], count = places[region], count + 1
    return count


@kernel
def _paint_kept(runs: np.ndarray, sums: np.ndarray, mask: np.ndarray, min_area: float) -> None:
    for run in range(len(runs)):
        region = runs[run, REGION]
        grade = region_grade(sums, region, min_area)
        sharp = sums[region, AREA] >= min_area and sums[region, OUTLINE] > SHARP_OUTLINE * sums[region, RIM]
        if grade >= KEPT or sharp:
            paint(mask, runs, run, max(grade, KEPT))
