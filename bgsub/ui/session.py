"""The live source and its model. They run on a thread of their own, whether or not a tab is open."""

import math
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from bgsub.errors import Error
from bgsub.media.names import camera_of, shown_name, template_path
from bgsub.media.source import Source
from bgsub.ui.recorder import Recorder
from bgsub.ui.views import Moment, Painter, Scenery
from bgsub.video.job import Job
from bgsub.video.pipeline import results_of, stated_fps

# A frame that comes later than this after the countdown may show the user again.
_CAPTURE_WINDOW_SECONDS = 2.0


class LiveSession:
    """`job` names the source and how the model starts. Recordings go into `folder`."""

    def __init__(self, job: Job, scenery: Scenery, folder: Path) -> None:
        self.job, self.folder, self.name = job, folder, shown_name(job.source)
        # Someone who sits at a camera must not fade, and is in the picture from the first frame.
        at_camera = camera_of(job.source) is not None and not job.load_model
        self.subtractor = job.subtractor()
        if at_camera and "hold" not in job.settings:
            self.subtractor.configure(hold=math.inf)
        self.first_settings = self.subtractor.settings
        self.offers_capture = at_camera and not job.plate
        self.captures = 0
        self.painter = Painter(self.subtractor, scenery)
        self.source: Source | None = None
        self.latest: Moment | None = None
        self.recordings: list[Recorder] = []
        self.listeners: set[Callable[[], object]] = set()  # called on the model's thread, after each frame
        self.ended = threading.Event()
        self.failure: Exception | None = None
        self._capture_at: float | None = None
        self._thread = threading.Thread(target=self._run, name="bgsub-live", daemon=True)
        self._lock = threading.Lock()

    def start(self) -> None:
        """Open the source, unless it is open. Raises `bgsub.Error` if it cannot be read."""
        with self._lock:
            if self.source is None:
                fps = stated_fps(self.subtractor, self.job.settings)
                self.source = Source(self.job.source, self.job.reading, fps=fps, sound=True, loop=True)
                self._thread.start()

    def close(self) -> None:
        """Release the source, and finish a recording."""
        if self.source:
            self.source.close()
            self._thread.join()

    @property
    def state(self) -> str:
        """One of idle, starting, live, lost and ended."""
        if self.source is None:
            return "idle"
        if self.ended.is_set():
            return "ended"
        if self.latest is None:
            return "starting"
        return "live" if self.source.connected else "lost"

    @property
    def countdown(self) -> float | None:
        """Seconds until the empty scene is captured, if that was asked for."""
        left = -math.inf if (due := self._capture_at) is None else due - time.monotonic()
        return max(left, 0) if left > -_CAPTURE_WINDOW_SECONDS else None

    @property
    def recorder(self) -> Recorder | None:
        """The recording that is running."""
        return self.recordings[-1] if self.recordings and self.recordings[-1].running else None

    def moment(self) -> Moment:
        """The newest frame. Raises `bgsub.Error` before the first."""
        if self.latest is None:
            raise Error(f"{self.name}: has given no picture yet")
        return self.latest

    def file_stem(self) -> str:
        """A name for what is saved now."""
        return f"{template_path(self.job.source).stem[:80]}-{time.strftime('%Y%m%d-%H%M%S')}"

    def capture(self, seconds: float | None) -> None:
        """Start again from the frame that comes in so many seconds. None calls it off, and the offer too."""
        self._capture_at = None if seconds is None else time.monotonic() + seconds
        self.offers_capture = False

    def reset(self) -> None:
        """Forget the scene, and learn it again."""
        self.subtractor.frozen = False
        self.subtractor.reset()

    def record(self, view: str | None) -> None:
        """Start to record a view, unless a recording is running. None stops it."""
        with self._lock:
            if (recorder := self.recorder) and view is None:
                recorder.stop()
            elif view and not recorder:
                if self.source is None or self.ended.is_set():
                    raise Error(f"{self.name}: is not running")
                transparent = self.painter.scenery.backdrop is None
                self.recordings.append(
                    Recorder(self.folder / self.file_stem(), self.source.info, view, transparent)
                )

    def model_file(self) -> bytes:
        """What `Subtractor.save` writes."""
        self.moment()
        with tempfile.TemporaryDirectory() as folder:
            self.subtractor.save(path := Path(folder, "model.npz"))
            return path.read_bytes()

    def _run(self) -> None:
        assert self.source is not None
        try:
            for result in results_of(self.source, self.subtractor, self.job.zones):
                self._publish(Moment(result, self.painter))
        except ValueError as error:  # the frames do not fit the model, the plate or a zone
            self.failure = Error(f"{self.name}: {error}")
        except Exception as error:
            self.failure = error
        finally:
            self.source.close()
            self.ended.set()
            self.record(None)

    def _publish(self, moment: Moment) -> None:
        self.latest = moment
        for listener in tuple(self.listeners):
            listener()
        if recorder := self.recorder:
            recorder.offer(moment)
        if self.countdown == 0:
            self.subtractor.reset(moment.result.decoded.image)
            self._capture_at = None
            self.captures += 1
