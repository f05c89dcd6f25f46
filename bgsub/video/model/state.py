"""Everything that the model has learned: what a saved model holds."""

import dataclasses
from typing import Self

import numpy as np

from bgsub.lanes import LANES
from bgsub.video.model import learning, mixture, shake
from bgsub.video.model.scaling import WORKING_PIXELS

MAX_MODEL_BYTES = 8 * 2**30

# The entries of `clocks`.
FRAMES, LOST_TIME, SHIFTED_TIME, SHIFT_Y, SHIFT_X = range(5)


def coarseness(height: int, width: int) -> int:
    """How many times finer than the usual working size a model is, so that cells and searches can grow."""
    return max(1, int((height * width / WORKING_PIXELS) ** 0.5))


def layout(height: int, width: int, modes: int) -> dict[str, tuple[tuple[int, ...], type]]:
    """The shape and type of each array of a `State`, for a padded working size."""
    cell = LANES * coarseness(height, width)
    return {
        "modes": ((height, modes, mixture.FIELDS, width), np.float32),
        "plate": ((mixture.FIELDS, height, width), np.uint8),
        "history": ((height, learning.HISTORY_FIELDS, width), np.float32),
        "buried": ((height, width), np.uint8),
        "anchor": ((3, height, width), np.uint8),
        "last": ((height, width), np.uint8),
        "light": ((-(-height // cell), -(-width // cell), 3), np.float32),
        "probes": ((shake.PROBE_GRID**2, 3), np.int64),
        "waited": ((height,), np.float64),
        "clocks": ((5,), np.float64),
    }


@dataclasses.dataclass
class State:
    modes: np.ndarray  # every pixel's mixture
    plate: np.ndarray  # its heaviest mode, in bytes
    history: np.ndarray  # each pixel's counts and timers
    buried: np.ndarray  # where the plate is known to show an object that is still there
    anchor: np.ndarray  # the colour that each foreground pixel had when it last changed
    last: np.ndarray  # the last mask
    light: np.ndarray  # the gains of each cell
    probes: np.ndarray  # where shake is measured
    waited: np.ndarray  # seconds since each row learned
    clocks: np.ndarray

    @classmethod
    def blank(cls, height: int, width: int, modes: int) -> Self:
        arrays = layout(height, width, modes)
        size = sum(np.prod(shape, dtype=float) * np.dtype(kind).itemsize for shape, kind in arrays.values())
        if size > MAX_MODEL_BYTES:
            raise ValueError(
                f"a model of {width}x{height} pixels with {modes} modes would take {size / 2**30:.1f} GiB, "
                f"over the limit of {MAX_MODEL_BYTES // 2**30} GiB; use resolution='auto'"
            )
        state = cls(**{name: np.zeros(shape, kind) for name, (shape, kind) in arrays.items()})
        state.light[:] = 1
        return state

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray], height: int, width: int, modes: int) -> Self:
        """Stored arrays as a state. Kernels trust their input, so raise ValueError unless all is in order."""
        for name, (shape, kind) in layout(height, width, modes).items():
            array = arrays.get(name)
            if array is None or array.shape != shape or array.dtype != kind or not np.isfinite(array).all():
                raise ValueError(f"its array {name!r} is missing, misshapen or not finite")
        return cls(
            **{field.name: np.array(arrays[field.name], order="C") for field in dataclasses.fields(cls)}
        )

    def move(self, dy: int, dx: int) -> None:
        """Follow a camera that now looks `(dy, dx)` aside. What has come into view is learned afresh."""
        height, width = self.last.shape
        rows, columns = np.arange(height) - dy, np.arange(width) - dx
        for name, row_axis in (
            ("modes", 0),
            ("history", 0),
            ("plate", 1),
            ("anchor", 1),
            ("buried", 0),
            ("last", 0),
        ):
            setattr(
                self,
                name,
                getattr(self, name).take(rows, row_axis, mode="clip").take(columns, -1, mode="clip"),
            )
        samples = self.history[:, learning.SAMPLES]
        samples[(rows < 0) | (rows >= height)] = 0
        samples[:, (columns < 0) | (columns >= width)] = 0
