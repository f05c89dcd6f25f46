"""One frame, and what was found in it."""

import dataclasses
from functools import cached_property

import numpy as np

from bgsub.media.frames import Frame
from bgsub.video.blobs import Blob, blobs_of
from bgsub.video.detection import Detection


@dataclasses.dataclass(eq=False)
class Result:
    """Nothing is made until it is asked for."""

    index: int
    decoded: Frame = dataclasses.field(repr=False)
    detection: Detection = dataclasses.field(repr=False)
    # In a scan the model sees a picture that is smaller by this factor, and so its masks are too.
    shrunk_by: int = dataclasses.field(default=1, repr=False)

    @property
    def time(self) -> float:
        """Seconds since the source's first frame."""
        return self.decoded.time

    @cached_property
    def frame(self) -> np.ndarray:
        """The picture, as 8-bit BGR or 16-bit grey. It is the caller's own, to keep or to draw on."""
        return self.decoded.image.copy()

    @property
    def mask(self) -> np.ndarray:
        """255 for foreground and 0 for background, at the frame's size."""
        return self.detection.mask

    @property
    def scale(self) -> int:
        """The frame's pixels to one working pixel, along each axis."""
        return self.shrunk_by * self.detection.scale

    @cached_property
    def blobs(self) -> list[Blob]:
        """The connected pieces of the foreground, the largest first. They are exact to `scale` pixels."""
        return blobs_of(self.detection.coarse, self.scale, self.decoded.size)
