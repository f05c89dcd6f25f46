"""What a run writes. Each output is checked when it is made, and is picklable until it is opened."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bgsub.errors import Error
from bgsub.media.files import Draft, names_folder, naming_errors
from bgsub.media.formats import Content, encoding_for
from bgsub.media.frames import StreamInfo
from bgsub.media.images import WRITABLE_SUFFIXES, encode_image
from bgsub.media.names import STANDARD_STREAM
from bgsub.media.records import RecordWriter
from bgsub.media.writer import VideoWriter
from bgsub.video import annotate, render
from bgsub.video.events import Finding, Motion
from bgsub.video.result import Result
from bgsub.video.subtractor import Subtractor

logger = logging.getLogger("bgsub")


class Opening(NamedTuple):
    """What an output is told when its source is open."""

    name: str
    info: StreamInfo
    step: int
    subtractor: Subtractor


class Output:
    """A job takes each output through `open`, `write`, `close`, then `finish` or `abandon`."""

    threaded = True  # `write` and `ended` are slow, and get a thread of their own
    wants_mask = True  # or else the model need only see shrunk pictures
    wants_detail = True  # it shows pictures at their full size
    wants_motion = wants_sound = False
    wants_members = False  # the frames that a step passes over

    def __init__(self, path: str) -> None:
        self.path = path

    def claimed(self) -> list[str]:
        """The files that it may replace."""
        return [] if self.path == STANDARD_STREAM else [self.path]

    def open(self, opening: Opening) -> None:
        """Start, under a partial name."""

    def ended(self, finding: Finding) -> None:
        """Take an event that is over. It comes before the result that showed that."""

    def write(self, result: Result, motion: Motion | None) -> None:
        """Take the next result. It is shared with other outputs, so its arrays must not be changed."""

    def interrupted(self) -> None:
        """A live source is lost, and may never come back. No event is going on."""

    def close(self) -> None:
        """Write the rest. No output is renamed until all have been closed."""

    def finish(self, complete: bool) -> str | None:
        """Take the final name if the run was complete. Return the name of what was kept."""

    def abandon(self) -> None:
        """Clean up after a failure."""


class Growing(Output):
    """A file that is written as the frames come."""

    _writer: VideoWriter | RecordWriter

    def close(self) -> None:
        self._writer.close()

    def finish(self, complete: bool) -> str | None:
        return self._writer.finish(complete)

    def abandon(self) -> None:
        self._writer.abandon()


class _Video(Growing):
    _writer: VideoWriter

    def __init__(self, path: str, content: Content) -> None:
        super().__init__(path)
        encoding = encoding_for(path, content)
        self.wants_sound = bool(encoding and encoding.sound_codec)
        self._content = content

    def open(self, opening: Opening) -> None:
        self._viewable = render.Viewable()
        self._writer = VideoWriter(self.path, opening.info, self._content)

    def picture(self, result: Result) -> np.ndarray:
        raise NotImplementedError

    def write(self, result: Result, motion: Motion | None) -> None:
        self._writer.write(self.picture(result), result.decoded)


class OverlayOutput(_Video):
    """The video with its foreground marked, and perhaps its blobs' boxes and the time."""

    def __init__(self, path: str, boxes: bool = False, time: bool = False) -> None:
        super().__init__(path, Content.PICTURE)
        self._boxes, self._time = boxes, time

    def picture(self, result: Result) -> np.ndarray:
        picture = render.overlay(self._viewable(result.decoded.image), result.mask)
        if self._boxes:
            annotate.draw_boxes(picture, [blob.box for blob in result.blobs])
        if self._time:
            annotate.draw_time(picture, result.time)
        return picture


class MaskOutput(_Video):
    """The masks, without loss."""

    def __init__(self, path: str) -> None:
        super().__init__(path, Content.MASK)

    def open(self, opening: Opening) -> None:
        super().open(opening)
        info = opening.info
        if self.path == STANDARD_STREAM:
            logger.info(
                "raw masks: -f rawvideo -pix_fmt gray -s %dx%d -r %s", info.width, info.height, info.rate
            )

    def picture(self, result: Result) -> np.ndarray:
        return result.mask


class CutoutOutput(_Video):
    """The foreground alone: with alpha, or over a backdrop."""

    def __init__(self, path: str, backdrop: render.Backdrop | None = None) -> None:
        try:
            super().__init__(path, Content.PICTURE if backdrop else Content.ALPHA)
        except ValueError as error:
            raise ValueError(f"{error}{'' if backdrop else '; or give a --backdrop'}") from None
        self._draw = backdrop.behind if backdrop else render.cutout

    def picture(self, result: Result) -> np.ndarray:
        return self._draw(self._viewable(result.decoded.image), result.mask)


class AtTheEnd(Output):
    """A file that is made once the frames have ended."""

    threaded = False

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._draft: Draft | None = None

    def open(self, opening: Opening) -> None:
        self._opening = opening

    def save(self, path: Path) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self._draft = Draft(self.path)
        self.save(self._draft.path)

    def finish(self, complete: bool) -> str | None:
        assert self._draft is not None
        if complete:
            self._draft.finish()
        return self.path if complete else str(self._draft.path)

    def abandon(self) -> None:
        if self._draft:
            self._draft.discard()


class BackgroundOutput(AtTheEnd):
    """The empty scene, as the model has it at the end."""

    def __init__(self, path: str) -> None:
        if names_folder(path) or Path(path).suffix.lower() not in WRITABLE_SUFFIXES:
            raise ValueError(f"{path}: cannot hold an image; use {', '.join(sorted(WRITABLE_SUFFIXES))}")
        super().__init__(path)

    def save(self, path: Path) -> None:
        with naming_errors(self.path):
            path.write_bytes(encode_image(self._opening.subtractor.background(), Path(self.path).suffix))


class ModelOutput(AtTheEnd):
    """The model, to go on with later."""

    def __init__(self, path: str) -> None:
        if names_folder(path) or path == STANDARD_STREAM:
            raise ValueError(f"{path}: a model is saved as a file, such as door.npz")
        super().__init__(path)

    def save(self, path: Path) -> None:
        try:
            self._opening.subtractor.save(path)
        except Error as error:
            raise Error(str(error).replace(str(path), self.path)) from error
