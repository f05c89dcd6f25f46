"""Writes frames to a video file, to a folder of PNG files, or raw to standard output."""

import collections
import contextlib
import itertools
import math
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from bgsub.errors import Error
from bgsub.media.encoder import VideoEncoder
from bgsub.media.files import Draft, PathLike, frame_name, naming_errors
from bgsub.media.formats import Content, encoding_for
from bgsub.media.frames import Frame, StreamInfo
from bgsub.media.images import encode_image
from bgsub.media.names import STANDARD_STREAM
from bgsub.threads import usable_cores

_MAX_THREADS = 4


class _Sink(Protocol):
    def write(self, image: np.ndarray, frame: Frame) -> None: ...

    def close(self) -> None: ...


class VideoWriter:
    """A video that plays like the source that `info` describes. It has its partial name until `finish`.

    As a context manager it finishes if the block ends well, and is abandoned if not.
    """

    def __init__(self, path: PathLike, info: StreamInfo, content: Content = Content.PICTURE) -> None:
        encoding = encoding_for(path, content)
        self._name, self._info = str(path), info
        self._draft = None if path == STANDARD_STREAM else Draft(path, spare_earlier=info.live)
        self.count, self.end = 0, math.inf
        self._sink: _Sink | None
        if self._draft is None:
            self._sink = _RawOutput()
        elif encoding is None:
            self._sink = _FrameFolder(self._draft.path, self._name)
        else:
            try:
                self._sink = VideoEncoder(self._draft.path, self._name, encoding, info)
            except BaseException:
                self._draft.discard()
                raise
        if self._draft:
            self._draft.claim()

    def write(self, image: np.ndarray, frame: Frame) -> None:
        """Add `image`, which must not change afterwards, at the time of `frame` and with its sound."""
        if image.shape[:2] != (self._info.height, self._info.width):
            raise ValueError(f"{self._name}: a frame of {image.shape[1]}x{image.shape[0]} does not fit")
        assert self._sink is not None
        self._sink.write(image, frame)
        self.count += 1

    def copy(self, frame: Frame, viewable: Callable[[np.ndarray], np.ndarray]) -> None:
        """Add the frame's own picture to an H.264 video; where that can be, without converting it twice."""
        planes = frame.original and frame.original.as_yuv420()
        if planes and isinstance(self._sink, VideoEncoder) and not (planes.width % 2 or planes.height % 2):
            self._sink.write(planes, frame)
            self.count += 1
        else:
            self.write(viewable(frame.image), frame)

    def end_at(self, time: float) -> None:
        """Leave out of a video file what is written from this time on, unless a later call moves it."""
        self.end = time
        if self.count and isinstance(self._sink, VideoEncoder):
            self._sink.end_at(time)

    def close(self) -> None:
        """Make what was written playable, still under its partial name."""
        sink, self._sink = self._sink, None  # an encoder holds several frames' memory
        if sink:
            sink.close()

    def finish(self, complete: bool = True) -> str | None:
        """Close it, rename it if it is complete, and return its name. Without frames it is removed."""
        self.close()
        if self._draft is None:
            return None
        if not self.count:
            self._draft.discard()
            return None
        if complete:
            self._draft.finish()
        return self._name if complete else str(self._draft.path)

    def abandon(self) -> None:
        """After a failure: remove it, unless it is a recording, which cannot be made again."""
        with contextlib.suppress(Error, OSError):
            self.close()
        if self._draft and not (self._info.live and self.count):
            self._draft.discard()

    def discard(self) -> None:
        """Remove it, even if it is a recording."""
        self.count = 0
        self.abandon()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure:
            self.abandon()
        else:
            self.finish()


class _FrameFolder:
    """Compresses a few frames side by side, since PNG is slow."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name, self._indices = folder, name, itertools.count()
        self._threads = min(usable_cores(), _MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="bgsub-png")
        self._pending: collections.deque[Future[None]] = collections.deque()

    def write(self, image: np.ndarray, frame: Frame) -> None:
        self._pending.append(self._pool.submit(self._save, image, next(self._indices)))
        if len(self._pending) > self._threads:
            self._pending.popleft().result()

    def close(self) -> None:
        self._pool.shutdown()
        for saving in self._pending:
            saving.result()

    def _save(self, image: np.ndarray, index: int) -> None:
        with naming_errors(self._name):
            (self._folder / frame_name(index)).write_bytes(encode_image(image))


class _RawOutput:
    def write(self, image: np.ndarray, frame: Frame) -> None:
        sys.stdout.buffer.write(np.ascontiguousarray(image).data)
        sys.stdout.buffer.flush()

    def close(self) -> None:
        pass
