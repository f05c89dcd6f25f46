"""The connected pieces of a mask, as boxes and centres."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from bgsub.cleanup.runs import REGION, ROW, START, STOP, VALUE, runs_of
from bgsub.jit import kernel
from bgsub.lanes import LANES

# The columns of a table of blobs. MARKED counts a blob's pixels in a second mask.
LEFT, TOP, RIGHT, BOTTOM, AREA, X, Y, MARKED = range(8)


class Box(NamedTuple):
    """A rectangle in pixels, in OpenCV's order."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, row: np.ndarray, scale: int, size: tuple[int, int]) -> Self:
        """From a row of a table at the working size, for a frame of this width and height."""
        left, top, right, bottom = (int(edge) * scale for edge in row[:AREA])
        return cls(left, top, min(right, size[0]) - left, min(bottom, size[1]) - top)


class Blob(NamedTuple):
    """One connected piece of foreground, in the source's pixels. Its centre is that of its mass."""

    box: Box
    area: int
    centre: tuple[float, float]


def blobs_of(coarse: np.ndarray, scale: int, size: tuple[int, int]) -> list[Blob]:
    """The blobs of a mask at the working size, the largest first."""
    table = measure(coarse, coarse)
    return [
        Blob(Box.of(row, scale, size), int(row[AREA]) * scale**2, (x, y))
        for row in table[np.argsort(-table[:, AREA], kind="stable")]
        for x, y in [(row[X : Y + 1] * scale).round(1).tolist()]
    ]


def measure(mask: np.ndarray, *marks: np.ndarray) -> np.ndarray:
    """A table with a row for each blob. From MARKED on, it has a column for each of `marks`."""
    padded = cv2.copyMakeBorder(mask, 0, 0, 0, -mask.shape[1] % LANES, cv2.BORDER_CONSTANT, value=0)
    return _tabulate(runs_of(padded), np.array(marks))


@kernel
def _tabulate(runs: np.ndarray, marks: np.ndarray) -> np.ndarray:
    places, count = np.empty(len(runs), np.int32), 0
    for run in range(len(runs)):
        if runs[run, VALUE] and runs[run, REGION] == run:
            places[run], count = count, count + 1
    table = np.empty((count, MARKED + len(marks)), np.float64)
    for run in range(len(runs)):
        if runs[run, VALUE]:
            row, y, start, stop = (
                table[places[runs[run, REGION]]],
                runs[run, ROW],
                runs[run, START],
                runs[run, STOP],
            )
            if runs[run, REGION] == run:
                for column in range(len(row)):
                    row[column] = 0
                row[LEFT], row[TOP] = start, y
            row[LEFT], row[RIGHT], row[BOTTOM] = min(row[LEFT], start), max(row[RIGHT], stop), y + 1
            row[AREA] += stop - start
            share = (stop - start) / row[AREA]
            row[X] += ((start + stop) / 2 - row[X]) * share
            row[Y] += (y + 0.5 - row[Y]) * share
            for mark in range(len(marks)):
                line, marked = marks[mark, y, start:stop], 0
                for x in range(len(line)):
                    marked += line[x] != 0
                row[MARKED + mark] += marked
    return table
