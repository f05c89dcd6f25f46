"""Video files and network streams, through PyAV.

OpenCV cannot be made right for them: it gives no sign of a change of size or of concealed damage, which
any file may hold, it has no sound, it prints passwords, and one kind of AVI aborts it.
"""

import collections
import itertools
import logging
import os
import time
from collections.abc import Iterator
from fractions import Fraction

import av

from bgsub.errors import Error
from bgsub.media import containers
from bgsub.media.conversion import DecodedPicture, PictureConverter, SoundConverter, colours_of
from bgsub.media.decoder import Decoded, Decoder
from bgsub.media.frames import Frame, Sound, StreamInfo, exact_rate
from bgsub.media.names import is_url, shown_name
from bgsub.media.settings import DEFAULT_FPS
from bgsub.media.timeline import Timeline

logger = logging.getLogger("bgsub")

_MAX_EARLY_SOUNDS = 1000
_SEEK_MARGIN_SECONDS = 1.0
_BURSTY_FORMATS = ("hls", "dash", "mov", "matroska")
# These store no times, and FFmpeg makes some up at 25 fps.
_UNTIMED_FORMATS = ("mpjpeg", "image2", "_pipe")


class VideoReader:
    """Decodes every frame that can be decoded, with its true time, and the sound if it is wanted."""

    def __init__(
        self, source: str | os.PathLike[str], timeout: float, fps: float | None, sound: bool, rough: bool
    ) -> None:
        self._name = shown_name(source)
        self._container = container = containers.open_container(source, timeout)
        self._live = is_url(source) and containers.is_endless(container)
        self._timed = not (
            self._has(av.format.Flags.no_timestamps) or container.format.name.endswith(_UNTIMED_FORMATS)
        )
        self.bursts = container.format.name.startswith(_BURSTY_FORMATS)
        try:
            self._decoder = decoder = Decoder(container, self._name, sound, self._live, timeout, rough)
            self._video, self._losses = decoder.video, decoder.losses
            self._sound_converter = SoundConverter(decoder.audio.cctx) if decoder.audio else None
            self._decoded = decoder.frames()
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
            decoded = self._decoder.frames()
        may_restart = self._live or self._has(av.format.Flags.ts_discont)
        frame_times, sound_times = Timeline(origin, may_restart), Timeline(origin, may_restart)
        for item in decoded:
            if isinstance(item, av.VideoFrame):
                yield self._frame(item, frame_times)
            else:
                yield from self._sounds(item, sound_times)

    def close(self) -> None:
        """Release the file, and warn of what it had lost."""
        if not self._live and (loss := self._losses.report(float(1 / self.info.rate))):
            logger.warning("%s: %s", self._name, loss)
        self._container.close()

    def _has(self, flag: av.format.Flags) -> bool:
        return bool(self._container.format.flags & flag.value)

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
            usual, mean = _fraction(video.guessed_rate), _fraction(video.average_rate)
            rates = [mean if 0 < mean < 0.9 * usual else usual, mean, fps]
        else:
            rates = [fps, _fraction(video.cctx.framerate)]
        # A container with a varying rate may state its clock's ticks instead.
        clock = max(1 / _fraction(video.time_base), 1000)
        plausible = (rate for rate in rates if rate and 0.001 <= rate != clock)
        return exact_rate(next(plausible, DEFAULT_FPS))

    def _seek(self, origin: float, start: float) -> bool:
        """Where the clock may restart, a stamp does not say how far into the file it is."""
        if start <= _SEEK_MARGIN_SECONDS or not self._timed or self._has(av.format.Flags.ts_discont):
            return False
        return bool(self._container.size) and self._decoder.seek(origin + start - _SEEK_MARGIN_SECONDS)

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
        original = DecodedPicture(frame, self._converter)
        return Frame(now, duration, self._converter.size(frame), original.image, original=original)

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


def _fraction(ratio: av.AVRational | None) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator) if ratio and ratio.denominator else Fraction(0)
