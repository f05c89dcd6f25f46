"""One source, one pass, any number of outputs."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from bgsub.errors import Error
from bgsub.media.frames import StreamInfo, as_frame_image
from bgsub.media.handoff import Handoff, queue_depth
from bgsub.media.images import read_image
from bgsub.media.names import SourceName
from bgsub.media.settings import SourceSettings
from bgsub.media.source import Source
from bgsub.video.outputs import Output
from bgsub.video.pipeline import Result, results_of, stated_fps
from bgsub.video.subtractor import Subtractor
from bgsub.video.zones import Zones


@dataclasses.dataclass(frozen=True)
class Summary:
    """What a job did."""

    name: str
    info: StreamInfo
    frames: int
    dropped: int
    seconds: float
    complete: bool  # False if a file was stopped before its end
    written: list[str]


# Given the open source and its results, passes the results on; a progress bar, for instance.
Watcher = Callable[[Source, Iterable[Result]], Iterable[Result]]


@dataclasses.dataclass(frozen=True)
class Job:
    """All that is needed to process one source. It can be pickled, and runs once."""

    source: SourceName = dataclasses.field(repr=False)  # a URL may hold a password
    outputs: Sequence[Output]
    reading: SourceSettings = dataclasses.field(default_factory=SourceSettings)
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # over those of a loaded model
    load_model: str | None = None
    plate: str | None = None
    frozen: bool | None = None
    zones: Zones = dataclasses.field(default_factory=Zones)

    def subtractor(self) -> Subtractor:
        """The model that the job starts with."""
        if self.load_model:
            subtractor = Subtractor.load(self.load_model, **self.settings)
        else:
            subtractor = Subtractor(**self.settings)
        if self.plate:
            subtractor.reset(as_frame_image(read_image(self.plate)))
        if self.frozen is not None:
            subtractor.frozen = self.frozen
        return subtractor

    def run(self, stop: threading.Event | None = None, watch: Watcher | None = None) -> Summary:
        """Write the outputs. Setting `stop` ends it in good order, and a failure leaves no output."""
        subtractor, began = self.subtractor(), time.perf_counter()
        fps = stated_fps(subtractor, self.settings)
        sound = any(output.wants_sound for output in self.outputs)
        with (
            Source(self.source, self.reading, fps=fps, sound=sound, stop=stop) as source,
            contextlib.ExitStack() as on_failure,
        ):
            for output in self.outputs:
                output.open(source.info, subtractor)
                on_failure.callback(output.abandon)
            results = results_of(source, subtractor, self.zones)
            frames = self._feed(watch(source, results) if watch else results, source)
            complete = source.finished or source.info.live
            written = self._finish(complete) if frames else []
            if frames:
                on_failure.pop_all()
        seconds = time.perf_counter() - began
        return Summary(
            source.name, source.info, frames, source.dropped, seconds, complete and frames > 0, written
        )

    def _feed(self, results: Iterable[Result], source: Source) -> int:
        frames, depth = 0, queue_depth(source.info.width, source.info.height)
        with contextlib.ExitStack() as stack:
            feeds = [stack.enter_context(_Feed(output, depth)) for output in self.outputs if output.per_frame]
            try:
                for result in results:
                    frames += 1
                    for feed in feeds:
                        feed.put(result)
            except ValueError as error:  # the frames do not fit the model or the plate
                origin = f" (with {self.load_model or self.plate})" if self.load_model or self.plate else ""
                raise Error(f"{source.name}{origin}: {error}") from error
        return frames

    def _finish(self, complete: bool) -> list[str]:
        for output in self.outputs:
            output.close()
        return [name for output in self.outputs if (name := output.finish(complete))]


class _Feed:
    """Calls an output's `write` on a thread of its own, and brings its failure back to the job's."""

    def __init__(self, output: Output, depth: int) -> None:
        self._output = output
        self._queue: Handoff[Result] = Handoff(depth)
        self._thread = threading.Thread(target=self._write_all, name="bgsub-output", daemon=True)

    def put(self, result: Result) -> None:
        if not self._queue.put(result) and self._queue.failure:
            raise self._queue.failure

    def __enter__(self) -> "_Feed":
        self._thread.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self._queue.end(drop=failure is not None)
        self._thread.join()
        if self._queue.failure and not failure:
            raise self._queue.failure

    def _write_all(self) -> None:
        try:
            while (result := self._queue.take()) is not None:
                self._output.write(result)
        except BaseException as failure:
            self._queue.end(failure, drop=True)
