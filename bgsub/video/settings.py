"""The settings of the background model: each one's default, range and help."""

import dataclasses

from bgsub.media.settings import DEFAULT_FPS
from bgsub.settings import Settings, setting
from bgsub.threads import MAX_THREADS


@dataclasses.dataclass(frozen=True)
class ModelSettings(Settings):
    """The keywords of `Subtractor` and `process`, and the options of the same names."""

    fps: float = setting(DEFAULT_FPS, "Frame rate of input that has no timestamps.", low=0.001, high=100_000)
    sensitivity: float = setting(1.0, "Higher finds fainter objects, and more noise.", low=0.1, high=10)
    hold: float = setting(
        60.0, "Seconds for which an object that stops stays foreground; inf for ever.", low=0
    )
    learning_time: float = setting(
        3.0, "Seconds over which the background is averaged.", low=0.01, high=86_400
    )
    modes: int = setting(3, "Gaussians for each pixel.", low=2, high=8)
    resolution: str = setting(
        "auto", "auto models large frames at a smaller size; native, every pixel.", choices=("auto", "native")
    )
    threads: int | None = setting(
        None, "Threads for the model; all cores by default.", low=1, high=MAX_THREADS
    )
    cleanup: bool = setting(True, "Clean the mask. Off, each pixel decides alone.")
    beta: float = setting(0.8, "Smoothness of the outline (ICM); 0 turns it off.", low=0, high=100)
    neighbours: int = setting(8, "Neighbours of a pixel in ICM.", choices=(4, 8))
    opening: int = setting(0, "Remove parts thinner than this many working pixels.", low=0, high=50)
    closing: int = setting(0, "Close gaps narrower than this many working pixels.", low=0, high=50)
    fill_holes: bool = setting(True, "Fill holes in objects, unless they clearly show the background.")
    min_area: int = setting(4, "Drop objects of fewer pixels of the frame.", low=0)
    stabilize: bool = setting(True, "Follow a camera that shakes.")
