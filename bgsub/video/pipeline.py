"""From a source to masks: `process`, and the results that it gives."""

import dataclasses
import functools
import itertools
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from bgsub.media.frames import Frame, as_frame_image
from bgsub.media.names import SourceName
from bgsub.media.playback import TIME_SLACK
from bgsub.media.settings import DEFAULT_FPS, SourceSettings
from bgsub.media.source import Source
from bgsub.settings import unknown_name
from bgsub.video.detection import Detection
from bgsub.video.settings import ModelSettings
from bgsub.video.subtractor import Subtractor
from bgsub.video.zones import Shape, Zones


@dataclasses.dataclass(eq=False)
class Result:
    """One frame and what was found in it. Nothing of full size is made until it is asked for."""

    index: int
    decoded: Frame = dataclasses.field(repr=False)
    detection: Detection = dataclasses.field(repr=False)
    _frame: np.ndarray | None = dataclasses.field(default=None, init=False, repr=False)

    @property
    def time(self) -> float:
        """Seconds since the source's first frame."""
        return self.decoded.time

    @property
    def frame(self) -> np.ndarray:
        """The picture, as 8-bit BGR or 16-bit grey. It is the caller's own, to keep or to draw on."""
        if self._frame is None:
            self._frame = self.decoded.image.copy()
        return self._frame

    @property
    def mask(self) -> np.ndarray:
        """255 for foreground and 0 for background, at the frame's size."""
        return self.detection.mask


class Results(Iterator[Result]):
    """What `process` returns. The source is released at its end, by `close`, or when this is dropped."""

    def __init__(
        self, results: Iterator[Result], subtractor: Subtractor, zones: Zones, source: Source | None
    ) -> None:
        self._results, self.subtractor, self.zones, self.source = results, subtractor, zones, source
        self._release = weakref.finalize(self, source.close if source else lambda: None)

    def __next__(self) -> Result:
        try:
            return next(self._results)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Release the file or camera."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def process(
    source: SourceName | Iterable[np.ndarray],
    *,
    subtractor: Subtractor | None = None,
    watch: Mapping[str, Shape] | None = None,
    ignore: Mapping[str, Shape] | None = None,
    **settings: Any,
) -> Results:
    """Give a `Result` for each frame of a file, folder of images, camera index, URL or iterable of frames.

    `settings` are those of `Subtractor`, and `start`, `duration`, `camera_size`, `camera_fps` and `timeout`.
    Pass `subtractor` to go on with a model that exists. `watch` and `ignore` map the names of zones to
    polygons or mask images. Raises `bgsub.Error` if the source cannot be read.
    """
    reading, model = _split(settings)
    zones = Zones.of(watch, ignore)
    if isinstance(source, (bool, bytes)) or not isinstance(source, (int, os.PathLike, Iterable)):
        raise TypeError(f"source must be a path, URL, camera index or iterable of frames, not {source!r:.40}")
    if isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)):
        raise ValueError("source is one image; give a sequence of frames, or use Subtractor.apply")
    if subtractor is None:
        subtractor = Subtractor(**model)
    elif model:
        subtractor.configure(**model)
    if not isinstance(source, (int, str, os.PathLike)):
        return Results(_results_of_arrays(source, subtractor, zones, reading), subtractor, zones, None)
    opened = Source(source, reading, fps=stated_fps(subtractor, model))
    return Results(results_of(opened, subtractor, zones), subtractor, zones, opened)


def results_of(source: Source, subtractor: Subtractor, zones: Zones | None = None) -> Iterator[Result]:
    """Run the model on the calling thread, while the source reads ahead on its own.

    `zones.replace` takes effect from the next frame on, even if there were no zones at first.
    """
    if source.info.live:
        _warm_up(source, subtractor)
    for index, frame in enumerate(source):
        if frame.resized and not subtractor.frozen:
            subtractor.reset()
        detection = subtractor.detect(frame.image, frame.time)
        yield Result(index, frame, zones.applied(detection, frame.size) if zones else detection)


def stated_fps(subtractor: Subtractor, settings: Mapping[str, Any]) -> float | None:
    """The rate that the user chose, now or for a saved model. It comes before a raw stream's own."""
    fps = subtractor.settings.fps
    return fps if "fps" in settings or fps != DEFAULT_FPS else None


def _split(settings: dict[str, Any]) -> tuple[SourceSettings, dict[str, Any]]:
    reading, model = ([spec.name for spec in kind.specs()] for kind in (SourceSettings, ModelSettings))
    for name in settings.keys() - {*reading, *model}:
        raise TypeError(unknown_name(name, reading + model))
    return (
        SourceSettings(**{name: settings[name] for name in reading if name in settings}),
        {name: settings[name] for name in model if name in settings},
    )


def _warm_up(source: Source, subtractor: Subtractor) -> None:
    """Load the kernels before the clock starts, or a recording would open with a frozen picture."""
    shape = source.info.height, source.info.width
    image = np.zeros(shape, np.uint16) if source.info.deep else np.zeros((*shape, 3), np.uint8)
    spare = Subtractor(**dataclasses.asdict(subtractor.settings))
    spare.apply(image)
    image[: shape[0] // 4, : shape[1] // 4] = 255
    spare.apply(image)


def _results_of_arrays(
    images: Iterable[np.ndarray], subtractor: Subtractor, zones: Zones, reading: SourceSettings
) -> Iterator[Result]:
    """The caller's frames are read on the caller's thread, one at a time, and copied: buffers get reused."""
    fps, indices = subtractor.settings.fps, itertools.count()
    for place, image in enumerate(images):
        if place / fps >= reading.start + reading.duration - TIME_SLACK:
            return
        if place / fps >= reading.start - TIME_SLACK:
            image = image.copy() if isinstance(image, np.ndarray) else image
            detection = subtractor.detect(image, place / fps)
            size = image.shape[1], image.shape[0]
            frame = Frame(place / fps, 1 / fps, size, functools.partial(as_frame_image, image))
            yield Result(next(indices), frame, zones.applied(detection, size))
