"""Video files and network streams, through PyAV.

OpenCV cannot be made right for them: it gives no sign of a change of size or of concealed damage, which
any file may hold, it has no sound, it prints passwords, and one kind of AVI aborts it.
"""

import collections
import functools
import itertools
import logging
import os
import time
from collections.abc import Generator, Iterator
from fractions import Fraction

import av

from bgsub.errors import Error
from bgsub.media import containers
from bgsub.media.conversion import PictureConverter, SoundConverter, colours_of
from bgsub.media.frames import Frame, Sound, StreamInfo, exact_rate
from bgsub.media.names import is_url, shown_name
from bgsub.media.settings import DEFAULT_FPS
from bgsub.media.timeline import Losses, Timeline
from bgsub.threads import usable_cores

logger = logging.getLogger("bgsub")

Decoded = av.VideoFrame | av.AudioFrame

# A live stream shows nothing until its next keyframe, and some cameras send few.
KEYFRAME_WAIT_SECONDS = 15.0

_MAX_THREADS = 8
_MAX_FAILURES_IN_A_ROW = 100
_MAX_EARLY_SOUNDS = 1000
_SEEK_MARGIN_SECONDS = 1.0
# These store no times, and FFmpeg makes some up at 25 fps.
_UNTIMED_FORMATS = ("mpjpeg", "image2", "_pipe")


