"""How a source is read: each setting's default, range and help."""

import dataclasses
import math
import re

from bgsub.settings import Settings, setting

DEFAULT_FPS = 30.0


def seconds(text: str) -> float:
    """The seconds in `90`, `1:30` or `00:01:30.5`."""
    if clock := re.fullmatch(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)", text.strip()):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3])
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a time; write seconds or HH:MM:SS") from None


def width_and_height(text: str) -> tuple[int, int]:
    """The two numbers in `1280x720`."""
    if size := re.fullmatch(r"([1-9]\d{0,4})[xX]([1-9]\d{0,4})", text):
        return int(size[1]), int(size[2])
    raise ValueError(f"{text!r} is not a size; write it like 1280x720")


@dataclasses.dataclass(frozen=True)
class SourceSettings(Settings):
    """The keywords of `process` that concern the source, and the options of the same names."""

    start: float = setting(0.0, "Where to start in a file, as seconds or HH:MM:SS.", low=0, high=1e9)
    duration: float = setting(math.inf, "How much to read, as seconds or HH:MM:SS.", low=0.001)
    step: int = setting(1, "Look at every Nth frame only.", low=1, high=1000)
    camera_size: str | None = setting(None, "The size to ask a camera for, such as 1280x720.")
    camera_fps: float | None = setting(None, "The frame rate to ask a camera for.", low=0.1, high=1000)
    timeout: float = setting(
        5.0, "Seconds of silence after which a stream counts as lost.", low=0.1, high=3600
    )

    def __post_init__(self) -> None:
        for name in ("start", "duration"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, seconds(value))
        super().__post_init__()
        if self.camera_size is not None:
            width_and_height(self.camera_size)
