"""Turns what FFmpeg decodes into arrays: upright pictures, and sound in one format."""

import dataclasses
import threading
from collections.abc import Iterator

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from bgsub.media.frames import Colours, SoundFormat
from bgsub.media.yuv import LUMA_SHARES

_EIGHT_BIT_TWINS = {"yuv420p10le": "yuv420p", "yuv422p10le": "yuv422p"}
_FULL_RANGE = 2
_AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}


class PictureConverter:
    """Makes upright arrays of the frames of one stream. Any thread may call it."""

    def __init__(self, first: av.VideoFrame) -> None:
        self.deep = first.format.name.startswith("gray") and first.format.components[0].bits > 8
        self.transposed, self._flip = _orientation(first)
        self.upright = not self.transposed and self._flip is None
        self._layout = "gray16le" if self.deep else "bgr24"
        self._narrower, self._reformatter, self._shrinker = (VideoReformatter() for _ in range(3))
        self._lock = threading.Lock()

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """The width and height of the upright picture."""
        return (frame.height, frame.width) if self.transposed else (frame.width, frame.height)

    def image(self, frame: av.VideoFrame) -> np.ndarray:
        """8-bit BGR, or 16-bit grey."""
        with self._lock:
            # FFmpeg has a fast way to BGR only from 8 bits, and two fast steps beat one slow one.
            if frame.format.name in _EIGHT_BIT_TWINS:
                frame = self._narrower.reformat(frame, format=_EIGHT_BIT_TWINS[frame.format.name], threads=1)
            # More threads cost more than they save, since the other stages keep the cores busy.
            converted = self._reformatter.reformat(frame, format=self._layout, threads=1)
        return self._turned(converted)

    def shrunk(self, frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """The same, averaged down to this width and height."""
        width, height = size[::-1] if self.transposed else size
        with self._lock:
            converted = self._shrinker.reformat(
                frame, width, height, self._layout, interpolation=Interpolation.AREA, threads=1
            )
        return self._turned(converted)

    def _turned(self, converted: av.VideoFrame) -> np.ndarray:
        image: np.ndarray = converted.to_ndarray()
        if self.transposed:
            image = cv2.transpose(image)
        return np.ascontiguousarray(image) if self._flip is None else cv2.flip(image, self._flip)


@dataclasses.dataclass(frozen=True)
class DecodedPicture:
    """The `Original` of a frame of a video."""

    frame: av.VideoFrame
    converter: PictureConverter

    def image(self) -> np.ndarray:
        return self.converter.image(self.frame)

    def shrunk(self, size: tuple[int, int]) -> np.ndarray:
        return self.converter.shrunk(self.frame, size)

    def as_yuv420(self) -> av.VideoFrame | None:
        frame = self.frame
        plain = (
            frame.format.name == "yuv420p" and frame.color_range != _FULL_RANGE and not frame.interlaced_frame
        )
        return frame if plain and self.converter.upright and frame.colorspace in LUMA_SHARES else None


def _orientation(frame: av.VideoFrame) -> tuple[bool, int | None]:
    """Whether the display matrix transposes the picture, and `cv2.flip`'s code for what it does then."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, None
    x_from_x, y_from_x, _, x_from_y, y_from_y = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(y_from_x) > abs(x_from_x)
    x_sign, y_sign = (x_from_y, y_from_x) if transposed else (x_from_x, y_from_y)
    return transposed, {(True, False): 1, (False, True): 0, (True, True): -1}.get((x_sign < 0, y_sign < 0))


def colours_of(frame: av.VideoFrame) -> Colours:
    """The tags under which an output shows the colours that this frame shows."""
    if frame.format.is_rgb or frame.format.has_palette or frame.colorspace not in LUMA_SHARES:
        return Colours()
    return Colours(frame.colorspace, primaries=frame.color_primaries, transfer=frame.color_trc)


class SoundConverter:
    """Brings sound to the nearest format that encoders take, and keeps it there if the source's changes."""

    def __init__(self, decoder: av.AudioCodecContext) -> None:
        rate = decoder.sample_rate if decoder.sample_rate in _AAC_RATES else _AAC_RATES[-1]
        self.format = SoundFormat(rate, _LAYOUTS.get(decoder.layout.nb_channels, "stereo"))
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}

    def samples(self, frame: av.AudioFrame) -> Iterator[np.ndarray]:
        """Float32 samples, one row for each channel."""
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        if kind not in self._resamplers:
            self._resamplers[kind] = av.AudioResampler("fltp", self.format.layout, self.format.rate)
        for converted in self._resamplers[kind].resample(frame):
            yield np.nan_to_num(converted.to_ndarray())
