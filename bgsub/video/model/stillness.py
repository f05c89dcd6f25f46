"""Foreground that has stopped changing: an object to hold, or a ghost of one that the model had learned."""

import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint
from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, any_of, load, store, where
from bgsub.video.model.blobs import DOUBTED, KEPT, OPEN_RIM, OUTLINE, RIM, SURE
from bgsub.video.model.features import luma
from bgsub.video.model.learning import SAMPLES, STILL_TIME
from bgsub.video.model.mixture import read_plate_variances

MASK, MOVING, SETTLED, GUARDED = range(4)

# A pixel has changed when its squared colour difference passes this, plus four of its variances.
MOTION_FLOOR = 150.0
SETTLE_TIME = 0.2

# A ghost's outline votes average below -GHOST_BIAS by GHOST_DOUBT standard errors, on enough of its rim.
GHOST_BIAS = 0.15
GHOST_DOUBT = 1.0
OPEN_SHARE = 0.3

# Rows in a run that must show a sideways shift, and by how much colours must be more unlike than alike.
_SHIFTED_ROWS = 6
_SHIFT_CONTRAST = 45
SHIFT_RATIO = 2.0


@kernel
def track_motion(
    planes: np.ndarray,
    plate: np.ndarray,
    grades: np.ndarray,
    anchor: np.ndarray,
    history: np.ndarray,
    buried: np.ndarray,
    watched: np.ndarray,
    seconds: float,
    masks: np.ndarray,
) -> None:
    """Time how long each graded pixel has kept the colour in `anchor`, and mark the empty `masks`."""
    for y in range(grades.shape[0]):
        for x in range(0, grades.shape[1], LANES):
            grade = load(grades, (y, x))
            if not any_of(grade + load(watched, (y, x)) > 0):
                continue
            b = load(planes, (0, y, x)) - load(anchor, (0, y, x))
            g = load(planes, (1, y, x)) - load(anchor, (1, y, x))
            r = load(planes, (2, y, x)) - load(anchor, (2, y, x))
            changed = luma(b * b, g * g, r * r) > read_plate_variances(plate, y, x)[0] * 4 + MOTION_FLOOR
            for channel in range(3):
                colour = where(changed, load(planes, (channel, y, x)), load(anchor, (channel, y, x)))
                store(anchor, (channel, y, x), colour)
            ended, kept = changed | (grade < DOUBTED), grade >= KEPT
            still = where(ended, 0, load(history, (y, STILL_TIME, x)) + seconds)
            under, settled = where(ended, 0, load(buried, (y, x))), still > SETTLE_TIME
            store(history, (y, STILL_TIME, x), still)
            store(buried, (y, x), under)
            store(watched, (y, x), grade)
            store(masks, (MASK, y, x), where(kept, 255, 0))
            store(masks, (MOVING, y, x), where(kept & changed, 255, 0))
            store(masks, (SETTLED, y, x), where(settled & (under < 1), 255, 0))
            store(masks, (GUARDED, y, x), where((kept & settled) | (grade >= SURE), 255, 0))


@kernel
def dismiss_ghosts(runs: np.ndarray, sums: np.ndarray, mask: np.ndarray, history: np.ndarray) -> np.ndarray:
    """Clear the surveyed regions whose outline is the plate's, and have them learned afresh. Flag their rows."""
    rows = np.zeros(len(mask), np.bool_)
    for run in range(len(runs)):
        y, region = runs[run, ROW], runs[run, REGION]
        votes = sums[region, OPEN_RIM]
        unseen = sums[region, OUTLINE] < -GHOST_BIAS * votes - GHOST_DOUBT * votes**0.5
        if runs[run, VALUE] and unseen and votes > OPEN_SHARE * sums[region, RIM]:
            paint(mask, runs, run, 0)
            for x in range(runs[run, START], runs[run, STOP]):
                history[y, SAMPLES, x] = 0
            rows[y] = True
    return rows


@inline
def _apart(a: np.ndarray, y: int, x: int, b: np.ndarray, u: int) -> int:
    distance = 0
    for channel in range(3):
        distance += abs(int(np.int64(a[channel, y, x]) - np.int64(b[channel, y, u])))
    return distance


@inline
def _edge_moved(planes: np.ndarray, plate: np.ndarray, runs: np.ndarray, run: int) -> int:
    """1 or -1 if an edge crossed the run to the right or left: it had one neighbour's colour and has the other's."""
    y, middle = runs[run, ROW], (runs[run, START] + runs[run, STOP]) // 2
    left, right = runs[run, START] - 2, runs[run, STOP] + 1
    if left < 0 or right >= planes.shape[2]:
        return 0
    rightward = _apart(planes, y, middle, planes, left) + _apart(plate, y, middle, planes, right)
    leftward = _apart(planes, y, middle, planes, right) + _apart(plate, y, middle, planes, left)
    if max(rightward, leftward) < SHIFT_RATIO * min(rightward, leftward) + _SHIFT_CONTRAST:
        return 0
    return 1 if rightward < leftward else -1


@inline
def _drop_unsupported(runs: np.ndarray, run: int, buried: np.ndarray) -> None:
    """A shifted object also covers some background. A run that is all buried was a mistake."""
    exposed = 0
    for x in range(runs[run, START], runs[run, STOP]):
        exposed += not buried[runs[run, ROW], x]
        if exposed > 1:
            return
    paint(buried, runs, run, 0)


@kernel
def bury_shifted(
    runs: np.ndarray, planes: np.ndarray, plate: np.ndarray, anchor: np.ndarray, buried: np.ndarray
) -> None:
    """Mark what lies between two edges that moved alike: an object that the plate holds, and that has shifted."""
    gaps = np.empty(len(runs), np.int64)
    count = 0
    for run in range(1, len(runs) - 1):
        if not runs[run, VALUE] and runs[run - 1, ROW] == runs[run + 1, ROW]:
            before, after = runs[run, START] - runs[run - 1, START], runs[run + 1, STOP] - runs[run, STOP]
            alike = abs(before - after) <= 2 + before // 4
            if (
                alike
                and _edge_moved(planes, plate, runs, run - 1) * _edge_moved(planes, plate, runs, run + 1) > 0
            ):
                gaps[count], count = run, count + 1
    for run in range(len(runs)):
        if runs[run, VALUE]:
            _drop_unsupported(runs, run, buried)
    for gap in range(count):
        run, peers = gaps[gap], 0
        for other in gaps[max(gap - 2 * _SHIFTED_ROWS, 0) : min(gap + 2 * _SHIFTED_ROWS, count)]:
            close = abs(runs[other, ROW] - runs[run, ROW]) <= _SHIFTED_ROWS
            peers += close and runs[other, START] < runs[run, STOP] and runs[run, START] < runs[other, STOP]
        if peers >= _SHIFTED_ROWS:
            y = runs[run, ROW]
            for x in range(runs[run, START], runs[run, STOP]):
                buried[y, x] = 255
                for channel in range(3):
                    anchor[channel, y, x] = planes[channel, y, x]
