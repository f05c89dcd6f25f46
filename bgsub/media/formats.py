"""Which suffix holds which kind of video, and how each is encoded."""

import dataclasses
import enum
import os
from collections.abc import Mapping
from pathlib import Path

from bgsub.media.files import PathLike, names_folder
from bgsub.media.names import STANDARD_STREAM


class Content(enum.Enum):
    """What the frames of a video are. The value completes "cannot hold ..."."""

    PICTURE = "this video"
    ALPHA = "video with alpha"
    MASK = "masks without loss"


@dataclasses.dataclass(frozen=True)
class Encoding:
    """FFmpeg's names for a container, its codecs and their options."""

    container: str
    codec: str
    pixels: str
    sound_codec: str | None
    options: Mapping[str, str]
    threading: str = "SLICE"  # threads that take whole frames need memory for each
    even_size: bool = False

    @property
    def is_mp4_family(self) -> bool:
        """MP4 and MOV are one design; the other containers are Matroska."""
        return self.container in ("mp4", "mov")

    def container_options(self, live: bool) -> dict[str, str]:
        """A recording goes to disk second by second, so that it plays even if the process is killed."""
        options = {"fflags": "+bitexact"}
        if not live:
            # With its index at the front, a browser starts to play an MP4 before all of it has arrived.
            return options | ({"movflags": "+faststart"} if self.is_mp4_family else {})
        options |= {"flush_packets": "1", "max_interleave_delta": "1000000"}
        if self.is_mp4_family:
            return options | {"movflags": "+hybrid_fragmented+delay_moov", "frag_duration": "1000000"}
        return options | {"cluster_time_limit": "1000"}


# A fixed quantiser without look-ahead takes under half the time and memory of x264's `superfast`.
# Some cheap tools that `ultrafast` drops are switched back on.
_X264 = {"preset": "ultrafast", "tune": "zerolatency"}
_X264_TOOLS = "cabac=1:deblock=0,0:8x8dct=1:subme=1"
_H264 = Encoding(
    "mp4", "libx264", "yuv420p", "aac", {**_X264, "qp": "23", "x264-params": _X264_TOOLS}, even_size=True
)
_VP9_OPTIONS = {
    "deadline": "realtime",
    "cpu-used": "8",
    "row-mt": "1",
    "crf": "26",
    "b": "0",
    "lag-in-frames": "0",
}
_VP9 = Encoding("webm", "libvpx-vp9", "yuv420p", "libopus", _VP9_OPTIONS)

# Over twice as fast as FFV1.
_LOSSLESS_H264 = Encoding("matroska", "libx264", "gray", None, {**_X264, "qp": "0"})

_ENCODINGS = {
    Content.PICTURE: {
        ".mp4": _H264,
        ".m4v": _H264,
        ".mov": dataclasses.replace(_H264, container="mov"),
        ".mkv": dataclasses.replace(_H264, container="matroska", sound_codec="flac"),
        ".webm": _VP9,
    },
    Content.ALPHA: {
        ".webm": dataclasses.replace(_VP9, pixels="yuva420p"),
        ".mov": Encoding(
            "mov", "prores_aw", "yuva444p10le", "aac", {"profile": "4"}, "FRAME", even_size=True
        ),
        ".mkv": Encoding("matroska", "ffv1", "bgra", "flac", {}),
    },
    Content.MASK: {".mkv": _LOSSLESS_H264},
}


def encoding_for(path: PathLike, content: Content) -> Encoding | None:
    """The encoding of a video file; None for a folder of PNG frames or raw masks. Or a ValueError."""
    if names_folder(path) or (path == STANDARD_STREAM and content is Content.MASK):
        return None
    encodings = _ENCODINGS[content]
    if encoding := encodings.get(Path(path).suffix.lower()):
        return encoding
    raise ValueError(
        f"{os.fspath(path)}: cannot hold {content.value}; "
        f"use {', '.join(encodings)}, or end the path in / for a folder of PNG frames"
    )
