"""What tells a blob that travels from one that only flickers or sways.

Leaves, a clock's digits and noise change in place, and specks do not last. An object goes a way, steadily and
in roughly one direction, or grows much. All lengths are working pixels, and a complex number is an x and a y.
"""

import collections
import math
import operator
from typing import NamedTuple

import cv2
import numpy as np

from bgsub.video.blobs import AREA, BOTTOM, LEFT, MARKED, RIGHT, TOP, X, Y

# Two more columns of a table of blobs: the pixels that have just changed, and those that `Unrest` marks.
MOVING, RESTLESS = MARKED, MARKED + 1

STEP = 1.0  # a centre that shifts by less has not moved
SAME_SIZE = 0.7  # the ratio of two areas

# A way has this many sound steps, lasts this long, and forgets older stops.
_MIN_STEPS = 3
_MIN_SECONDS = 0.19
_WAY_SECONDS = 10.0
_STRAIGHTNESS = 0.6  # the distance between its ends, over its length

# Times the usual travel.
_WIDE = 1.5  # the most that is asked of a wide blob
_SWAY = 2.5  # what is asked of one that changes its shape, or is in a restless place
_LOOM = 3.0  # the growth that is asked of one that stays in place

_UNREST_SECONDS = 8.0
_RESTLESS_ONSETS = 1.3  # one just now, and what is left of an earlier one


class Sighting(NamedTuple):
    """A row of a table of blobs, with its time."""

    time: float
    blob: list[float]

    @property
    def size(self) -> tuple[float, float]:
        return self.blob[RIGHT] - self.blob[LEFT], self.blob[BOTTOM] - self.blob[TOP]

    @property
    def side(self) -> float:
        """Of a square of its area."""
        return math.sqrt(self.blob[AREA])

    def way_from(self, earlier: "Sighting") -> complex:
        return complex(self.blob[X] - earlier.blob[X], self.blob[Y] - earlier.blob[Y])

    def is_cut(self, size: tuple[int, int]) -> bool:
        """Whether it touches the edge of a picture of this size."""
        return any(map(operator.eq, self.blob, (0, 0, *size)))

    def is_like(self, other: "Sighting") -> bool:
        return SAME_SIZE <= self.blob[AREA] / other.blob[AREA] <= 1 / SAME_SIZE


class Rules(NamedTuple):
    """The usual travel, the seconds of a rest that ends a way, and the picture's width and height."""

    travel: float
    rest: float
    size: tuple[int, int]


class Unrest:
    """Knows where foreground has appeared more than once lately, as it does under a swinging branch."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray, np.ndarray] | None = None

    def update(self, time: float, mask: np.ndarray) -> np.ndarray:
        """Take the next mask, and mark those places."""
        then, before, onsets = self._last or (time, mask, np.zeros(mask.shape, np.float32))
        onsets *= math.exp((then - time) / _UNREST_SECONDS)
        cv2.accumulate(cv2.subtract(mask, before), onsets)
        self._last = time, mask, onsets
        return (onsets > _RESTLESS_ONSETS * 255).view(np.uint8)


class Way:
    """The places through which a centre went lately, as long as they lead in roughly one direction."""

    def __init__(self, start: Sighting) -> None:
        self.stops = collections.deque([start])
        self._steps: collections.deque[complex] = collections.deque()  # 0 for one that is not sound
        self._length = 0.0

    @property
    def covered(self) -> float:
        """How far its sound steps lead; -1 while they are too few or too brief to tell."""
        first, last = self.stops[0], self.stops[-1]
        seconds, count = last.time - first.time, len(self._steps) - self._steps.count(0)
        if seconds < _MIN_SECONDS or count < _MIN_STEPS:
            return -1
        way = last.way_from(first)
        return min((sum(self._steps) * way.conjugate()).real / max(abs(way), STEP), abs(way))

    def is_travel(self, covered: float, rules: Rules) -> bool:
        """Whether it leads far enough. More is asked of a blob that does not move as a whole."""
        first, last, travel = self.stops[0].blob, self.stops[-1].blob, rules.travel
        axis = int(abs(last[X] - first[X]) < abs(last[Y] - first[Y]))
        width = max(stop.size[axis] for stop in self.stops)
        sign = math.copysign(1, last[X + axis] - first[X + axis])
        edges = [edge for edge in (LEFT + axis, RIGHT + axis) if last[edge] not in (0, rules.size[axis])]
        shifts = [sign * (last[edge] - first[edge]) for edge in edges]
        if len(shifts) == 2 and shifts[sign > 0] < travel:  # it only wears away from behind
            return False
        if covered >= max(_SWAY * travel, width / 4):
            return True
        if sum(stop.blob[RESTLESS] - stop.blob[AREA] / 3 for stop in self.stops) > 0:
            return False
        if len(shifts) == 1:  # it comes into the picture or leaves it, and its centre goes half as far
            return shifts[0] >= 2 * travel and covered >= travel / 2
        return min([covered, *shifts]) >= min(max(width / 2, travel), _WIDE * travel)

    def extend(self, seen: Sighting, short: bool, steady: bool) -> None:
        """A centre also shifts where blobs join or part. A sound step is short or steady, at one size."""
        stops, step = self.stops, seen.way_from(self.stops[-1])
        if steady and self._steps and stops[-1].is_like(stops[-2]):
            self._steps[-1] = stops[-1].way_from(stops[-2])
        self._steps.append(step if short or steady else 0)
        self._length += abs(step)
        stops.append(seen)
        while (
            abs(seen.way_from(stops[0])) + 2 * STEP < _STRAIGHTNESS * self._length
            or seen.time - stops[0].time > _WAY_SECONDS
        ):
            dropped = stops.popleft()
            self._length -= abs(stops[0].way_from(dropped))
            self._steps.popleft()


class Looming:
    """A blob for as long as it grows, since what comes straight at the camera goes no way."""

    def __init__(self, start: Sighting) -> None:
        self.stops, self._counted = [start], 0

    def follow(self, seen: Sighting, rules: Rules) -> list[Sighting]:
        first, last = self.stops[0], self.stops[-1]
        if abs(growth := seen.side - last.side) < STEP:
            return []
        gradual = seen.is_like(last) or growth <= 5 * STEP  # about a colour sample on each side
        if growth < 0 or seen.time - last.time > rules.rest or not gradual:
            self.stops, self._counted = [seen], 0
            return []
        self.stops.append(seen)
        if min(now - then for now, then in zip(seen.size, first.size, strict=True)) < _LOOM * rules.travel:
            return []
        counted, self._counted = self.stops[self._counted :], len(self.stops)
        return counted
