"""Decisions about whole regions of the mask: which are objects, and which holes belong to them."""

import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint, run_tile, touches_border
from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Lanes,
    any_of,
    clamp,
    floats,
    ints,
    load,
    load_ints,
    magnitude,
    smaller,
    spread,
    total,
    where,
)
from bgsub.video.model.features import GREEN
from bgsub.video.model.lighting import read_gains
from bgsub.video.model.mixture import DEVIATION_STEP, LUMA_VARIANCE
from bgsub.video.model.pooling import EVEN, SCORE_STEP
from bgsub.video.model.state import DOUBTED, KEPT, SURE, Scratch, State

# The columns of a survey, whose rows go by region.
AREA = 0  # -1 for the background around the regions
ODDS = 1  # the sum of its pixels' log-odds
RIM = 2  # how often a step from one of its pixels leaves it
OPEN_RIM = 3  # how often that step ends on background
OUTLINE = 4  # those steps' votes, from 1 for an edge that only the frame has to -1 for one of the plate's
DECIDED = 5  # the sum of the votes' sizes

# A step is long enough to cross an edge that the mask has missed by a pixel. Edges under the floor are noise.
_STEPS = ((0, -3), (0, 3), (-3, 0), (3, 0))
EDGE_FLOOR = 6.0
# A step counts half when it ends this many levels, plus deviations, from the plate: on a shadow, or on a part
# of the object that was missed.
UNCLEAR_LEVELS = 6.0
UNCLEAR_DEVIATIONS = 2.0

# A region's mean log-odds plus its weighted mean vote must pass these. A short rim counts for less.
KEPT_ODDS = 1.5
SURE_ODDS = 4.5
OUTLINE_WEIGHT = 8.0
RIM_DOUBT = 20.0
# However unlike the plate it is, rough water has no outline, so odds alone never make a region sure.
ODDS_CAP = 3.3

# A hole is filled if it is under this share of its object, or its mean log-odds are above minus this.
HOLE_SHARE = 0.1
HOLE_ODDS = 4.0


@inline
def _contrast(planes: np.ndarray, y: int, x: int, v: int, u: int) -> Lanes:
    contrast = ints(0)
    for channel in range(3):
        contrast += magnitude(load_ints(planes, (channel, y, x)) - load_ints(planes, (channel, v, u)))
    return floats(contrast) * (1 / 3)


@inline
def _vote(planes: np.ndarray, plate: np.ndarray, gain: np.ndarray, y: int, x: int, v: int, u: int) -> Lanes:
    # The plate is an average, so it lacks the edges that noise and ripples give to any one frame.
    noise = load(plate, (LUMA_VARIANCE, y, x)) * (DEVIATION_STEP / 2)
    new, old = (
        _contrast(planes, y, x, v, u),
        (_contrast(plate, y, x, v, u) + noise) * read_gains(gain, y, x)[GREEN],
    )
    return (new - old) / (new + old + EDGE_FLOOR)


@inline
def _clearness(planes: np.ndarray, plate: np.ndarray, gain: np.ndarray, y: int, x: int) -> Lanes:
    """1 where the frame clearly shows the plate, falling to 0."""
    gains, apart = read_gains(gain, y, x), spread(0)
    for channel in range(3):
        apart += magnitude(
            load(planes, (channel, y, x)) - smaller(load(plate, (channel, y, x)) * gains[channel], 255)
        )
    half = load(plate, (LUMA_VARIANCE, y, x)) * (DEVIATION_STEP * UNCLEAR_DEVIATIONS) + UNCLEAR_LEVELS
    return clamp(1.5 - apart / (3 * half), 0, 1)


@kernel
def survey(
    state: State, scratch: Scratch, runs: np.ndarray, parts: np.ndarray, grades: np.ndarray, score: np.ndarray
) -> np.ndarray:
    """Measure each region of `parts`, whose runs are given, and which lie where `grades` is not 0."""
    planes, plate, gain = scratch.planes, state.plate, scratch.gain
    height, width = parts.shape
    sums = np.zeros((len(runs), 6), np.float32)
    for run in range(len(runs)):
        if touches_border(runs, run, height, width) and not runs[run, VALUE]:
            sums[runs[run, REGION], AREA] = -1
    for run in range(len(runs)):
        y, start, stop, region = runs[run, ROW], runs[run, START], runs[run, STOP], runs[run, REGION]
        if sums[region, AREA] < 0:
            continue
        odds = rim = open_rim = outline = decided = spread(0)
        for first in range(start, stop, LANES):
            x, inside = run_tile(first, stop, width)
            odds += where(inside, load(score, (y, x)) - EVEN, 0)
            for side in range(len(_STEPS) if runs[run, VALUE] else 0):
                v, u = (
                    min(max(y + _STEPS[side][0], 0), height - 1),
                    min(max(x + _STEPS[side][1], 0), width - LANES),
                )
                leaves = inside & (load_ints(parts, (v, u)) < 1)
                if any_of(leaves):
                    ends_open = load_ints(grades, (v, u)) < 1
                    say = where(leaves & ends_open, _clearness(planes, plate, gain, v, u), 0)
                    votes = say * _vote(planes, plate, gain, y, x, v, u)
                    rim, open_rim = rim + where(ends_open, say, where(leaves, 1, 0)), open_rim + say
                    outline, decided = outline + votes, decided + magnitude(votes)
        sums[region, AREA] += stop - start
        sums[region, ODDS] += total(odds) * SCORE_STEP
        sums[region, RIM] += total(rim)
        sums[region, OPEN_RIM] += total(open_rim)
        sums[region, OUTLINE] += total(outline)
        sums[region, DECIDED] += total(decided)
    return sums


@inline
def region_grade(sums: np.ndarray, region: int, min_area: float) -> int:
    odds = sums[region, ODDS] / sums[region, AREA]
    outline = OUTLINE_WEIGHT * sums[region, OUTLINE] / (sums[region, OPEN_RIM] + RIM_DOUBT)
    if sums[region, AREA] < min_area or odds + outline < KEPT_ODDS:
        return DOUBTED
    return SURE if min(odds, ODDS_CAP) + outline > SURE_ODDS else KEPT


@kernel
def grade(runs: np.ndarray, sums: np.ndarray, mask: np.ndarray, min_area: float, fill_holes: bool) -> None:
    """Paint each surveyed region of the mask with its grade, and its holes with the same."""
    grades = np.zeros(len(runs), np.uint8)
    for run in range(len(runs)):
        area = sums[run, AREA]
        if runs[run, REGION] != run:
            grades[run] = grades[runs[run, REGION]]
        elif runs[run, VALUE]:
            grades[run] = region_grade(sums, run, min_area)
        elif area > 0 and fill_holes:
            # A hole's first run follows a run of the region that encloses it.
            small = area < HOLE_SHARE * sums[runs[run - 1, REGION], AREA]
            grades[run] = grades[run - 1] if small or sums[run, ODDS] > -HOLE_ODDS * area else 0
        if grades[run] != runs[run, VALUE]:
            paint(mask, runs, run, grades[run])
