"""From a source to masks: `process` gives results, and `scan` gives events."""

import dataclasses
import functools
import itertools
import math
import os
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from bgsub.media.frames import Frame, as_frame_image
from bgsub.media.names import SourceName
from bgsub.media.playback import TIME_SLACK
from bgsub.media.settings import DEFAULT_FPS, SourceSettings
from bgsub.media.source import Needs, Source
from bgsub.settings import Settings, unknown_name
from bgsub.video.event_settings import EventSettings
from bgsub.video.events import Event, EventFinder
from bgsub.video.model.scaling import Geometry
from bgsub.video.result import Result
from bgsub.video.settings import ModelSettings
from bgsub.video.subtractor import Subtractor
from bgsub.video.zones import Shape, Zones

AnySource = SourceName | Sequence[str | os.PathLike[str]] | Iterable[np.ndarray]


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
    source: AnySource,
    *,
    subtractor: Subtractor | None = None,
    watch: Mapping[str, Shape] | None = None,
    ignore: Mapping[str, Shape] | None = None,
    **settings: Any,
) -> Results:
    """Give a `Result` for each frame of a file, folder of images, camera index, URL or iterable of frames.

    A list of files is one recording in parts. `settings` are those of `Subtractor`, and `start`, `duration`,
    `step`, `camera_size`, `camera_fps` and `timeout`. Pass `subtractor` to go on with a model that exists.
    `watch` and `ignore` map the names of zones to polygons or mask images. Raises `bgsub.Error` if the source
    cannot be read.
    """
    reading, model = _split(settings, SourceSettings, ModelSettings)
    subtractor = _configured(subtractor, model)
    return _results(source, subtractor, Zones.of(watch, ignore), SourceSettings(**reading), model, Needs())


def scan(
    source: AnySource,
    *,
    subtractor: Subtractor | None = None,
    watch: Mapping[str, Shape] | None = None,
    ignore: Mapping[str, Shape] | None = None,
    **settings: Any,
) -> Generator[Event, None, None]:
    """Give each `Event` as it ends. It takes what `process` takes, and the settings of events.

    Those are `min_length`, `gap`, `min_size`, `max_size`, `min_travel` and `scan_fps`.
    """
    reading, model, events = _split(settings, SourceSettings, ModelSettings, EventSettings)
    zones, chosen = Zones.of(watch, ignore), EventSettings(**events)
    is_new, subtractor = subtractor is None, _configured(subtractor, model)
    needs = Needs(
        shrinking_for(subtractor) if is_new else None,
        detail=False,
        spacing=chosen.spacing,
        patience=chosen.gap,
    )
    results = _results(source, subtractor, zones, SourceSettings(**reading), model, needs)
    return _events(results, EventFinder(chosen, results.source.name if results.source else "frames"))


def shrinking_for(subtractor: Subtractor) -> Callable[[tuple[int, int]], int]:
    """Has the source shrink its pictures to the working size. The model must be new, and gives no masks."""
    return lambda size: Geometry.of(size[1], size[0], subtractor.settings.resolution).scale


def results_of(source: Source, subtractor: Subtractor, zones: Zones | None = None) -> Iterator[Result]:
    """Run the model on the calling thread, while the source reads ahead on its own.

    `zones.replace` takes effect from the next frame on, even if there were no zones at first.
    """
    if (factor := source.shrunk_by) > 1:
        subtractor.configure(min_area=math.ceil(subtractor.settings.min_area / factor**2))
    if source.info.live:
        _warm_up(source, subtractor)
    index = 0
    for frame in source:
        if not frame.lost:
            if frame.resized and not subtractor.frozen:
                subtractor.reset()
            detection = subtractor.detect(frame.shrunk(factor), frame.time)
            detection = zones.applied(detection, frame.size, factor) if zones else detection
        yield Result(index, frame, detection, factor)
        index += frame.count


def stated_fps(subtractor: Subtractor, settings: Mapping[str, Any]) -> float | None:
    """The rate that the user chose, now or for a saved model. It comes before a raw stream's own."""
    fps = subtractor.settings.fps
    return fps if "fps" in settings or fps != DEFAULT_FPS else None


def _split(settings: dict[str, Any], *kinds: type[Settings]) -> list[dict[str, Any]]:
    names = [[spec.name for spec in kind.specs()] for kind in kinds]
    known = list(itertools.chain(*names))
    for name in settings.keys() - known:
        raise TypeError(unknown_name(name, known))
    return [{name: settings[name] for name in own if name in settings} for own in names]


def _configured(subtractor: Subtractor | None, model: dict[str, Any]) -> Subtractor:
    if subtractor is None:
        return Subtractor(**model)
    subtractor.configure(**model)
    return subtractor


def _results(
    source: Any,
    subtractor: Subtractor,
    zones: Zones,
    reading: SourceSettings,
    model: dict[str, Any],
    needs: Needs,
) -> Results:
    if isinstance(source, (bool, bytes)) or not isinstance(source, (int, os.PathLike, Iterable)):
        raise TypeError(f"source must be a path, URL, camera index or iterable of frames, not {source!r:.40}")
    if isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)):
        raise ValueError("source is one image; give a sequence of frames, or use Subtractor.apply")
    if isinstance(source, (list, tuple)) and source and isinstance(source[0], (str, os.PathLike)):
        source = tuple(map(os.fspath, source))
    elif not isinstance(source, (int, str, os.PathLike)):
        step = max(reading.step, math.ceil(needs.spacing * subtractor.settings.fps))
        results = _results_of_arrays(source, subtractor, zones, reading.changed(step=step))
        return Results(results, subtractor, zones, None)
    opened = Source(source, reading, fps=stated_fps(subtractor, model), needs=needs)
    return Results(results_of(opened, subtractor, zones), subtractor, zones, opened)


def _events(results: Results, finder: EventFinder) -> Generator[Event, None, None]:
    with results:
        for result in results:
            if finding := finder.see(result).ended:
                yield finding.event
    if finding := finder.finish():
        yield finding.event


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
    fps = subtractor.settings.fps
    first = math.ceil((reading.start - TIME_SLACK) * fps)
    for place, image in enumerate(images):
        if place / fps >= reading.start + reading.duration - TIME_SLACK:
            return
        if place >= first and (place - first) % reading.step == 0:
            image = image.copy() if isinstance(image, np.ndarray) else image
            detection = subtractor.detect(image, place / fps)
            size, picture = (image.shape[1], image.shape[0]), functools.partial(as_frame_image, image)
            frame = Frame(place / fps, reading.step / fps, size, picture, count=reading.step)
            yield Result(place - first, frame, zones.applied(detection, size))
