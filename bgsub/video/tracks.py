"""Follows blobs from frame to frame, to tell what travels from what only flickers.

Leaves, a clock's digits and noise change in place, and specks do not last. A blob becomes an object once it
has gone a way, steadily and in roughly one direction, or has grown much. Its motion then counts from the
start of that way. All lengths are working pixels.
"""

import collections
import math
from typing import NamedTuple

import cv2
import numpy as np

from bgsub.jit import kernel
from bgsub.video.blobs import AREA, BOTTOM, LEFT, MARKED, RIGHT, TOP, X, Y

# The tracker's two marks of a blob: its pixels that have just changed, and those that `Unrest` knows.
MOVING, RESTLESS = MARKED, MARKED + 1

_MAX_BLOBS = 48  # the largest; there are more only in a blizzard
_MAX_SPEED = 1000  # a second
_MAX_GROWTH = 3.0  # of the area, between two blobs that do not touch
_STEP = 1.0  # a centre that shifts by less has not moved

# Of a sound step: the ratio of the areas, its length over the blob's side, and how far the pace may change.
_SAME_SIZE, _SHORT_STEP, _STEADY_STEP = 0.7, 0.15, 0.25

# A way has this many sound steps and lasts this long, ends at a longer rest, and forgets older stops.
_MIN_STEPS = 3
_MIN_SECONDS = 0.19
_REST_SECONDS = 0.7
_WAY_SECONDS = 10.0
_STRAIGHTNESS = 0.6  # the distance between its ends, over its length

# Times the usual travel: what is asked at most of a wide blob, of one that sways or changes its shape, of an
# object that has been found already, and of the growth of a blob that stays in place.
_WIDE, _SWAY, _STIR, _LOOM = 1.5, 2.5, 0.3, 3.0
_UNREST_SECONDS = 8.0

# How long a blob that is not seen moving is waited for: if it is no object yet, and if it is.
_BLINK_SECONDS = 0.1
_MEMORY_SECONDS = 10.0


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

    def is_like(self, other: "Sighting") -> bool:
        return _SAME_SIZE <= self.blob[AREA] / other.blob[AREA] <= 1 / _SAME_SIZE


class _Rules(NamedTuple):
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
        return (onsets > 1.3 * 255).view(np.uint8)


class _Way:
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
        return min((sum(self._steps) * way.conjugate()).real / max(abs(way), _STEP), abs(way))

    def is_travel(self, covered: float, rules: _Rules) -> bool:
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
            abs(seen.way_from(stops[0])) + 2 * _STEP < _STRAIGHTNESS * self._length
            or seen.time - stops[0].time > _WAY_SECONDS
        ):
            dropped = stops.popleft()
            self._length -= abs(stops[0].way_from(dropped))
            self._steps.popleft()


class _Looming:
    """A blob for as long as it grows, since what comes straight at the camera goes no way."""

    def __init__(self, start: Sighting) -> None:
        self.stops, self._counted = [start], 0

    def follow(self, seen: Sighting, rules: _Rules) -> list[Sighting]:
        first, last = self.stops[0], self.stops[-1]
        if abs(growth := seen.side - last.side) < _STEP:
            return []
        if growth < 0 or seen.time - last.time > rules.rest or not seen.is_like(last):
            self.stops, self._counted = [seen], 0
            return []
        self.stops.append(seen)
        if min(now - then for now, then in zip(seen.size, first.size, strict=True)) < _LOOM * rules.travel:
            return []
        counted, self._counted = self.stops[self._counted :], len(self.stops)
        return counted


class _Track:
    def __init__(self, first: Sighting) -> None:
        self.last, self.way, self.looming = first, _Way(first), _Looming(first)
        self.velocity: complex | None = None
        self.missed = 0
        self.area = 0.0  # when it last travelled; 0 until it is an object
        self._heading, self._counted_at = 0j, -math.inf

    def follow(self, seen: Sighting, rules: _Rules) -> list[Sighting]:
        """Take the next sighting. Return those that are now known to be an object's motion."""
        return self._travelled(seen, rules) + self.looming.follow(seen, rules)

    def _travelled(self, seen: Sighting, rules: _Rules) -> list[Sighting]:
        before, (short, steady) = self.way.stops[-1], self._advance(seen)
        if abs(step := seen.way_from(before)) < _STEP:
            return []
        if seen.time - before.time > rules.rest:
            self.way = _Way(seen)
            return []
        self.way.extend(seen, short, steady)
        covered = self.way.covered
        travelled = covered >= rules.travel / 2 and self.way.is_travel(covered, rules)
        # An object need only stir, unless a mere scrap is left of it.
        if travelled or (0 < self.area < 2 * seen.blob[AREA] and covered >= _STIR * rules.travel):
            counted, self.way = list(self.way.stops), _Way(seen)
            self.area = seen.blob[AREA] if travelled else self.area
            self._heading, self._counted_at = seen.way_from(counted[0]), seen.time
            return counted
        if self._counted_at == before.time and (step * self._heading.conjugate()).real > 0:
            self._counted_at = seen.time
            return [seen]
        return []

    def _advance(self, seen: Sighting) -> tuple[bool, bool]:
        """Whether the blob kept its size on a step that was short, and on one that was steady."""
        last, self.last, self.missed = self.last, seen, 0
        step, seconds = seen.way_from(last), seen.time - last.time
        expected = (self.velocity or 0) * seconds
        self.velocity = step / seconds if self.velocity is None else (self.velocity + step / seconds) / 2
        short = abs(step) <= _STEP + _SHORT_STEP * seen.side
        steady = abs(step - expected) <= _STEADY_STEP * abs(expected) + _STEP * bool(expected)
        return (short, steady) if seen.is_like(last) else (False, False)


