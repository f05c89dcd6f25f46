"""The model's arrays: what it has learned, which a saved model holds, and the scratch of one frame."""

import itertools
import math
from typing import NamedTuple, Self

import numpy as np

from bgsub.lanes import (
    LANES,
    aligned_zeros,
)
from bgsub.video.model import cells, mixture, shake
from bgsub.video.model.features import FEATURES
from bgsub.video.model.lighting import BAND_ROWS
from bgsub.video.model.scaling import WORKING_PIXELS

MAX_MODEL_BYTES = 8 * 2**30

# The fields of `history`.
SAMPLES, STILL_TIME, COVERED_TIME, SIDE, FLICKER = range(5)

# The entries of `clocks`.
FRAMES, LOST_TIME, SHIFTED_TIME, SHIFT_Y, SHIFT_X = range(5)

# What the regions of a mask are judged to be. A doubted one is left out of the mask, but is still watched.
DOUBTED, KEPT, SURE = 1, 2, 255


def coarseness(height: int, width: int) -> int:
    """How many times finer than the usual working size a model is, so that its cells can grow to match."""
    return max(1, math.isqrt(height * width // WORKING_PIXELS))


def _layout(height: int, width: int, modes: int) -> dict[str, tuple[tuple[int, ...], type]]:
    cell = LANES * coarseness(height, width)
    return {
        "modes": ((height, width // LANES, modes * mixture.FIELDS * LANES), np.float32),
        "plate": ((mixture.FIELDS, height, width), np.uint8),
        "history": ((height, 5, width), np.float32),
        "anchor": ((3, height, width), np.uint8),
        "buried": ((height, width), np.uint8),
        "grades": ((height, width), np.uint8),
        "light": ((-(-height // cell), -(-width // cell), 3), np.float32),
        "probes": ((shake.PROBE_GRID**2, 3), np.int64),
        "waited": ((height,), np.float64),
        "clocks": ((5,), np.float64),
    }


class State(NamedTuple):
    """All that one frame leaves for the next, at the padded working size."""

    modes: np.ndarray  # every pixel's mixture
    plate: np.ndarray  # its heaviest mode, in bytes
    history: np.ndarray  # each pixel's counts and timers
    anchor: np.ndarray  # the colour that each foreground pixel had when it last changed
    buried: np.ndarray  # 255 where the plate is known to show an object that is still there
    grades: np.ndarray  # the last frame's
    light: np.ndarray  # the gains of each cell
    probes: np.ndarray  # where shake is measured
    waited: np.ndarray  # seconds since each row learned
    clocks: np.ndarray

    @classmethod
    def blank(cls, height: int, width: int, modes: int) -> Self:
        layout = _layout(height, width, modes)
        size = sum(math.prod(shape) * np.dtype(kind).itemsize for shape, kind in layout.values())
        if size > MAX_MODEL_BYTES:
            raise ValueError(
                f"a model of {width}x{height} pixels with {modes} modes would take {size / 2**30:.1f} GiB, "
                f"over the limit of {MAX_MODEL_BYTES // 2**30} GiB; use resolution='auto'"
            )
        state = cls(**{name: aligned_zeros(shape, kind) for name, (shape, kind) in layout.items()})
        state.light[:] = 1
        return state

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray], height: int, width: int, modes: int) -> Self:
        """A copy of stored arrays. Kernels trust their input, so raise ValueError unless all is in order."""
        for name, (shape, kind) in _layout(height, width, modes).items():
            array = arrays.get(name)
            if array is None or array.shape != shape or array.dtype != kind or not np.isfinite(array).all():
                raise ValueError(f"its array {name!r} is missing, misshapen or not finite")
        state = cls.blank(height, width, modes)
        for name, array in state._asdict().items():
            array[:] = arrays[name]
        if (
            not shake.fit_inside(state.probes, height, width)
            or state.light.min() <= 0
            or state.clocks[FRAMES] < 1
        ):
            raise ValueError("it holds values that no model can have")
        return state

    def move(self, dy: int, dx: int) -> None:
        """Follow a camera that now looks `(dy, dx)` aside. What has come into view is learned afresh."""
        height, width = self.grades.shape
        rows, columns = np.arange(height) - dy, np.arange(width) - dx
        fields = [*itertools.chain(*mixture.by_pixel(self.modes)), *self.history.swapaxes(0, 1)]
        for field in *fields, self.buried, self.grades, *self.plate, *self.anchor:
            moved = field.reshape(height, width).take(rows, 0, mode="clip").take(columns, 1, mode="clip")
            field[:] = moved.reshape(field.shape)
        samples = self.history[:, SAMPLES]
        samples[(rows < 0) | (rows >= height)] = 0
        samples[:, (columns < 0) | (columns >= width)] = 0


class Scratch(NamedTuple):
    """What the stages hand to each other. Most stay zero where nothing happens, and are not touched there."""

    planes: np.ndarray  # the frame's features
    cells: np.ndarray  # how each cell compares with the plate
    gain: np.ndarray  # the light, for each band of rows
    fine: np.ndarray  # each pixel's evidence
    wide: np.ndarray  # evidence summed over each band of rows
    active: np.ndarray  # the tiles of each band that hold evidence
    pooled: np.ndarray  # the wide evidence, averaged over a window
    settled: np.ndarray  # foreground that has stopped changing
    guarded: np.ndarray  # foreground that must not be learned

    @classmethod
    def beside(cls, state: State) -> Self:
        height, width = state.grades.shape
        bands = -(-height // BAND_ROWS)
        return cls(
            planes=aligned_zeros((FEATURES, height, width), np.uint8),
            cells=aligned_zeros((*state.light.shape[:2], cells.FIELDS), np.float32),
            gain=aligned_zeros((3, bands, width), np.uint16),
            fine=aligned_zeros((2, height, width), np.uint8),
            wide=aligned_zeros((3, bands, width), np.float32),
            active=aligned_zeros((bands, width // LANES), np.bool_),
            pooled=aligned_zeros((bands, width), np.int16),
            settled=aligned_zeros((height, width), np.uint8),
            guarded=aligned_zeros((height, width), np.uint8),
        )
