"""What readers give and writers take."""

import dataclasses
from collections.abc import Callable, Iterator
from fractions import Fraction
from time import monotonic
from typing import NamedTuple, Protocol

import av
import cv2
import numpy as np

from bgsub.errors import Error
from bgsub.media.images import as_bgr

MAX_FRAME_PIXELS = 2**27


@dataclasses.dataclass(frozen=True)
class Colours:
    """How a video's numbers map to colours, in FFmpeg's codes. The defaults describe sRGB pictures."""

    matrix: int = 1
    range: int = 1
    primaries: int = 1
    transfer: int = 13


@dataclasses.dataclass(frozen=True)
class SoundFormat:
    """Samples a second, and FFmpeg's name of the channel layout."""

    rate: int
    layout: str


@dataclasses.dataclass(frozen=True)
class StreamInfo:
    """What an output must know to play like its source. The size is that of the upright picture."""

    width: int
    height: int
    rate: Fraction
    deep: bool = False  # 16-bit grey, where all else is 8-bit BGR
    live: bool = False
    length: float | None = None  # seconds
    pixel_shape: Fraction = Fraction(1)
    colours: Colours = Colours()
    sound: SoundFormat | None = None


@dataclasses.dataclass(frozen=True)
class Sound:
    """A stretch of sound: float32 samples, one row for each channel, on the frames' clock."""

    time: float
    samples: np.ndarray
    rate: int

    @property
    def end(self) -> float:
        """The time after the last sample."""
        return self.time + self.samples.shape[1] / self.rate

    def between(self, start: float, end: float) -> "Sound":
        """The part within these times, which may be empty."""
        first, last = (
            round((min(max(at, self.time), self.end) - self.time) * self.rate) for at in (start, end)
        )
        return Sound(self.time + first / self.rate, self.samples[:, first:last], self.rate)


class Part(NamedTuple):
    """One of the files of a recording, and when it starts."""

    name: str
    start: float


class Original(Protocol):
    """A picture as its decoder gave it, from which some forms are cheaper to make than from BGR."""

    def shrunk(self, size: tuple[int, int]) -> np.ndarray:
        """The upright picture, averaged down to this width and height."""

    def as_yuv420(self) -> av.VideoFrame | None:
        """The picture, if it is upright 8-bit YUV 4:2:0 in video range already."""


@dataclasses.dataclass(eq=False)
class Frame:
    """One decoded picture. It becomes an array only when `image` is read, so a skipped frame costs little."""

    time: float
    duration: float
    size: tuple[int, int]
    picture: np.ndarray | Callable[[], np.ndarray]
    sounds: list[Sound] = dataclasses.field(default_factory=list)  # what was read since the frame before
    resized: bool = False  # the source changed its size here, so earlier frames say nothing of this one
    decoded_at: float = dataclasses.field(default_factory=monotonic)
    original: Original | None = None
    part: Part | None = None
    count: int = 1  # with a step, it stands for this many frames: itself, and those passed over after it
    members: list["Frame"] = dataclasses.field(default_factory=list)  # those frames, if they were asked for
    lost: bool = False  # no new picture, but the last one again, to say that the source is gone
    _shrunk: dict[int, np.ndarray] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @property
    def image(self) -> np.ndarray:
        """8-bit BGR or 16-bit grey. It is shared, so do not write to it."""
        picture = self.picture
        if callable(picture):
            picture = self.picture = picture()
        return picture

    def shrunk(self, factor: int) -> np.ndarray:
        """`image`, smaller by a whole factor and rounded up. Where it can, it makes no full-size picture."""
        if factor == 1:
            return self.image
        if factor not in self._shrunk:
            size = -(-self.size[0] // factor), -(-self.size[1] // factor)
            self._shrunk[factor] = (
                self.original.shrunk(size)
                if self.original
                else cv2.resize(self.image, size, interpolation=cv2.INTER_AREA)
            )
        return self._shrunk[factor]


class Reader(Protocol):
    """One open file, folder, camera or connection. Making one reads the first frame, or raises Error."""

    info: StreamInfo
    bursts: bool  # a live source that delivers seconds of video at once

    def read(self, start: float) -> Iterator[Frame | Sound]:
        """Everything from `start` on, and perhaps some from before. The first frame's time is 0."""

    def close(self) -> None:
        """Release it."""


def as_frame_image(image: np.ndarray) -> np.ndarray:
    """Any image as 8-bit BGR, except that 16-bit grey keeps its depth."""
    if image.dtype == np.uint16 and image.size == image.shape[0] * image.shape[1]:
        return image.reshape(image.shape[:2])
    return as_bgr(image)


def exact_rate(fps: float | Fraction) -> Fraction:
    """A frame rate as a ratio that containers can store."""
    return Fraction(fps).limit_denominator(1001)


def check_frame_size(name: str, width: int, height: int) -> None:
    """Raise Error for a picture over the limit."""
    if width * height > MAX_FRAME_PIXELS:
        raise Error(
            f"{name}: {width}x{height} pixels is over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
        )
