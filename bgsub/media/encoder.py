"""Encodes pictures and sound into one video file, through PyAV."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from bgsub.errors import Error
from bgsub.media.formats import Encoding
from bgsub.media.frames import Colours, Frame, Sound, SoundFormat, StreamInfo
from bgsub.media.yuv import yuv420_frame

# Not the number of cores, since the bytes that encoders write depend on it.
_THREADS = 4
_MIN_TICKS_A_SECOND = 30_000
_KEYFRAME_SECONDS = 4
_FULL_RANGE = Colours(matrix=0, range=2, primaries=2, transfer=2)
_LAYOUTS = {1: "gray", 3: "bgr24", 4: "bgra"}


class VideoEncoder:
    """Writes a video with the source's timing, shape, colours and sound. Its first frame is at 0."""

    def __init__(self, path: Path, name: str, encoding: Encoding, info: StreamInfo) -> None:
        self._name, self._encoding = name, encoding
        self._colours = info.colours if encoding.pixels.startswith("yuv") else _FULL_RANGE
        # A whole number of ticks for each frame keeps a steady rate exactly steady.
        self._ticks = info.rate.numerator * math.ceil(_MIN_TICKS_A_SECOND / info.rate.numerator)
        self._smallest_step = 1 if encoding.is_mp4_family else math.ceil(self._ticks / 1000)
        self._zero: float | None = None
        self._last_tick = -self._smallest_step
        self._reformatter = VideoReformatter()
        options = encoding.container_options(info.live)
        with self._naming_errors():
            self._container = av.open(f"file:{path}", "w", encoding.container, container_options=options)
            self._video, self._gate = self._add_video(info), _Gate(self._container)
            self._track = None
            if info.sound and encoding.sound_codec:
                self._track = _SoundTrack(self._container, self._gate, encoding.sound_codec, info.sound)
            self._container.start_encoding()

    def write(self, image: np.ndarray | av.VideoFrame, frame: Frame) -> None:
        """Add `image` at the time of `frame`, and the sound that the frame carries."""
        if self._zero is None:
            self._zero = frame.time
        with self._naming_errors():
            picture = image if isinstance(image, av.VideoFrame) else self._converted(image)
            picture.pict_type = PictureType.NONE
            tick = round((frame.time - self._zero) * self._ticks)
            picture.pts = self._last_tick = max(tick, self._last_tick + self._smallest_step)
            picture.duration = max(round(frame.duration * self._ticks), 1)
            picture.time_base = Fraction(1, self._ticks)
            self._gate.send(self._video.encode(picture))
            if self._track:
                for sound in frame.sounds:
                    self._track.write(sound, self._zero)

    def end_at(self, time: float) -> None:
        """Leave out what is written from this time on, unless a later call moves it."""
        assert self._zero is not None
        with self._naming_errors():
            self._gate.move(time - self._zero)

    def close(self) -> None:
        """Write what the encoders still hold, and the index."""
        with self._naming_errors(), contextlib.closing(self._container):
            self._gate.send(self._video.encode(None))
            if self._track:
                self._track.flush()

    def _add_video(self, info: StreamInfo) -> av.VideoStream:
        encoding = self._encoding
        stream = self._container.add_stream(encoding.codec, info.rate, encoding.options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.cctx
        codec.width, codec.height = (
            side + side % 2 * encoding.even_size for side in (info.width, info.height)
        )
        codec.pix_fmt = encoding.pixels
        codec.time_base = stream.time_base = Fraction(1, self._ticks)
        codec.gop_size = min(max(round(_KEYFRAME_SECONDS * info.rate), 1), 600)
        codec.sample_aspect_ratio = info.pixel_shape
        codec.thread_type = encoding.threading
        codec.thread_count = _THREADS
        if encoding.pixels != "gray":
            codec.colorspace = self._colours.matrix
        codec.color_range = self._colours.range
        codec.color_primaries, codec.color_trc = self._colours.primaries, self._colours.transfer
        return stream

    def _converted(self, image: np.ndarray) -> av.VideoFrame:
        codec = self._video.cctx
        below, right = codec.height - image.shape[0], codec.width - image.shape[1]
        if (below, right) != (0, 0):
            image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
        if self._encoding.pixels.endswith("420p") and not (codec.width % 2 or codec.height % 2):
            return yuv420_frame(image, self._colours.matrix)
        layout = _LAYOUTS[image.shape[2] if image.ndim == 3 else 1]
        picture = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), layout)
        if layout == self._encoding.pixels:
            return picture
        picture.colorspace = self._colours.matrix
        return self._reformatter.reformat(
            picture, format=self._encoding.pixels, dst_color_range=self._colours.range, threads=1
        )

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise Error(f"{self._name}: cannot write: {error.strerror}") from error


class _Gate:
    """Holds back the packets from a time on. They are small, where the frames themselves would be large."""

    def __init__(self, container: av.container.OutputContainer) -> None:
        self._container, self._end = container, math.inf
        self._held: list[av.Packet] = []

    def send(self, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            if (packet.pts or 0) * float(packet.time_base) < self._end:
                self._container.mux(packet)
            else:
                self._held.append(packet)

    def move(self, end: float) -> None:
        if end != self._end:
            self._end, held, self._held = end, self._held, []
            self.send(held)


class _SoundTrack:
    """Keeps sound in step with the picture: a gap becomes silence, and an overlap is cut."""

    _SLACK_SECONDS = 0.04
    _LONGEST_SILENCE_SECONDS = 30
    _BITS_A_SAMPLE = 2

    def __init__(
        self, container: av.container.OutputContainer, gate: _Gate, codec: str, sound: SoundFormat
    ) -> None:
        self._gate, self._format = gate, sound
        stream = container.add_stream(codec, 48_000 if codec == "libopus" else sound.rate)
        assert isinstance(stream, av.AudioStream)
        stream.cctx.layout = sound.layout
        stream.cctx.bit_rate = self._BITS_A_SAMPLE * sound.rate * stream.cctx.layout.nb_channels
        self._stream = stream
        self._position = 0

    def write(self, sound: Sound, zero: float) -> None:
        """Add a sound, on a clock that starts at `zero`."""
        if sound.rate != self._format.rate or len(sound.samples) != self._stream.cctx.layout.nb_channels:
            return  # a camera that came back with other settings
        samples, rate = sound.samples, sound.rate
        gap = round((sound.time - zero) * rate) - self._position
        if abs(gap) > self._SLACK_SECONDS * rate or not self._position:
            silence = min(max(gap, 0), self._LONGEST_SILENCE_SECONDS * rate)
            self._encode(np.zeros((len(samples), silence), np.float32))
            self._position += max(gap, 0) - silence
            samples = samples[:, max(-gap, 0) :]
        self._encode(samples)

    def flush(self) -> None:
        """Write what the encoder still holds."""
        self._gate.send(self._stream.encode(None))

    def _encode(self, samples: np.ndarray) -> None:
        if samples.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", self._format.layout)
            frame.sample_rate, frame.time_base = self._format.rate, Fraction(1, self._format.rate)
            frame.pts = self._position
            self._position += samples.shape[1]
            self._gate.send(self._stream.encode(frame))
