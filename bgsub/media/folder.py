"""A folder of images as a video."""

import collections
import logging
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bgsub.errors import Error
from bgsub.media.files import PathLike, naming_errors
from bgsub.media.frames import Frame, StreamInfo, as_frame_image, check_frame_size, exact_rate
from bgsub.media.images import IMAGE_SUFFIXES, read_image
from bgsub.threads import usable_cores

logger = logging.getLogger("bgsub")

_MAX_THREADS = 4


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts `2.png` before `10.png`, whatever the case."""
    parts = re.split("([0-9]+)", path.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name


def list_images(folder: PathLike) -> list[Path]:
    """The images in a folder, in natural order. Hidden files, such as macOS's `._1.png`, are left out."""
    with naming_errors(folder, "read"):
        visible = [path for path in Path(folder).iterdir() if not path.name.startswith(".")]
        images = [path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()]
    return sorted(images, key=natural_order)


class FolderReader:
    """Reads a few images ahead, side by side. One that is damaged is skipped with a warning."""

    bursts = False

    def __init__(self, folder: Path, fps: float) -> None:
        self._paths = list_images(folder)
        self._fps = fps
        while self._paths and (first := _read_or_warn(self._paths[0])) is None:
            del self._paths[0]
        if not self._paths or first is None:
            raise Error(f"{folder}: the folder holds no images that can be read")
        height, width = first.shape[:2]
        check_frame_size(str(folder), width, height)
        length = len(self._paths) / fps
        self.info = StreamInfo(width, height, exact_rate(fps), deep=first.ndim == 2, length=length)
        self._threads = min(usable_cores(), _MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="bgsub-images")

    def read(self, start: float) -> Iterator[Frame]:
        """The frames from `start` on."""
        ahead: collections.deque[Future[np.ndarray | None]] = collections.deque()
        for index in range(int(start * self._fps), len(self._paths)):
            for path in self._paths[index + len(ahead) : index + self._threads + 1]:
                ahead.append(self._pool.submit(_read_or_warn, path))
            if (image := ahead.popleft().result()) is not None:
                yield Frame(index / self._fps, 1 / self._fps, (image.shape[1], image.shape[0]), image)

    def close(self) -> None:
        """Stop reading ahead."""
        self._pool.shutdown(cancel_futures=True)


def _read_or_warn(path: Path) -> np.ndarray | None:
    try:
        return as_frame_image(read_image(path))
    except Error as error:
        logger.warning("%s; skipped", error)
        return None
