"""Foreground that has stopped changing: an object to hold, or the ghost of one that the model had learned."""

import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint
from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Flags,
    Ints,
    any_of,
    load,
    load_ints,
    magnitude,
    smaller,
    store,
    where,
)
from bgsub.video.model.blobs import DECIDED, OPEN_RIM, OUTLINE, RIM
from bgsub.video.model.features import BLUE, GREEN, RED, fourfold_luma
from bgsub.video.model.mixture import LUMA_VARIANCE
from bgsub.video.model.state import DOUBTED, KEPT, SAMPLES, STILL_TIME, SURE, Scratch, State

# A pixel has changed when its squared colour difference passes this, plus four of its variances.
MOTION_FLOOR = 150.0
SETTLE_TIME = 0.2

# A ghost's outline votes lean to the plate by more than this share, plus a standard error, on OPEN_SHARE of
# its rim. Taking a close person for a ghost ruins the model, so the share grows with the mask.
GHOST_BIAS = 0.3
AREA_BIAS = 2.0
OPEN_SHARE = 0.55


@inline
def _squared_change(planes: np.ndarray, anchor: np.ndarray, channel: int, y: int, x: int) -> Ints:
    change = smaller(magnitude(load_ints(planes, (channel, y, x)) - load_ints(anchor, (channel, y, x))), 90)
    return change * change


@inline
def _follow_colour(
    planes: np.ndarray, plate: np.ndarray, anchor: np.ndarray, y: int, x: int, watched: Flags
) -> Flags:
    """Where the colour has left the anchor's, which then takes the new one. So slow changes add up."""
    blue, red = _squared_change(planes, anchor, BLUE, y, x), _squared_change(planes, anchor, RED, y, x)
    change = fourfold_luma(blue, _squared_change(planes, anchor, GREEN, y, x), red)
    deviation = smaller(load_ints(plate, (LUMA_VARIANCE, y, x)), 160)
    changed = watched & (change > deviation * deviation + int(4 * MOTION_FLOOR))
    for channel in range(3):
        new, old = load_ints(planes, (channel, y, x)), load_ints(anchor, (channel, y, x))
        store(anchor, (channel, y, x), where(changed, new, old))
    return changed


@kernel
def track(
    state: State,
    scratch: Scratch,
    grades: np.ndarray,
    seconds: float,
    mask: np.ndarray,
    moving: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Time how long each graded pixel has been still. Mark the empty `mask` and `moving`, and the scratch."""
    plate, anchor, history, buried, last = (
        state.plate,
        state.anchor,
        state.history,
        state.buried,
        state.grades,
    )
    for y in range(start, stop):
        for x in range(0, grades.shape[1], LANES):
            grade = load_ints(grades, (y, x))
            watched = grade + load_ints(last, (y, x)) > 0
            if not any_of(watched):
                continue
            changed = _follow_colour(scratch.planes, plate, anchor, y, x, watched)
            ended, kept = changed | (grade < DOUBTED), grade >= KEPT
            still = where(ended, 0, load(history, (y, STILL_TIME, x)) + seconds)
            lifted, settled = where(ended, 0, load_ints(buried, (y, x))), still > SETTLE_TIME
            store(history, (y, STILL_TIME, x), still)
            store(buried, (y, x), lifted)
            store(last, (y, x), grade)
            store(mask, (y, x), kept)
            store(moving, (y, x), kept & changed)
            store(scratch.settled, (y, x), settled & (lifted < 1))
            store(scratch.guarded, (y, x), (kept & settled) | (grade >= SURE))


@kernel
def dismiss_ghosts(
    runs: np.ndarray, sums: np.ndarray, mask: np.ndarray, history: np.ndarray, covered: float
) -> np.ndarray:
    """Clear the surveyed regions whose outline is the plate's, to be learned afresh. Flag their rows."""
    rows, bias = np.zeros(len(mask), np.bool_), GHOST_BIAS + AREA_BIAS * covered * covered
    for run in range(len(runs)):
        y, region = runs[run, ROW], runs[run, REGION]
        votes = sums[region, OPEN_RIM]
        unseen = sums[region, OUTLINE] < -bias * sums[region, DECIDED] - votes**0.5
        if runs[run, VALUE] and unseen and votes > OPEN_SHARE * sums[region, RIM]:
            paint(mask, runs, run, 0)
            for x in range(runs[run, START], runs[run, STOP]):
                history[y, SAMPLES, x] = 0
            rows[y] = True
    return rows
