"""Finds an object that was there from the first frame and has shifted sideways.

Only its two edges differ from the plate. What lies between them is buried: foreground until it changes.
"""

import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, paint
from bgsub.jit import inline, kernel
from bgsub.video.model.features import GREEN

# An edge has moved one way if the colours fit the other way this many times worse, and by this margin.
_SHIFT_RATIO = 2
_SHIFT_CONTRAST = 45
# So many nearby rows must agree.
_SHIFTED_ROWS = 6
# Edges further apart than this many times their height belong to two things, such as trees in one wind.
_WIDEST = 3


@inline
def _apart(a: np.ndarray, y: int, x: int, b: np.ndarray, u: int) -> int:
    distance = 0
    for channel in range(3):
        distance += abs(int(np.int64(a[channel, y, x]) - np.int64(b[channel, y, u])))
    return distance


@inline
def _edge_moved(planes: np.ndarray, plate: np.ndarray, runs: np.ndarray, run: int) -> int:
    """1 or -1 if an edge crossed the run rightward or leftward: it changed from one side to the other."""
    y, middle = runs[run, ROW], (runs[run, START] + runs[run, STOP]) // 2
    left, right = runs[run, START] - 2, runs[run, STOP] + 1
    if left < 0 or right >= planes.shape[2]:
        return 0
    rightward = _apart(planes, y, middle, planes, left) + _apart(plate, y, middle, planes, right)
    leftward = _apart(planes, y, middle, planes, right) + _apart(plate, y, middle, planes, left)
    if max(rightward, leftward) < _SHIFT_RATIO * min(rightward, leftward) + _SHIFT_CONTRAST:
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
def bury(
    runs: np.ndarray, planes: np.ndarray, plate: np.ndarray, anchor: np.ndarray, buried: np.ndarray
) -> None:
    """Mark what lies between two runs over which edges have moved the same way, and as far."""
    gaps = np.empty(len(runs), np.int64)
    heights, count = np.empty(len(runs), np.int64), 0
    for run in range(len(runs)):
        heights[runs[run, REGION]] = runs[run, ROW] - runs[runs[run, REGION], ROW] + 1
    for run in range(1, len(runs) - 1):
        if not runs[run, VALUE] and runs[run - 1, ROW] == runs[run + 1, ROW]:
            before, after = runs[run, START] - runs[run - 1, START], runs[run + 1, STOP] - runs[run, STOP]
            alike = abs(before - after) <= 2 + before // 4
            height = min(heights[runs[run - 1, REGION]], heights[runs[run + 1, REGION]])
            if (
                alike
                # Where foreground has passed, the plate is the background.
                and not anchor[GREEN, runs[run, ROW], (runs[run, START] + runs[run, STOP]) // 2]
                and runs[run, STOP] - runs[run, START] <= _WIDEST * height
                and _edge_moved(planes, plate, runs, run - 1) * _edge_moved(planes, plate, runs, run + 1) > 0
            ):
                gaps[count], count = run, count + 1
    for run in range(len(runs)):
        if runs[run, VALUE]:
            _drop_unsupported(runs, run, buried)
    for gap in range(count):
        run, peers, bottom = gaps[gap], 0, 0
        for other in gaps[max(gap - 2 * _SHIFTED_ROWS, 0) : min(gap + 2 * _SHIFTED_ROWS, count)]:
            close = abs(runs[other, ROW] - runs[run, ROW]) <= _SHIFTED_ROWS
            if close and runs[other, START] < runs[run, STOP] and runs[run, START] < runs[other, STOP]:
                peers, bottom = peers + 1, runs[other, ROW]
        # The rows between those that agree belong to the object too.
        for y in range(runs[run, ROW], bottom + 1 if peers >= _SHIFTED_ROWS else 0):
            for x in range(runs[run, START], runs[run, STOP]):
                buried[y, x] = 255
                for channel in range(3):
                    anchor[channel, y, x] = planes[channel, y, x]
