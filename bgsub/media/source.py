"""Any source as a stream of frames, read on a thread of its own."""

import contextlib
import dataclasses
import functools
import itertools
import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Self

from bgsub.errors import Error
from bgsub.media import playback
from bgsub.media.camera import CameraReader
from bgsub.media.folder import FolderReader
from bgsub.media.frames import Frame, Reader, StreamInfo
from bgsub.media.handoff import Handoff, queue_depth
from bgsub.media.live import LiveFrames
from bgsub.media.names import STANDARD_STREAM, Recording, SourceName, camera_of, local_path, shown_name
from bgsub.media.parts import PartsReader
from bgsub.media.settings import DEFAULT_FPS, SourceSettings
from bgsub.media.video import VideoReader

_POLL_SECONDS = 0.1
_CLOSE_SECONDS = 1.0
_MAX_WAITING_SOUNDS = 500


@dataclasses.dataclass(frozen=True)
class Needs:
    """What will be asked of the frames, so that the reading thread does that work and no other."""

    shrunk_by: Callable[[tuple[int, int]], int] | None = None  # the factor, for a width and height
    detail: bool = True  # some picture will be shown at its full size
    spacing: float = 0.0  # seconds, at least, from one frame to the next
    members: bool = False  # the frames that a step or the spacing passes over
    patience: float = math.inf  # seconds for which a live source is gone before a `lost` frame says so


