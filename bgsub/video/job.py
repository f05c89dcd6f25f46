"""One source, one pass, any number of outputs."""

import contextlib
import copy
import dataclasses
import functools
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bgsub.errors import Error
from bgsub.media.files import absolute
from bgsub.media.frames import StreamInfo, as_frame_image
from bgsub.media.handoff import Handoff
from bgsub.media.images import read_image
from bgsub.media.names import SourceName, shown_name
from bgsub.media.settings import SourceSettings
from bgsub.media.source import Needs, Source
from bgsub.video.event_settings import EventSettings
from bgsub.video.events import EventFinder, Motion
from bgsub.video.outputs import Opening, Output
from bgsub.video.pipeline import results_of, shrinking_for, stated_fps
from bgsub.video.result import Result
from bgsub.video.subtractor import Subtractor
from bgsub.video.zones import Zones


@dataclasses.dataclass(frozen=True)
class Summary:
    """What a job did."""

    name: str
    info: StreamInfo
    frames: int
    dropped: int
    events: int | None  # if they were looked for
    seconds: float
    complete: bool  # False if a file was stopped before its end
    failed_parts: int
    written: list[str]


# Given the open source and its results, passes the results on; a progress bar, for instance.
Watcher = Callable[[Source, Iterable[Result]], Iterable[Result]]
_Seen = tuple[Result, Motion | None]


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
    events: EventSettings = dataclasses.field(default_factory=EventSettings)
    later_parts: Sequence[str] | None = None  # with these, the source is one recording
    folder: str | None = None  # where the source's path starts, if not in the current folder
    must_end: bool = False  # other jobs wait for it

    @property
    def name(self) -> str:
        """For messages."""
        return shown_name(self.source) + (f" and {len(self.later_parts)} more" if self.later_parts else "")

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

    def anchored(self) -> "Job":
        """The same job, for a process that has another current folder."""
        outputs = copy.deepcopy(self.outputs)
        for output in outputs:
            output.path = absolute(output.path)
        return dataclasses.replace(
            self,
            outputs=outputs,
            load_model=self.load_model and absolute(self.load_model),
            plate=self.plate and absolute(self.plate),
            folder=str(Path.cwd()),
        )

    def run(self, stop: threading.Event | None = None, watch: Watcher | None = None) -> Summary:
        """Write the outputs. Setting `stop` ends it in good order, and a failure leaves no output."""
        subtractor, began = self.subtractor(), time.perf_counter()
        with self._open(subtractor, stop) as source, contextlib.ExitStack() as on_failure:
            if self.must_end and source.info.live and math.isinf(self.reading.duration):
                advice = "give --jobs for all to run at once, or a --duration"
                raise Error(f"{source.name}: has no end, so the other sources would never start; {advice}")
            for output in self.outputs:
                output.open(Opening(source.name, source.info, self.reading.step, subtractor))
                on_failure.callback(output.abandon)
            results = results_of(source, subtractor, self.zones)
            frames, events = self._feed(watch(source, results) if watch else results, source)
            complete = (source.finished or source.info.live) and frames > 0
            written = self._finish(complete) if frames else []
            if frames:
                on_failure.pop_all()
        seconds = time.perf_counter() - began
        return Summary(
            self.name,
            source.info,
            frames,
            source.dropped,
            events,
            seconds,
            complete,
            source.failed_parts,
            written,
        )

    def _open(self, subtractor: Subtractor, stop: threading.Event | None) -> Source:
        outputs = self.outputs
        full_size = self.load_model or self.plate or any(output.wants_mask for output in outputs)
        needs = Needs(
            None if full_size else shrinking_for(subtractor),
            detail=any(output.wants_detail for output in outputs),
            spacing=self.events.spacing if all(output.wants_motion for output in outputs) else 0,
            members=any(output.wants_members for output in outputs),
            patience=self.events.gap if any(output.wants_motion for output in outputs) else math.inf,
        )
        fps, sound = stated_fps(subtractor, self.settings), any(output.wants_sound for output in outputs)
        recording = (self.source, *self.later_parts) if self.later_parts else self.source
        return Source(
            recording, self.reading, fps=fps, sound=sound, stop=stop, needs=needs, folder=self.folder
        )

    def _feed(self, results: Iterable[Result], source: Source) -> tuple[int, int | None]:
        """Return how many frames there were and, if they were looked for, how many events."""
        wanted = any(output.wants_motion for output in self.outputs)
        finder = EventFinder(self.events, source.name) if wanted else None
        frames = events = 0
        with contextlib.ExitStack() as stack:
            takers = [
                stack.enter_context(_Feed(output, source.queue_depth)).put
                if output.threaded
                else functools.partial(_give, output)
                for output in self.outputs
            ]
            try:
                for result in results:
                    motion = finder.see(result) if finder else None
                    frames, events = frames + result.decoded.count, events + bool(motion and motion.ended)
                    for take in takers:
                        take((result, motion))
            except ValueError as error:  # the frames do not fit the model, the plate or the zones
                origin = f" (with {self.load_model or self.plate})" if self.load_model or self.plate else ""
                raise Error(f"{source.name}{origin}: {error}") from error
        if last := finder and finder.finish():
            for output in self.outputs:
                output.ended(last)
        return frames, events + bool(last) if finder else None

    def _finish(self, complete: bool) -> list[str]:
        for output in self.outputs:
            output.close()
        return [name for output in self.outputs if (name := output.finish(complete))]


def _give(output: Output, seen: _Seen) -> None:
    result, motion = seen
    if motion and motion.ended:
        output.ended(motion.ended)
    if result.decoded.lost:
        output.interrupted()
    else:
        output.write(result, motion)


class _Feed:
    """Calls an output's `write` on a thread of its own, and brings its failure back to the job's."""

    def __init__(self, output: Output, depth: int) -> None:
        self._output = output
        self._queue: Handoff[_Seen] = Handoff(depth)
        self._thread = threading.Thread(target=self._write_all, name="bgsub-output", daemon=True)

    def put(self, seen: _Seen) -> None:
        if not self._queue.put(seen) and self._queue.failure:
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
            while (seen := self._queue.take()) is not None:
                _give(self._output, seen)
        except BaseException as failure:
            self._queue.end(failure, drop=True)
