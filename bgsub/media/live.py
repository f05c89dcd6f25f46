"""Frames without an end: a live source that is connected again when it is lost, or a file in a loop."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterator

from bgsub.errors import Error
from bgsub.media import playback
from bgsub.media.frames import Frame, Reader

logger = logging.getLogger("bgsub")

_SILENCE_SECONDS = 2.0
# A little faster than real time, so that no backlog builds up at the server.
_CATCH_UP_SPEED = 1.02
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.25, 5.0


class LiveFrames:
    """Puts the frames of one reader after another on one clock, and closes each, until `closed` is set."""

    def __init__(self, name: str, connect: Callable[[], Reader], closed: threading.Event) -> None:
        self._name, self._connect, self._closed = name, connect, closed
        self._due = math.inf  # when silence starts to count as a loss
        self._end = 0.0  # of the last frame, on the frames' clock
        self._ended_at: float | None = None  # the same on the wall's

    @property
    def connected(self) -> bool:
        """False while the source is silent or being connected again."""
        return time.monotonic() < self._due

    def looping(
        self, reader: Reader, frames_of: Callable[[Reader], Iterator[Frame]], once: bool
    ) -> Generator[Frame, None, None]:
        """A file at its own pace, over and over unless it can be read only `once`."""
        while True:
            with contextlib.closing(reader):
                yield from self._continued(playback.paced(frames_of(reader), self._closed))
            if once or self._closed.is_set():
                return
            reader = self._connect()

    def reconnecting(self, reader: Reader | None) -> Generator[Frame, None, None]:
        """A camera or stream. The time for which it was lost passes on the clock too."""
        while reader:
            frames, reason = playback.with_sound(reader.read(0)), f"{self._name}: the stream has ended"
            if reader.bursts:
                frames = playback.paced(frames, self._closed, _CATCH_UP_SPEED)
            try:
                for frame in self._continued(frames):
                    self._ended_at = frame.decoded_at + frame.duration
                    self._due = frame.decoded_at + max(_SILENCE_SECONDS, 3 * frame.duration)
                    yield frame
            except Error as error:
                reason = str(error)
            finally:
                reader.close()
            reader = None if self._closed.is_set() else self._reconnect(reason)

    def _continued(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        offset = None
        for frame in frames:
            if offset is None:
                absence = 0.0 if self._ended_at is None else max(frame.decoded_at - self._ended_at, 0.0)
                offset = self._end + absence - frame.time
            self._end = frame.time + offset + frame.duration
            yield playback.shift(frame, offset)

    def _reconnect(self, reason: str) -> Reader | None:
        self._due, wait = -math.inf, _FIRST_RETRY_SECONDS
        logger.warning("%s; connecting again", reason)
        while not self._closed.wait(wait):
            with contextlib.suppress(Error):
                reader = self._connect()
                logger.info("%s: connected again", self._name)
                return reader
            wait = min(2 * wait, _LONGEST_RETRY_SECONDS)
        return None
