"""Records one view of the live source, without ever making the model wait."""

import dataclasses
import logging
import queue
import threading
from pathlib import Path

import cv2
import numpy as np

from bgsub.errors import Error
from bgsub.media.formats import Content
from bgsub.media.frames import Frame, Sound, StreamInfo
from bgsub.media.handoff import queue_depth
from bgsub.media.images import as_bgr, has_alpha
from bgsub.media.writer import VideoWriter
from bgsub.ui.views import Moment

logger = logging.getLogger("bgsub")

_SUFFIXES = {Content.PICTURE: ".mp4", Content.ALPHA: ".webm", Content.MASK: ".mkv"}


class Recorder:
    """Where the encoder falls behind, frames are `skipped`, and the rest keep their true times."""

    def __init__(self, stem: Path, info: StreamInfo, view: str, transparent: bool) -> None:
        alpha = view == "cutout" and transparent
        self._content = Content.MASK if view == "mask" else Content.ALPHA if alpha else Content.PICTURE
        self.path, self.view = _unused(stem, f".{view}{_SUFFIXES[self._content]}"), view
        self.seconds, self.skipped = 0.0, 0
        self.failure: str | None = None
        self._writer = VideoWriter(self.path, info, self._content)
        self._room = queue_depth(info.width, info.height)
        self._queue: queue.SimpleQueue[tuple[Moment, Frame] | None] = queue.SimpleQueue()
        self._sounds: list[Sound] = []
        self._zero: float | None = None
        self._thread = threading.Thread(target=self._write_all, name="bgsub-recorder", daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        """False once it has been stopped or has failed."""
        return self._thread.is_alive()

    @property
    def saved(self) -> bool:
        """Whether the file is whole, under its final name."""
        return not (self.running or self.failure) and self._writer.count > 0

    def offer(self, moment: Moment) -> None:
        """Take a frame if there is room, and its sound in any case."""
        frame = moment.result.decoded
        self._zero = frame.time if self._zero is None else self._zero
        self.seconds = frame.time - self._zero
        self._sounds += frame.sounds
        if self._queue.qsize() < self._room:
            self._queue.put((moment, dataclasses.replace(frame, sounds=self._sounds)))
            self._sounds = []
        else:
            self.skipped += 1

    def stop(self) -> None:
        """Write what is waiting, and give the file its final name."""
        self._queue.put(None)
        self._thread.join()

    def _write_all(self) -> None:
        try:
            with self._writer:
                for moment, frame in iter(self._queue.get, None):
                    self._writer.write(self._fitting(moment.picture(self.view)), frame)
        except Error as error:
            self.failure = str(error)
            logger.error("%s", error)
        else:
            if self._writer.count:
                logger.info("wrote %s", self.path)

    def _fitting(self, picture: np.ndarray) -> np.ndarray:
        """The backdrop may change during a recording, but the file cannot gain or lose its alpha."""
        if self._content is Content.ALPHA and not has_alpha(picture):
            return cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
        return as_bgr(picture) if self._content is Content.PICTURE else picture


def _unused(stem: Path, ending: str) -> Path:
    path, number = stem.with_name(stem.name + ending), 1
    while path.exists():
        number += 1
        path = stem.with_name(f"{stem.name}-{number}{ending}")
    return path
