"""`Subtractor`: one frame in, one mask out."""

import dataclasses
import math
import numbers
import os
import threading
from typing import Any, NamedTuple, Self

import numpy as np

from bgsub.errors import Error
from bgsub.media.archive import read_archive, write_archive
from bgsub.media.files import PathLike
from bgsub.threads import usable_cores
from bgsub.video import frames
from bgsub.video.detection import Detection
from bgsub.video.model.engine import Engine
from bgsub.video.model.scaling import Geometry, shrink
from bgsub.video.model.state import State
from bgsub.video.settings import ModelSettings

_KIND, _VERSION = "background model", 1

# A plate counts as this many frames, enough for the model to trust it over the frames that follow.
_PLATE_FRAMES = 8


class _Scene(NamedTuple):
    """The frames that a model was started on, and the model."""

    geometry: Geometry
    window: frames.Window
    dtype: np.dtype
    grey: bool
    engine: Engine

    def is_gone(self, pixels: np.ndarray) -> bool:
        return self.engine.lost or frames.has_left(pixels, self.window)


class Subtractor:
    """Learns the background of a video, and marks what is not background in each frame.

    Every field of `ModelSettings` is an optional keyword. While `frozen`, it decides but does not learn.
    """

    def __init__(self, **settings: Any) -> None:
        self.frozen = False
        self._settings = ModelSettings().changed(**settings)
        self._scene: _Scene | None = None
        self._time: float | None = None
        self._cores = usable_cores()
        self._lock = threading.RLock()

    @property
    def settings(self) -> ModelSettings:
        return self._settings

    def configure(self, **settings: Any) -> None:
        """Change settings and keep what was learned. `modes` and `resolution` need a `reset` first."""
        with self._lock:
            changed = self._settings.changed(**settings)
            for name in "modes", "resolution":
                if self._scene and getattr(changed, name) != getattr(self._settings, name):
                    raise ValueError(
                        f"{name} must stay {getattr(self._settings, name)!r}, as the model was learned"
                    )
            self._settings = changed

    def apply(self, frame: np.ndarray, time: float | None = None) -> np.ndarray:
        """The frame's mask: 255 on the foreground, else 0. Give `time` in seconds where the rate varies."""
        return self.detect(frame, time).mask

    def detect(self, frame: np.ndarray, time: float | None = None) -> Detection:
        """Like `apply`, with the shadows, the soft probability and the moving parts beside the mask."""
        pixels = frames.checked(frame)
        with self._lock:
            seconds = self._seconds_until(time)
            if self._scene:
                self._check_size(self._scene.geometry, pixels)
            if not self._scene or (not self.frozen and self._scene.is_gone(pixels)):
                self._scene = self._new_scene(frame, pixels)
            self._time = None if time is None else float(time)
            return self._step(self._scene, pixels, seconds, self.frozen)

    def background(self) -> np.ndarray:
        """The empty scene, with the frames' size and depth, in BGR or grey."""
        with self._lock:
            if not self._scene:
                raise ValueError("there is no background before the first frame")
            geometry, window, dtype, grey, engine = self._scene
            colours = engine.background()
        picture = frames.restored(np.ascontiguousarray(colours[..., 0]) if grey else colours, window, dtype)
        return geometry.stretched(picture)

    def reset(self, plate: np.ndarray | None = None) -> None:
        """Forget everything. With `plate`, a picture of the empty scene, start from that."""
        with self._lock:
            scene = None
            if plate is not None:
                pixels = frames.checked(plate)
                scene = self._new_scene(plate, pixels)
                for _ in range(_PLATE_FRAMES):
                    self._step(scene, pixels, 1 / self._settings.fps, frozen=False)
            self._scene, self._time = scene, None

    def save(self, path: PathLike) -> None:
        """Write the settings and the model. The file is whole or not there."""
        write_archive(path, _KIND, _VERSION, *self.__getstate__())

    @classmethod
    def load(cls, path: PathLike, **settings: Any) -> Self:
        """Go on from a saved model, with its settings except for those given here."""
        stored = read_archive(path, _KIND, _VERSION)
        subtractor = cls.__new__(cls)
        try:
            subtractor.__setstate__(stored)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise Error(f"{os.fspath(path)}: is a damaged model: {error}") from error
        subtractor.configure(**{"threads": None, **settings})
        return subtractor

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        with self._lock:
            header = {
                "settings": dataclasses.asdict(self._settings),
                "frozen": bool(self.frozen),
                "time": self._time,
            }
            if not self._scene:
                return header, {}
            geometry, window, dtype, grey, engine = self._scene
            scene = {"geometry": list(geometry), "window": list(window), "dtype": dtype.name, "grey": grey}
            return {**header, **scene}, {name: array.copy() for name, array in engine.state._asdict().items()}

    def __setstate__(self, stored: tuple[dict[str, Any], dict[str, np.ndarray]]) -> None:
        header, arrays = stored
        Subtractor.__init__(self, **header["settings"])
        self.frozen = bool(header["frozen"])
        self._time = None if header["time"] is None else float(header["time"])
        if "geometry" in header:
            geometry, window = (
                Geometry(*map(int, header["geometry"])),
                frames.Window(*map(float, header["window"])),
            )
            dtype = np.dtype(header["dtype"])
            if not (
                geometry.is_possible() and 0 < window.high - window.low < math.inf and dtype.kind in "uf"
            ):
                raise ValueError("its frame size, levels or type are impossible")
            engine = Engine(State.of(arrays, *geometry.padded, self._settings.modes), geometry.scale)
            self._scene = _Scene(geometry, window, dtype, bool(header["grey"]), engine)

    def _seconds_until(self, time: float | None) -> float:
        """A clock that stands or steps back, as at a new file, counts as one frame's time."""
        if time is None:
            return 1 / self._settings.fps
        if not isinstance(time, numbers.Real):
            raise TypeError(f"time must be a number of seconds, not {time!r}")
        if not math.isfinite(time):
            raise ValueError(f"time must be finite, not {time!r}")
        # Rounded, so that the times of a steady video give the very masks of its `fps`.
        seconds = 0 if self._time is None else round(float(time) - self._time, 9)
        return seconds if seconds > 0 else 1 / self._settings.fps

    @staticmethod
    def _check_size(geometry: Geometry, pixels: np.ndarray) -> None:
        if pixels.shape[:2] != geometry[:2]:
            raise ValueError(
                f"the frame size is {pixels.shape[1]}x{pixels.shape[0]}, "
                f"but the model was learned at size {geometry.width}x{geometry.height}"
            )

    def _new_scene(self, frame: np.ndarray, pixels: np.ndarray) -> _Scene:
        geometry = Geometry.of(pixels.shape[0], pixels.shape[1], self._settings.resolution)
        engine = Engine(State.blank(*geometry.padded, self._settings.modes), geometry.scale)
        return _Scene(geometry, frames.window_for(pixels), frame.dtype, pixels.ndim == 2, engine)

    def _step(self, scene: _Scene, pixels: np.ndarray, seconds: float, frozen: bool) -> Detection:
        threads = self._settings.threads or self._cores
        frame = frames.as_bytes(pixels, scene.window)
        picture = shrink(frame, scene.geometry, threads)
        verdict = scene.engine.step(picture, round(seconds, 6) or 1e-6, self._settings, threads, frozen)
        return Detection(verdict, picture, frame, scene.geometry)
