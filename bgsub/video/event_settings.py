"""What counts as an event, and how its clip is cut: each setting's default, range and help."""

import dataclasses
import math

from bgsub.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class EventSettings(Settings):
    """The keywords of `scan` that concern events, and the options of the same names."""

    min_length: float = setting(0.2, "Seconds of the shortest event.", low=0, high=86_400)
    gap: float = setting(
        2.0, "Motion with a pause of up to this many seconds is one event.", low=0, high=86_400
    )
    min_size: float = setting(
        0.0, "The smallest object's area: pixels or, up to 1, a share of the frame.", low=0
    )
    max_size: float = setting(math.inf, "The largest object's area, in the same way.", low=0)
    min_travel: float = setting(
        0.03,
        "How far an object must go, as a share of the frame's diagonal; 0 counts motion in place.",
        low=0,
        high=1,
    )
    scan_fps: float = setting(
        15.0, "A scan for events alone looks at about this many frames a second at most; inf for all.", low=1
    )

    @property
    def spacing(self) -> float:
        """The least seconds between two frames of a scan. The slack is for a camera's uneven clock."""
        return 0.9 / self.scan_fps

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.min_size <= 1) == (self.max_size <= 1) and self.min_size > self.max_size:
            raise ValueError(f"min_size, {self.min_size:g}, is above max_size, {self.max_size:g}")


@dataclasses.dataclass(frozen=True)
class ClipSettings(Settings):
    """The options of `--clips`."""

    pad_before: float = setting(1.5, "Seconds of a clip before its event.", low=0, high=30)
    pad_after: float = setting(2.0, "Seconds of a clip after its event.", low=0, high=3600)