class Source:
    """A file, folder of images, camera or URL. Iterate over it for frames, and close it from any thread.

    A file gives every frame. A live source gives the newest, counts the others in `dropped`, and connects
    again when it is lost. `loop` makes a file live: it plays at its own pace, over and over. `fps` is the
    rate of input without timestamps, `sound` asks for the sound, and setting `stop` ends the frames early.
    A tuple of names is one recording in parts. Relative paths start at `folder`.
    """

    info: StreamInfo  # its rate is that of the frames that a step leaves
    queue_depth: int  # how many of its frames a queue should hold

    def __init__(
        self,
        source: Recording,
        settings: SourceSettings | None = None,
        *,
        fps: float | None = None,
        sound: bool = False,
        loop: bool = False,
        stop: threading.Event | None = None,
        needs: Needs | None = None,
        folder: str | None = None,
    ) -> None:
        if source == "":
            raise Error("the source's name is empty")
        self._first = source[0] if isinstance(source, tuple) else source
        self.name = shown_name(self._first)
        self.settings = settings or SourceSettings()
        self.dropped = 0
        self.finished = False  # the frames came to their end, and were not stopped
        self._source, self._fps, self._sound, self._loop = source, fps, sound, loop
        self._needs, self._folder = needs or Needs(), folder
        self._parts: PartsReader | None = None
        self._stop, self._closed, self._opened = (
            stop or threading.Event(),
            threading.Event(),
            threading.Event(),
        )
        self._asked = threading.Event()
        self._queue: Handoff[Frame] = Handoff(1)
        self._live = LiveFrames(self.name, self._connect, self._closed)
        self._zero: float | None = None
        self._last: Frame | None = None
        self._began = time.monotonic()
        self._thread = threading.Thread(target=self._read, name="bgsub-source", daemon=True)
        self._thread.start()
        try:
            self._wait_until_open()
        except BaseException:
            self.close()
            raise

    @property
    def connected(self) -> bool:
        """False while a live source is silent or being connected again."""
        return self._live.connected

    @property
    def shrunk_by(self) -> int:
        """The factor that `Needs` asked for."""
        return self._needs.shrunk_by((self.info.width, self.info.height)) if self._needs.shrunk_by else 1

    @property
    def failed_parts(self) -> int:
        """How many parts of a recording could not be read."""
        return self._parts.failures if self._parts else 0

    @property
    def expected_frames(self) -> int | None:
        """About how many frames will be decoded, if that is known."""
        left = math.inf if self.info.length is None else self.info.length - self.settings.start
        seconds = min(left, self.settings.duration)
        return (
            max(round(seconds * self.info.rate * self.settings.step), 1) if math.isfinite(seconds) else None
        )

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        self._asked.set()
        while not (self._stop.is_set() or self._closed.is_set() or self.finished):
            ended = self._queue.ended
            frame = self._queue.take(_POLL_SECONDS)
            if self.info.live and self._is_over(frame):
                self.finished = True
            elif frame:
                self._last = frame if self.info.live else None
                return frame
            elif notice := self._notice_of_loss():
                return notice
            elif ended and self._queue.failure:
                raise self._queue.failure
            else:
                self.finished = ended and not self._closed.is_set()
        raise StopIteration

    def close(self) -> None:
        """Stop reading. A connection that hangs is left to its time-out."""
        self._closed.set()
        self._asked.set()
        self._queue.end(drop=True)
        if self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wait_until_open(self) -> None:
        # FFmpeg has its own time-out, but a camera's driver may block for much longer.
        limit = math.inf if camera_of(self._first) is None else 2 * self.settings.timeout
        deadline = time.monotonic() + limit
        while not self._opened.wait(_POLL_SECONDS):
            if self._stop.is_set() or time.monotonic() > deadline:
                raise Error(f"{self.name}: no answer" + (" yet" if self._stop.is_set() else " in time"))
        if not hasattr(self, "info") and self._queue.failure:
            raise self._queue.failure

    def _notice_of_loss(self) -> Frame | None:
        last = self._last
        if not last or self.connected or time.monotonic() - last.decoded_at < self._needs.patience:
            return None
        self._last = None
        return dataclasses.replace(last, lost=True, count=0, sounds=[], members=[])

    def _is_over(self, frame: Frame | None) -> bool:
        """Put a live frame on a clock that starts with the first one taken, and say if the time is up."""
        if frame is None:
            return not self.connected and time.monotonic() - self._began > self.settings.duration
        if self._zero is None:
            self._zero, self._began, self.dropped = frame.time, frame.decoded_at, 0
        return playback.shift(frame, -self._zero).time >= self.settings.duration - playback.TIME_SLACK

    # What follows runs on the reading thread.

    def _read(self) -> None:
        try:
            reader = self._connect()
            self._opened_with(reader)
            if reader.info.live:
                self._deliver_newest(self._live.reconnecting(reader))
            elif self._loop:
                self._asked.wait()  # or the model would miss the start, where the scene is often empty
                whole = functools.partial(self._file_frames, duration=math.inf)
                self._deliver_newest(self._live.looping(reader, whole, once=self._source == STANDARD_STREAM))
            else:
                with contextlib.closing(reader):
                    self._deliver_all(self._file_frames(reader, self.settings.duration))
            self._queue.end()
        except BaseException as failure:
            self._queue.end(failure)
        self._opened.set()

    def _connect(self) -> Reader:
        if not isinstance(self._source, tuple):
            return self._reader_of(self._source)
        self._parts = PartsReader(self._source, self._reader_of)
        return self._parts

    def _reader_of(self, source: SourceName) -> Reader:
        if (camera := camera_of(source)) is not None:
            return CameraReader(camera, self.settings)
        assert not isinstance(source, int)
        if (path := local_path(source)) and self._folder:
            source = path = Path(self._folder, path)
        if path and path.is_dir():
            return FolderReader(path, self._fps or DEFAULT_FPS)
        return VideoReader(source, self.settings.timeout, self._fps, self._sound, not self._needs.detail)

    def _opened_with(self, reader: Reader) -> None:
        if reader.info.live and self.settings.start:
            reader.close()
            raise Error(f"{self.name}: a live source cannot start later than now")
        info, step = reader.info, self.settings.step
        info = dataclasses.replace(info, rate=info.rate / step)
        self.info = dataclasses.replace(info, live=True, length=None) if self._loop else info
        count = max(step, math.ceil(self._needs.spacing * reader.info.rate)) if self._needs.members else 1
        self.queue_depth = queue_depth(info.width, info.height * count)
        self._queue.depth = self.queue_depth
        self._opened.set()

    def _deliver_all(self, frames: Iterable[Frame]) -> None:
        factor = self.shrunk_by
        for frame in self._wanted(frames):
            frame.shrunk(factor)  # converted here, beside the model's thread
            if not self._queue.put(frame):
                return

    def _deliver_newest(self, frames: Generator[Frame, None, None]) -> None:
        with contextlib.closing(frames):
            for frame in self._wanted(frames):
                if not self._queue.replace(frame, self._absorb):
                    return

    def _wanted(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        if self.settings.step > 1 or self._needs.spacing:
            frames = playback.thinned(frames, self.settings.step, self._needs.spacing, self._needs.members)
        return playback.at_one_size(frames, self.info, self.name)

    def _absorb(self, frame: Frame, dropped: Frame) -> None:
        self.dropped += 1
        frame.sounds = (dropped.sounds + frame.sounds)[-_MAX_WAITING_SOUNDS:]
        frame.resized |= dropped.resized

    def _file_frames(self, reader: Reader, duration: float) -> Iterator[Frame]:
        start, frame = self.settings.start, None
        items = itertools.takewhile(lambda _: not self._closed.is_set(), reader.read(start))
        for frame in playback.stretch(items, start, start + duration, reader.info.sound is not None):
            yield frame
        if frame is None:
            raise Error(f"{self.name}: has no frame in the stretch from {start:g} s")
