"""Opens a file or URL with FFmpeg, and says in plain words why it cannot."""

import errno
import functools
import os
import tempfile
import time
from pathlib import Path
from typing import IO

import av

from bgsub.errors import Error
from bgsub.media.files import naming_errors
from bgsub.media.frames import MAX_FRAME_PIXELS, check_frame_size
from bgsub.media.names import STANDARD_STREAM, escaped_url, is_url, shown_name

DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}
# PyAV has FFmpeg invent the missing times of an AVI, which come out of order around B-frames.
_OPTIONS = {**DECODER_OPTIONS, "fflags": "-genpts"}

_NO_ANSWER = "no answer in time"
# FFmpeg draws these kinds of text as video.
_TEXT_CODECS = ("ansi", "bintext", "idf", "xbin")
_FILE_OPTIONS = {**_OPTIONS, "pattern_type": "none"}  # or `%d` in a name would stand for a number
# A short look at a stream is enough, and a long one delays the first frame. UDP loses parts of frames.
_URL_OPTIONS = {
    **_OPTIONS,
    "analyzeduration": "200000",
    "fpsprobesize": "0",
    "rtsp_flags": "prefer_tcp",
}


def open_container(source: str | os.PathLike[str], timeout: float) -> av.container.InputContainer:
    """Open it, or raise an Error that holds no password."""
    name, location = shown_name(source), os.fspath(source)
    began = time.monotonic()
    try:
        if is_url(source):
            return _open_url(location, timeout)
        if source == STANDARD_STREAM:
            return av.open("pipe:0", "r", options=_OPTIONS)
        with naming_errors(name, "read"):
            if Path(location).stat().st_size == 0 and Path(location).is_file():
                raise Error(f"{name}: the file is empty")
        # The prefix keeps `cam:1.mp4` from being taken for a URL.
        return av.open(f"file:{location}", "r", options=_FILE_OPTIONS)
    except av.FFmpegError as error:
        # RTSP reports a time-out as bad data.
        timed_out = is_url(source) and time.monotonic() - began >= timeout
        reason = _NO_ANSWER if timed_out else cause(error)
    # Raised out here, so that FFmpeg's error, which quotes the URL, is not attached.
    raise Error(f"{name}: {reason}")


def _open_url(url: str, timeout: float) -> av.container.InputContainer:
    connect = functools.partial(av.open, escaped_url(url), "r", options=_URL_OPTIONS, timeout=timeout)
    container = connect()
    if "mp4" not in container.format.name or is_endless(container):
        return container
    try:
        with container:
            next(container.demux(), None)
    except av.InvalidDataError:
        # The index is at the end, and the server cannot go back to the frames: it takes no range requests.
        return av.open(_downloaded(connect(format="data")), "r", options=_OPTIONS)
    return connect()


def _downloaded(raw: av.container.InputContainer) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the container that reads it)
    with raw:
        try:
            copy.writelines(bytes(packet) for packet in raw.demux() if packet.size)
        except av.FFmpegError as error:
            if not may_be_end(raw, error):
                raise
    copy.seek(0)
    return copy


def may_be_end(container: av.container.InputContainer, error: av.FFmpegError) -> bool:
    """Where a server states no length, FFmpeg takes the end of the file for a failure."""
    return error.errno == errno.EIO and not container.size


def cause(error: av.FFmpegError) -> str:
    """The cause of an error, without the URL."""
    if isinstance(error, av.ExitError):
        return _NO_ANSWER
    if isinstance(error, (av.InvalidDataError, av.EOFError)):
        return "not a video, or too damaged to open"
    return f"cannot read: {error.strerror}"


def video_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    """The stream that a player would show. Cover art and text do not count."""
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise Error(f"{name}: holds no video" + (", only sound" if container.streams.audio else ""))
    decodable = [stream for stream in streams if stream.cctx is not None]
    if not decodable:
        raise Error(f"{name}: its video is in a format that cannot be decoded")
    default = av.stream.Disposition.default
    stream = max(decodable, key=lambda s: (bool(s.disposition & default), s.cctx.width * s.cctx.height))
    if stream.cctx.name in _TEXT_CODECS:
        raise Error(f"{name}: not a video, but text")
    check_frame_size(name, stream.cctx.width, stream.cctx.height)
    return stream


def sound_stream(container: av.container.InputContainer) -> av.AudioStream | None:
    """The sound track that a player would play."""
    decodable = [stream for stream in container.streams.audio if stream.cctx is not None]
    return max(decodable, key=lambda s: bool(s.disposition & av.stream.Disposition.default), default=None)


def is_endless(container: av.container.InputContainer) -> bool:
    """Whether a URL is a live stream and not a file."""
    if container.format.name in ("hls", "dash"):  # a playlist has a size even when it is live
        return not container.duration
    # A live MP4 has no frame count, and the duration of its first fragment.
    fragmented = "mp4" in container.format.name and not any(stream.frames for stream in container.streams)
    return not container.size and (fragmented or not container.duration)
