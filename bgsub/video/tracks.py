"""Follows blobs from frame to frame, and reports the motion of those that prove to be objects.

That motion counts from the start of the way that proved it. All lengths are working pixels.
"""

import math
from collections.abc import Collection

import numpy as np

from bgsub.jit import kernel
from bgsub.video.blobs import AREA, BOTTOM, LEFT, MARKED, RIGHT, TOP, X, Y
from bgsub.video.ways import SAME_SIZE, STEP, Looming, Rules, Sighting, Way

_MAX_BLOBS = 48  # the largest; there are more only in a blizzard
_MAX_SPEED = 1000  # a second
_MAX_GROWTH = 3.0  # of the area, between two blobs that do not touch

_SHORT_STEP, _LONGEST_STEP = 0.15, 8.0  # times the blob's side; glints on water line up by chance
_STEADY_STEP = 0.25  # how much the pace may change
_STIR = 0.3  # the share of the usual travel that is asked of what is an object already

_REST_SECONDS = 0.7  # a longer one ends a way

# How long a blob that is not seen moving is waited for: if it is no object yet, and if it is.
_BLINK_SECONDS = 0.1
_MEMORY_SECONDS = 10.0


class _Track:
    def __init__(self, first: Sighting) -> None:
        self.last, self.way, self.looming = first, Way(first), Looming(first)
        self.velocity: complex | None = None
        self.missed = 0
        self.before = first  # the sighting before the last
        self.area = 0.0  # when it last travelled; 0 until it is an object
        self._heading, self._counted_at = 0j, -math.inf

    def follow(self, seen: Sighting, rules: Rules) -> list[Sighting]:
        """Take the next sighting. Return those that are now known to be an object's motion."""
        return self._travelled(seen, rules) + self.looming.follow(seen, rules)

    def is_under_way(self, time: float, rules: Rules) -> bool:
        return time - self._counted_at <= rules.rest

    def _travelled(self, seen: Sighting, rules: Rules) -> list[Sighting]:
        before, (short, steady) = self.way.stops[-1], self._advance(seen)
        if abs(step := seen.way_from(before)) < 0.9 * STEP:  # with a noisy rim, a pixel may measure less
            return []
        if seen.time - before.time > rules.rest:
            self.way = Way(seen)
            return []
        self.way.extend(seen, short, steady)
        covered = self.way.covered
        travelled = covered >= rules.travel / 2 and self.way.is_travel(covered, rules)
        # An object need only stir, unless a mere scrap is left of it.
        if travelled or (0 < self.area < 2 * seen.blob[AREA] and covered >= _STIR * rules.travel):
            counted, self.way = list(self.way.stops), Way(seen)
            self.area = seen.blob[AREA] if travelled else self.area
            self._heading, self._counted_at = seen.way_from(counted[0]), seen.time
            return counted
        if self._counted_at == before.time and (step * self._heading.conjugate()).real > 0:
            self._counted_at = seen.time
            return [before, seen]
        return []

    def _advance(self, seen: Sighting) -> tuple[bool, bool]:
        """Whether the blob kept its size on a step that was short, and on one that was steady."""
        last = self.before = self.last
        self.last, self.missed = seen, 0
        step, seconds = seen.way_from(last), seen.time - last.time
        expected = (self.velocity or 0) * seconds
        self.velocity = step / seconds if self.velocity is None else (self.velocity + step / seconds) / 2
        short = abs(step) <= STEP + _SHORT_STEP * seen.side
        steady = abs(step - expected) <= _STEADY_STEP * abs(expected) + STEP * bool(expected)
        return (
            (short, steady)
            if seen.is_like(last) and abs(step) <= _LONGEST_STEP * seen.side
            else (False, False)
        )


class Tracker:
    """Give it the blobs of each frame, in the order of time."""

    def __init__(self, size: tuple[int, int], travel: float) -> None:
        self._tracks: list[_Track] = []
        self._time, self._rules = -math.inf, Rules(travel, _REST_SECONDS, size)

    @property
    def undecided_since(self) -> float:
        """No motion before this time is still to be reported."""
        ways = (way.stops for track in self._tracks for way in (track.way, track.looming))
        starts = (stops[0].time for stops in ways if self._time - stops[-1].time <= self._rules.rest)
        return min(starts, default=self._time)

    @property
    def is_following(self) -> bool:
        """Whether an object is under way."""
        return any(track.is_under_way(self._time, self._rules) for track in self._tracks)

    def update(self, time: float, table: np.ndarray, still: np.ndarray) -> list[Sighting]:
        """The sightings, now and earlier, that this frame shows to be the motion of objects.

        `table` holds the blobs in which pixels have changed, and `still` the others.
        """
        if not self._rules.travel:
            self._time = time
            return [Sighting(time, blob) for blob in table.tolist()]
        seconds, self._time = min(time - self._time, _MEMORY_SECONDS), time
        self._rules = self._rules._replace(rest=max(_REST_SECONDS, 1.5 * seconds))
        if len(table) > _MAX_BLOBS:
            table = table[np.argsort(-table[:, AREA], kind="stable")[:_MAX_BLOBS]]
        matches = self._matches(self._tracks, table, seconds)
        counted, leaving = [], self._leaving(still, matches.values(), seconds)
        for track in self._tracks:
            track.missed += 1
        for place, blob in enumerate(table.tolist()):
            seen = Sighting(time, blob)
            if place in matches:
                counted += matches[place].follow(seen, self._rules)
            else:
                self._tracks.append(_Track(seen))
        for track, seen in leaving:
            counted += track.follow(seen, self._rules)
        self._tracks = [track for track in self._tracks if self._is_alive(track)][-4 * _MAX_BLOBS :]
        return counted

    def _leaving(
        self, still: np.ndarray, matched: Collection[_Track], seconds: float
    ) -> list[tuple[_Track, Sighting]]:
        """No pixel of a plain object changes once its front is out of the picture."""
        tracks = [t for t in self._tracks if t.is_under_way(self._time, self._rules) and t not in matched]
        if not tracks:
            return []
        table = still[(still[:, :AREA] == (0, 0, *self._rules.size)).any(axis=1)][:_MAX_BLOBS]
        matches = self._matches(tracks, table, seconds)
        return [(track, Sighting(self._time, table[place].tolist())) for place, track in matches.items()]

    def _is_alive(self, track: _Track) -> bool:
        patience = _MEMORY_SECONDS if track.area else _REST_SECONDS
        return not track.missed or self._time - track.last.time <= patience

    def _matches(self, tracks: list[_Track], table: np.ndarray, seconds: float) -> dict[int, _Track]:
        """The track of each blob that has one. The most alike are paired first."""
        if not len(table) or not tracks:
            return {}
        expected = np.array([self._expected(track, seconds) for track in tracks])
        likeness, matches = _likeness(expected, table), {}
        for _ in range(min(likeness.shape)):
            track, blob = divmod(int(likeness.argmax()), len(table))
            if not likeness[track, blob]:
                break
            matches[blob] = tracks[track]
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
            # The centre of what comes into the picture has gone at half its speed.
            doubt = 2 * STEP + abs(shift) * (1.5 if track.before.is_cut(self._rules.size) else 1 / 3)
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
            if width > 0 and height > 0 and (old[_DOUBT] >= 0 or (alike > SAME_SIZE and miss < 3 * STEP)):
                likeness[row, column] = 1 + min(width * height, old[AREA], new[AREA]) * alike
            else:
                near = miss <= old[_DOUBT] and alike * _MAX_GROWTH >= 1
                likeness[row, column] = alike / (1 + miss) if near else 0
    return likeness
