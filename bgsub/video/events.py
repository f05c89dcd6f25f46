"""Joins the motion of objects into events."""

import dataclasses
import itertools
import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgsub.media.frames import Frame, Part
from bgsub.video import blobs
from bgsub.video.blobs import AREA, BOTTOM, LEFT, RIGHT, TOP, Box
from bgsub.video.event_settings import EventSettings
from bgsub.video.result import Result
from bgsub.video.tracks import Tracker
from bgsub.video.ways import MOVING, RESTLESS, Sighting, Unrest
from bgsub.video.zones import Layout, ZonedDetection

# A blob moves if this many of its pixels have changed, for each pixel of its side.
_MOVING_SHARE = 0.2
# A file with a varying rate may hold one frame for long.
_MAX_SLACK_SECONDS = 0.2
_ZONES = RESTLESS + 1  # from this column on, a blob's pixels in each watched zone
_NO_BLOBS = np.empty((0, _ZONES))


@dataclasses.dataclass(frozen=True)
class Event:
    """A stretch of motion. Times are seconds since the first frame, and `box` holds all that moved.

    `peak` is when most moved. The event starts `offset` seconds into `source`, which differs from `start`
    only in a recording of several parts.
    """

    start: float
    end: float
    peak: float
    box: Box
    zones: tuple[str, ...]
    source: str
    offset: float

    @property
    def duration(self) -> float:
        return round(self.end - self.start, 3)

    def as_dict(self) -> dict[str, Any]:
        """The object that `--events` writes."""
        return {"start": self.start, "end": self.end, "duration": self.duration, **vars(self)}


class Finding(NamedTuple):
    """An event, and its peak's frame with the boxes of what moved there."""

    event: Event
    frame: Frame
    boxes: list[Box]


class Motion(NamedTuple):
    """What is known of events once a frame has been seen."""

    level: float  # the share of the picture that moving objects cover
    boxes: list[Box]  # of those objects
    ongoing: Finding | None  # it may still grow, or end too short
    ended: Finding | None  # the one that was ongoing, if it is over now and was long enough
    number: int  # of `ongoing`; another number is another event
    undecided_since: float  # no later event will start before this


@dataclasses.dataclass
class _Open:
    """The event that is going on. `bounds` is the row of a table that holds all its blobs."""

    start: float
    end: float
    bounds: np.ndarray
    zones: set[str] = dataclasses.field(default_factory=set)
    level: float = -1.0


