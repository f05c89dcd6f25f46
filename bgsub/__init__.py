"""Background subtraction for video, and colour segmentation for stills."""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from bgsub.errors import Error as Error

if TYPE_CHECKING:
    from bgsub.cluster.fuzzy import FuzzyCMeans as FuzzyCMeans
    from bgsub.cluster.kmeans import KMeans as KMeans
    from bgsub.cluster.mixture import GaussianMixture as GaussianMixture
    from bgsub.cluster.selection import choose_k as choose_k
    from bgsub.media.images import read_image as read_image
    from bgsub.still.result import Segmentation as Segmentation
    from bgsub.still.segmenter import Segmenter as Segmenter
    from bgsub.still.segmenter import segment as segment
    from bgsub.video.blobs import Blob as Blob
    from bgsub.video.events import Event as Event
    from bgsub.video.pipeline import process as process
    from bgsub.video.pipeline import scan as scan
    from bgsub.video.result import Result as Result
    from bgsub.video.subtractor import Subtractor as Subtractor

__version__ = "0.1.0"

# Names load on first use: NumPy, numba and OpenCV would cost `bgsub --help` half a second.
_HOMES = {
    "FuzzyCMeans": "bgsub.cluster.fuzzy",
    "GaussianMixture": "bgsub.cluster.mixture",
    "KMeans": "bgsub.cluster.kmeans",
    "choose_k": "bgsub.cluster.selection",
    "read_image": "bgsub.media.images",
    "Segmentation": "bgsub.still.result",
    "Segmenter": "bgsub.still.segmenter",
    "segment": "bgsub.still.segmenter",
    "Blob": "bgsub.video.blobs",
    "Event": "bgsub.video.events",
    "Result": "bgsub.video.result",
    "scan": "bgsub.video.pipeline",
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