class VideoReader:
    """Decodes every frame that can be decoded, with its true time, and the sound if it is wanted."""

    def __init__(
        self, source: str | os.PathLike[str], timeout: float, fps: float | None, sound: bool
    ) -> None:
        self._name, self._remote = shown_name(source), is_url(source)
        self._patience = max(timeout, KEYFRAME_WAIT_SECONDS)
        self._container = containers.open_container(source, timeout)
        try:
            self._choose_streams(sound)
            self._decoded = self._decode()
            self._early = self._up_to_first_frame()
            self.info = self._describe(fps)
        except BaseException:
            self._container.close()
            raise

    def read(self, start: float) -> Iterator[Frame | Sound]:
        """Frames and sound, from shortly before `start` where the format can seek."""
        origin = self._stamp(self._first) or 0.0
        decoded: Iterator[Decoded] = itertools.chain(self._early, self._decoded)
        if self._seek(origin, start):
            decoded = self._decode()
        may_restart = self._live or self._has(av.format.Flags.ts_discont)
        frame_times, sound_times = Timeline(origin, may_restart), Timeline(origin, may_restart)
        for item in decoded:
            if isinstance(item, av.VideoFrame):
                yield self._frame(item, frame_times)
            else:
                yield from self._sounds(item, sound_times)

    def close(self) -> None:
        """Release the file, and warn of what it had lost."""
        if not self._live and (loss := self._losses.report(self._ended, float(1 / self.info.rate))):
            logger.warning("%s: %s", self._name, loss)
        self._decoded.close()
        self._container.close()

    def _has(self, flag: av.format.Flags) -> bool:
        return bool(self._container.format.flags & flag.value)

    def _choose_streams(self, sound: bool) -> None:
        container = self._container
        self._video = containers.video_stream(container, self._name)
        self._audio = containers.sound_stream(container) if sound else None
        self._sound_converter = SoundConverter(self._audio.cctx) if self._audio else None
        self._live = self._remote and containers.is_endless(container)
        self._timed = not (
            self._has(av.format.Flags.no_timestamps) or container.format.name.endswith(_UNTIMED_FORMATS)
        )
        self.bursts = container.format.name in ("hls", "dash")
        self._losses, self._ended = Losses(container, self._video), False
        self._video.cctx.options = dict(containers.DECODER_OPTIONS)
        # Each thread that decodes whole frames holds one back.
        self._video.cctx.thread_type = "SLICE" if self._live else "AUTO"
        self._video.cctx.thread_count = min(usable_cores(), _MAX_THREADS)

    def _up_to_first_frame(self) -> collections.deque[Decoded]:
        early: collections.deque[Decoded] = collections.deque(maxlen=_MAX_EARLY_SOUNDS)
        for item in self._decoded:
            early.append(item)
            if isinstance(item, av.VideoFrame):
                self._first, self._converter = item, PictureConverter(item)
                return early
        raise Error(f"{self._name}: no frame can be decoded: it is not a video, or is damaged or too large")

    def _describe(self, fps: float | None) -> StreamInfo:
        shape = _fraction(self._video.sample_aspect_ratio) or Fraction(1)
        duration = None if self._live or not self._timed else self._container.duration
        return StreamInfo(
            *self._converter.size(self._first),
            rate=self._rate(fps),
            deep=self._converter.deep,
            live=self._live,
            length=duration / av.time_base if duration else None,
            pixel_shape=1 / shape if self._converter.transposed else shape,
            colours=colours_of(self._first),
            sound=self._sound_converter.format if self._sound_converter else None,
        )

    def _rate(self, fps: float | None) -> Fraction:
        video = self._video
        if self._timed:
            rates = [_fraction(video.guessed_rate), _fraction(video.average_rate), fps]
        else:
            rates = [fps, _fraction(video.cctx.framerate)]
        # A container with a varying rate may state its clock's ticks instead.
        plausible = (rate for rate in rates if rate and (rate is fps or 0.001 <= rate < 1000))
        return exact_rate(next(plausible, DEFAULT_FPS))

    def _seek(self, origin: float, start: float) -> bool:
        """Where the clock may restart, a stamp does not say how far into the file it is."""
        if start <= _SEEK_MARGIN_SECONDS or not self._timed or self._has(av.format.Flags.ts_discont):
            return False
        if not self._container.size:  # a pipe
            return False
        target = (origin + start - _SEEK_MARGIN_SECONDS) / float(self._video.time_base)
        try:
            self._container.seek(int(target), stream=self._video)
        except av.FFmpegError:
            return False
        self._losses.note_seek()
        self._ended = False
        return True

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        if not self._timed:
            return time.perf_counter() if self._live else None
        stamp = frame.best_effort_timestamp
        return None if stamp is None else float(stamp * _fraction(self._video.time_base))

    def _frame(self, frame: av.VideoFrame, times: Timeline) -> Frame:
        duration = float(1 / self.info.rate)
        if self._timed and frame.duration:
            duration = frame.duration * float(self._video.time_base)
        now = times.time(self._stamp(frame), duration)
        self._losses.note_frame(frame, now, duration)
        return Frame(
            now, duration, self._converter.size(frame), functools.partial(self._converter.image, frame)
        )

    def _sounds(self, frame: av.AudioFrame, times: Timeline) -> Iterator[Sound]:
        assert self._sound_converter is not None
        now, rate = (
            times.time(frame.time, frame.samples / frame.sample_rate),
            self._sound_converter.format.rate,
        )
        try:
            for samples in self._sound_converter.samples(frame):
                yield Sound(now, samples, rate)
                now += samples.shape[1] / rate
        except av.FFmpegError:
            self._losses.note_damage()

    def _decode(self) -> Generator[Decoded, None, None]:
        last_frame_at = time.monotonic()
        for packet in self._packets():
            if packet.stream and packet.stream in (self._video, self._audio) and not self._is_stump(packet):
                for item in self._frames_of(packet.stream, packet):
                    yield item
                    if isinstance(item, av.VideoFrame):
                        last_frame_at = time.monotonic()
            if self._live and time.monotonic() - last_frame_at > self._patience:
                raise Error(f"{self._name}: sends no pictures")
        for stream in filter(None, [self._video, self._audio]):
            yield from self._frames_of(stream, None)
        self._ended = True

    def _is_stump(self, packet: av.Packet) -> bool:
        """The cut-off last packet would fail while the decoder drains, and take the frames that it holds."""
        last = packet.is_corrupt and (packet.pos or 0) + packet.size == self._container.size
        return last and self._video.cctx.has_b_frames

    def _frames_of(self, stream: av.stream.Stream, packet: av.Packet | None) -> list[Decoded]:
        try:
            return stream.decode(packet)
        except av.FFmpegError:
            self._losses.note_damage()
            return []

    def _packets(self) -> Iterator[av.Packet]:
        """Reads on after damage. A failure of the network is no damage, and ends the run."""
        failures, reason = 0, None
        while failures < _MAX_FAILURES_IN_A_ROW and not reason:
            try:
                for packet in self._container.demux():
                    if packet.size:
                        failures = 0
                        self._losses.note_packet(packet)
                        yield packet
                return
            except av.FFmpegError as error:
                if isinstance(error, av.ExitError) or (self._remote and isinstance(error, OSError)):
                    reason = containers.cause(error)
                self._losses.note_damage()
                failures += 1
        if reason:
            raise Error(f"{self._name}: {reason}")


def _fraction(ratio: av.AVRational | None) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator) if ratio and ratio.denominator else Fraction(0)
