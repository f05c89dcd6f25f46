"""Background subtraction for video, and colour segmentation for stills."""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from bgsub.errors import Error as Error

if TYPE_CHECKING:
    from bgsub.video.pipeline import Result as Result
    from bgsub.video.pipeline import process as process
    from bgsub.video.subtractor import Subtractor as Subtractor

# Names load on first use: NumPy, numba and OpenCV would cost `bgsub --help` half a second.
_HOMES = {
    "Result": "bgsub.video.pipeline",
    "Subtractor": "bgsub.video.subtractor",
    "process": "bgsub.video.pipeline",
}

__all__ = ["Error", *_HOMES]

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bgsub' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
