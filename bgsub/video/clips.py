"""A video and a thumbnail for each event."""

import collections
import dataclasses
import datetime
import itertools
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from bgsub.media.files import Draft, naming_errors
from bgsub.media.frames import Frame
from bgsub.media.names import STANDARD_STREAM
from bgsub.media.records import RecordWriter
from bgsub.media.writer import VideoWriter
from bgsub.video import annotate
from bgsub.video.event_settings import ClipSettings
from bgsub.video.events import Event, Finding, Motion
from bgsub.video.outputs import Opening, Output
from bgsub.video.render import Viewable
from bgsub.video.result import Result

INDEX_ENDING = ".clips.json"
CLIP_NAME = re.compile(r"(?P<stem>.*)\.event-(?P<number>\d+)(?P<live>-[\d-]+)?\.(mp4|jpg)", re.DOTALL)

MAX_STEP = 60  # the frames that a step passes over wait in memory

_THUMBNAIL_WIDTH = 640
# Frames wait in memory until it is clear that no event begins with them, but no longer than this.
_DOUBT_SECONDS = 3.0


def earlier_clips(folder: str) -> dict[str, list[str]]:
    """The clips and thumbnails of files that are in a folder already, by their source's stem."""
    found = collections.defaultdict(list)
    with naming_errors(folder, "read"):
        for path in Path(folder).iterdir() if Path(folder).is_dir() else ():
            if (name := CLIP_NAME.fullmatch(path.name)) and not name["live"]:
                found[name["stem"]].append(path.name)
    return found


@dataclasses.dataclass
class _Clip:
    path: Path
    writer: VideoWriter
    event: Event | None = None  # once that has ended
    thumbnail: Draft | None = None


class ClipsOutput(Output):
    """Its own path is that of the list of clips, which tells that a file is done even if it had no event.

    A file's clips get their names at its end, and replace the `earlier` ones. A live source's get theirs
    one by one, from the time of day, and have no list.
    """

    wants_motion = wants_sound = wants_members = True
    wants_mask = False

    def __init__(self, folder: str, stem: str, settings: ClipSettings, earlier: Sequence[str] = ()) -> None:
        if folder == STANDARD_STREAM or (folder.lower().endswith((".mp4", ".mkv", ".avi", ".mov", ".webm"))):
            raise ValueError(f"{folder}: each event gets a video of its own; name a folder, such as clips/")
        super().__init__(os.path.join(folder, stem + INDEX_ENDING))  # noqa: PTH118 (keeps it as typed)
        self._stem, self._settings, self._earlier = stem, settings, earlier
        self.paths: list[Path] = []  # of the clips, in the order of the events

    def claimed(self) -> list[str]:
        return [self.path, *(str(Path(self.path).with_name(name)) for name in self._earlier)]

    def open(self, opening: Opening) -> None:
        self._info = dataclasses.replace(opening.info, rate=opening.info.rate * opening.step)
        self._index = None if opening.info.live else RecordWriter(self.path, live=False)
        self._waiting: collections.deque[Frame] = collections.deque()
        self._current: _Clip | None = None
        self._number = 0
        self._running: list[_Clip] = []  # their events have ended, but not their padding
        self._closed: list[_Clip] = []
        self._viewable = Viewable()

    def write(self, result: Result, motion: Motion | None) -> None:
        assert motion is not None
        if self._current and (motion.number != self._number or not motion.ongoing):
            self._drop_current()
        if motion.ongoing:
            self._number = motion.number
            self._current = self._current or self._start(motion.ongoing)
            self._current.writer.end_at(motion.ongoing.event.end + self._settings.pad_after)
        for frame in result.decoded.members or [result.decoded]:
            self._waiting.append(frame)
            for clip in filter(None, [*self._running, self._current]):
                clip.writer.copy(frame, self._viewable)
        while self._running and result.time >= self._running[0].writer.end:
            self._close(self._running[0])
        oldest = max(motion.undecided_since, result.time - _DOUBT_SECONDS) - self._settings.pad_before
        while self._waiting[0].time < oldest - result.decoded.duration:
            self._waiting.popleft()

    def ended(self, finding: Finding) -> None:
        clip, self._current = self._current, None
        assert clip is not None
        self._running.append(clip)
        self.paths.append(clip.path)
        clip.event, clip.thumbnail = finding.event, Draft(clip.path.with_suffix(".jpg"))
        with naming_errors(clip.thumbnail.final):
            clip.thumbnail.path.write_bytes(
                annotate.thumbnail(finding.frame, finding.boxes, _THUMBNAIL_WIDTH)
            )

    def interrupted(self) -> None:
        self._drop_current()
        while self._running:
            self._close(self._running[0])

    def close(self) -> None:
        self.interrupted()
        if self._index:
            self._index.close()

    def finish(self, complete: bool) -> str | None:
        for clip in self._closed:
            _name(clip, complete)
        if self._index and complete:
            kept = {path.with_suffix(suffix).name for path in self.paths for suffix in (".mp4", ".jpg")}
            with naming_errors(self.path):
                for name in set(self._earlier) - kept:
                    Path(self.path).with_name(name).unlink(missing_ok=True)
        if self._index:
            self._index.finish(complete)
        count = len(self.paths)
        return f"{count} clip{'s' * (count != 1)} in {Path(self.path).parent}{os.sep}" if count else None

    def abandon(self) -> None:
        for clip in filter(None, [self._current, *self._running, *self._closed]):
            clip.writer.abandon()
            if clip.thumbnail:
                clip.thumbnail.discard()
        if self._index:
            self._index.abandon()

    def _start(self, finding: Finding) -> _Clip:
        path = self._live_path(finding) if self._info.live else self._path(f"{len(self.paths) + 1:03}")
        clip = self._current = _Clip(path, VideoWriter(path, self._info))
        for frame in self._waiting:
            if frame.time + frame.duration / 2 > finding.event.start - self._settings.pad_before:
                clip.writer.copy(frame, self._viewable)
        return clip

    def _path(self, label: str) -> Path:
        return Path(self.path).with_name(f"{self._stem}.event-{label}.mp4")

    def _live_path(self, finding: Finding) -> Path:
        ago = time.monotonic() - finding.frame.decoded_at + finding.frame.time - finding.event.start
        label = f"{datetime.datetime.now() - datetime.timedelta(seconds=ago):%Y%m%d-%H%M%S}"
        paths = (self._path(label + f"-{number}" * (number > 1)) for number in itertools.count(1))
        return next(path for path in paths if not path.exists() and path not in self.paths[-9:])

    def _drop_current(self) -> None:
        """Its event was too short."""
        if self._current:
            self._current.writer.discard()
            self._current = None

    def _close(self, clip: _Clip) -> None:
        assert clip.event is not None
        clip.writer.close()
        if self._index:
            files = {"clip": clip.path.name, "thumbnail": clip.path.with_suffix(".jpg").name}
            self._index.write(clip.event.as_dict() | files)
            self._closed.append(clip)
        else:
            _name(clip, complete=True)
        self._running.remove(clip)


def _name(clip: _Clip, complete: bool) -> None:
    if complete and clip.thumbnail:
        clip.thumbnail.finish()
    clip.writer.finish(complete)