class Tracker:
    """Give it the moving blobs of each frame, in the order of time."""

    def __init__(self, size: tuple[int, int], travel: float) -> None:
        self._tracks: list[_Track] = []
        self._time, self._rules = -math.inf, _Rules(travel, _REST_SECONDS, size)

    @property
    def undecided_since(self) -> float:
        """No motion before this time is still to be reported."""
        ways = (way.stops for track in self._tracks for way in (track.way, track.looming))
        starts = (stops[0].time for stops in ways if self._time - stops[-1].time <= self._rules.rest)
        return min(starts, default=self._time)

    def update(self, time: float, table: np.ndarray) -> list[Sighting]:
        """The sightings, now and earlier, that this frame shows to be the motion of objects."""
        if not self._rules.travel:
            self._time = time
            return [Sighting(time, blob) for blob in table.tolist()]
        seconds, self._time = min(time - self._time, _MEMORY_SECONDS), time
        self._rules = self._rules._replace(rest=max(_REST_SECONDS, 1.5 * seconds))
        if len(table) > _MAX_BLOBS:
            table = table[np.argsort(-table[:, AREA], kind="stable")[:_MAX_BLOBS]]
        matches, counted = self._matches(table, seconds), []
        for track in self._tracks:
            track.missed += 1
        for place, blob in enumerate(table.tolist()):
            seen = Sighting(time, blob)
            if place in matches:
                counted += matches[place].follow(seen, self._rules)
            else:
                self._tracks.append(_Track(seen))
        self._tracks = [track for track in self._tracks if self._is_alive(track)][-4 * _MAX_BLOBS :]
        return counted

    def _is_alive(self, track: _Track) -> bool:
        patience = _MEMORY_SECONDS if track.area else _REST_SECONDS
        return not track.missed or self._time - track.last.time <= patience

    def _matches(self, table: np.ndarray, seconds: float) -> dict[int, _Track]:
        """The track of each blob that has one. The most alike are paired first."""
        if not len(table) or not self._tracks:
            return {}
        expected = np.array([self._expected(track, seconds) for track in self._tracks])
        likeness, matches = _likeness(expected, table), {}
        for _ in range(min(likeness.shape)):
            track, blob = divmod(int(likeness.argmax()), len(table))
            if not likeness[track, blob]:
                break
            matches[blob] = self._tracks[track]
            likeness[track] = likeness[:, blob] = 0
        return matches

    def _expected(self, track: _Track, seconds: float) -> list[float]:
        """The track's last blob, then how far it should have moved, and how far it may be from there."""
        absence = self._time - track.last.time
        if track.missed and (absence > _BLINK_SECONDS + seconds or not track.area):
            shift, doubt = 0j, -1.0  # only a like blob in the same place goes on with it
        elif track.velocity is None:
            shift, doubt = 0j, _MAX_SPEED * absence
        else:
            shift = track.velocity * absence
            doubt = 2 * _STEP + abs(shift) / 3
        return [*track.last.blob[:MARKED], shift.real, shift.imag, doubt]


_SHIFT_X, _SHIFT_Y, _DOUBT = range(MARKED, MARKED + 3)


@kernel
def _likeness(expected: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Above 1 where the boxes overlap, up to 1 for a like blob near the expected place, and else 0."""
    likeness = np.empty((len(expected), len(table)), np.float64)
    for row in range(len(expected)):
        for column in range(len(table)):
            old, new = expected[row], table[column]
            width = min(old[RIGHT], new[RIGHT]) - max(old[LEFT], new[LEFT])
            height = min(old[BOTTOM], new[BOTTOM]) - max(old[TOP], new[TOP])
            alike = min(old[AREA], new[AREA]) / max(old[AREA], new[AREA])
            miss = math.hypot(new[X] - old[X] - old[_SHIFT_X], new[Y] - old[Y] - old[_SHIFT_Y])
            if width > 0 and height > 0 and (old[_DOUBT] >= 0 or (alike > _SAME_SIZE and miss < 3 * _STEP)):
                likeness[row, column] = 1 + min(width * height, old[AREA], new[AREA]) * alike
            else:
                near = miss <= old[_DOUBT] and alike * _MAX_GROWTH >= 1
                likeness[row, column] = alike / (1 + miss) if near else 0
    return likeness
