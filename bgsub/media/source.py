"""Any source as a stream of frames, read on a thread of its own."""

import contextlib
import dataclasses
import itertools
import math
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Self

from bgsub.errors import Error
from bgsub.media import playback
from bgsub.media.camera import CameraReader
from bgsub.media.folder import FolderReader
from bgsub.media.frames import Frame, Reader, StreamInfo
from bgsub.media.handoff import Handoff, queue_depth
from bgsub.media.live import LiveFrames
from bgsub.media.names import SourceName, camera_of, local_path, shown_name
from bgsub.media.settings import DEFAULT_FPS, SourceSettings
from bgsub.media.video import VideoReader

_POLL_SECONDS = 0.1
_CLOSE_SECONDS = 1.0
_MAX_WAITING_SOUNDS = 500


class Source:
    """A file, folder of images, camera or URL. Iterate over it for frames, and close it from any thread.

    A file gives every frame. A live source gives the newest, counts the others in `dropped`, and connects
    again when it is lost. `loop` makes a file live: it plays at its own pace, over and over. `fps` is the
    rate of input without timestamps, `sound` asks for the sound, and setting `stop` ends the frames early.
    """

    info: StreamInfo

    def __init__(
        self,
        source: SourceName,
        settings: SourceSettings | None = None,
        *,
        fps: float | None = None,
        sound: bool = False,
        loop: bool = False,
        stop: threading.Event | None = None,
    ) -> None:
        if source == "":
            raise Error("the source's name is empty")
        self.name = shown_name(source)
        self.settings = settings or SourceSettings()
        self.dropped = 0
        self.finished = False  # the frames came to their end, and were not stopped
        self._source, self._fps, self._sound, self._loop = source, fps, sound, loop
        self._stop, self._closed, self._opened = (
            stop or threading.Event(),
            threading.Event(),
            threading.Event(),
        )
        self._queue: Handoff[Frame] = Handoff(1)
        self._live = LiveFrames(self.name, self._connect, self._closed)
        self._zero: float | None = None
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
    def expected_frames(self) -> int | None:
        """About how many frames will come, if that is known."""
        left = math.inf if self.info.length is None else self.info.length - self.settings.start
        seconds = min(left, self.settings.duration)
        return max(round(seconds * self.info.rate), 1) if math.isfinite(seconds) else None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        while not (self._stop.is_set() or self._closed.is_set() or self.finished):
            ended = self._queue.ended
            frame = self._queue.take(_POLL_SECONDS)
            if self.info.live and self._is_over(frame):
                self.finished = True
            elif frame:
                return frame
            elif ended and self._queue.failure:
                raise self._queue.failure
            else:
                self.finished = ended and not self._closed.is_set()
        raise StopIteration

    def close(self) -> None:
        """Stop reading. A connection that hangs is left to its time-out."""
        self._closed.set()
        self._queue.end(drop=True)
        if self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wait_until_open(self) -> None:
        # FFmpeg has its own time-out, but a camera's driver may block for much longer.
        limit = math.inf if camera_of(self._source) is None else 2 * self.settings.timeout
        deadline = time.monotonic() + limit
        while not self._opened.wait(_POLL_SECONDS):
            if self._stop.is_set() or time.monotonic() > deadline:
                raise Error(f"{self.name}: no answer" + (" yet" if self._stop.is_set() else " in time"))
        if not hasattr(self, "info") and self._queue.failure:
            raise self._queue.failure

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
                self._deliver_newest(
                    self._live.looping(reader, lambda each: self._file_frames(each, math.inf))
                )
            else:
                with contextlib.closing(reader):
                    self._deliver_all(self._file_frames(reader, self.settings.duration))
            self._queue.end()
        except BaseException as failure:
            self._queue.end(failure)
        self._opened.set()

    def _connect(self) -> Reader:
        if (camera := camera_of(self._source)) is not None:
            return CameraReader(camera, self.settings)
        if (path := local_path(self._source)) and path.is_dir():
            return FolderReader(path, self._fps or DEFAULT_FPS)
        assert not isinstance(self._source, int)
        return VideoReader(self._source, self.settings.timeout, self._fps, self._sound)

    def _opened_with(self, reader: Reader) -> None:
        if reader.info.live and self.settings.start:
            reader.close()
            raise Error(f"{self.name}: a live source cannot start later than now")
        self.info = dataclasses.replace(reader.info, live=True, length=None) if self._loop else reader.info
        self._queue.depth = queue_depth(self.info.width, self.info.height)
        self._opened.set()

    def _deliver_all(self, frames: Iterable[Frame]) -> None:
        for frame in playback.at_one_size(frames, self.info, self.name):
            frame.picture = frame.image  # converted here, beside the model's thread
            if not self._queue.put(frame):
                return

    def _deliver_newest(self, frames: Generator[Frame, None, None]) -> None:
        with contextlib.closing(frames):
            for frame in playback.at_one_size(frames, self.info, self.name):
                if not self._queue.replace(frame, self._absorb):
                    return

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