class EventFinder:
    """Give it each result in order, and ask for the last event with `finish`."""

    def __init__(self, settings: EventSettings, name: str) -> None:
        self._settings, self._unrest = settings, Unrest()
        self._tracker: Tracker | None = None
        self._parts = [Part(name, 0.0)]
        self._open: _Open | None = None
        self._finding: Finding | None = None
        self._number = 0
        self._first = self._time = 0.0  # no event starts before the first
        self._zone_names: list[str] = []

    def see(self, result: Result) -> Motion:
        """Take the next frame."""
        if result.decoded.lost:
            self._tracker = None
            return Motion(0.0, [], None, self.finish(), self._number, result.time)
        if (part := result.decoded.part) and part != self._parts[-1]:
            self._parts.append(part)
        if self._tracker is None:
            height, width = result.detection.coarse.shape
            self._tracker = Tracker((width, height), self._settings.min_travel * math.hypot(width, height))
            self._first = max(self._first, result.time)
        layout = result.detection.layout if isinstance(result.detection, ZonedDetection) else None
        self._zone_names = list(layout.watched) if layout else []
        sightings = self._tracker.update(result.time, *self._blobs(result, layout, self._tracker))
        if layout and layout.watched:
            sightings = [_within(seen, layout) for seen in sightings if any(seen.blob[_ZONES:])]
        undecided = self._tracker.undecided_since
        resumes = min((seen.time for seen in sightings), default=undecided)
        # The time from one frame to the next is no pause.
        gap = max(self._settings.gap, min(result.time - self._time, 2 * _MAX_SLACK_SECONDS))
        self._time = result.time
        ended = self.finish() if self._open and resumes - self._open.end > gap else None
        now = {tuple(seen.blob) for seen in sightings if seen.time == result.time}
        boxes = [Box.of(np.array(blob), result.scale, result.decoded.size) for blob in sorted(now)]
        level = sum(blob[AREA] for blob in now) / result.detection.coarse.size if now else 0.0
        if sightings:
            self._extend(sightings, result, level, boxes)
        return Motion(level, boxes, self._finding, ended, self._number, undecided)

    def finish(self) -> Finding | None:
        """End the event that is going on. Return it if it is long enough."""
        finding, self._finding, self._open = self._finding, None, None
        if not finding or finding.event.duration < self._settings.min_length:
            return None
        self._first = finding.event.end
        return finding

    def _blobs(
        self, result: Result, layout: Layout | None, tracker: Tracker
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those that move, and the others; outside the watched zones too, as none goes far in a small one."""
        detection = (
            result.detection.whole if isinstance(result.detection, ZonedDetection) else result.detection
        )
        if detection.disturbed or not (cv2.hasNonZero(detection.moving) or tracker.is_following):
            return _NO_BLOBS, _NO_BLOBS
        mask = detection.coarse & layout.unignored if layout else detection.coarse
        marks = detection.moving, self._unrest.update(result.time, mask)
        table = blobs.measure(mask, *marks, *(layout.watched.values() if layout else ()))
        least, most = (
            size * mask.size if size <= 1 else size / result.scale**2
            for size in (self._settings.min_size, self._settings.max_size)
        )
        table = table[(table[:, AREA] >= least) & (table[:, AREA] <= most)]
        moves = table[:, MOVING] >= _MOVING_SHARE * np.sqrt(table[:, AREA])
        return table[moves], table[~moves]

    def _extend(self, sightings: list[Sighting], result: Result, level: float, boxes: list[Box]) -> None:
        # Motion began somewhere in the frames that were passed over, and ends somewhere before the next one.
        frame, times = result.decoded, [seen.time for seen in sightings]
        slack = min(frame.duration / 2, _MAX_SLACK_SECONDS)
        start = max(min(times) - slack * (1 - 1 / frame.count), self._first, self._part_at(min(times)).start)
        end = max(max(times) + slack, start)
        if self._open is None:
            self._open = _Open(start, end, np.array(sightings[0].blob[:AREA]))
            self._number += 1
        event = self._open
        event.start, event.end = min(event.start, start), max(event.end, end)
        for _, blob in sightings:
            event.bounds[: TOP + 1] = np.minimum(event.bounds[: TOP + 1], blob[LEFT : TOP + 1])
            event.bounds[RIGHT:] = np.maximum(event.bounds[RIGHT:], blob[RIGHT : BOTTOM + 1])
            event.zones.update(itertools.compress(self._zone_names, blob[_ZONES:]))
        peak = (frame, boxes) if level > event.level or not self._finding else self._finding[1:]
        event.level = max(event.level, level)
        self._finding = Finding(self._described(event, peak[0], result.scale), *peak)

    def _part_at(self, time: float) -> Part:
        return next(part for part in reversed(self._parts) if part.start <= time)

    def _described(self, event: _Open, peak: Frame, scale: int) -> Event:
        part = self._part_at(event.start)
        return Event(
            round(event.start, 3),
            round(event.end, 3),
            round(min(peak.time, event.end), 3),
            Box.of(event.bounds, scale, peak.size),
            tuple(name for name in self._zone_names if name in event.zones),
            part.name,
            round(event.start - part.start, 3),
        )


def _within(seen: Sighting, layout: Layout) -> Sighting:
    """The blob, cut down to the watched zones that it touches."""
    blob = seen.blob.copy()
    corners = layout.corners[np.flatnonzero(blob[_ZONES:])]
    blob[:RIGHT] = np.maximum(blob[:RIGHT], corners[:, :RIGHT].min(axis=0))
    blob[RIGHT:AREA] = np.minimum(blob[RIGHT:AREA], corners[:, RIGHT:].max(axis=0))
    blob[AREA] = min(blob[AREA], sum(blob[_ZONES:]))
    return Sighting(seen.time, blob)
