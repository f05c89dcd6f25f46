"""One frame's way through the stages, and the mask's way back into learning."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgsub.cleanup.runs import runs_of
from bgsub.lanes import LANES
from bgsub.threads import in_bands
from bgsub.video.model import (
    blobs,
    cleaning,
    evidence,
    features,
    learning,
    lighting,
    pooling,
    shake,
    stillness,
)
from bgsub.video.model.scaling import THREADED_PIXELS, as_rows, shifted
from bgsub.video.model.state import FRAMES, LOST_TIME, SHIFT_X, SHIFT_Y, SHIFTED_TIME, State, coarseness
from bgsub.video.settings import ModelSettings

# A young model's variances are doubted: they count (1 + WARM / frames) times.
WARM = 4.0

# Pixels this near an object do not learn either: they hold its blur and the parts that were missed.
_GUARD = np.ones((9, 9), np.uint8)

GHOST_TURN = 0.1

# The scene is lost when less than this share of it has been recognised for this many seconds.
LOST_SHARE = 0.1
LOST_LIMIT = 0.6

# A camera that has looked aside for this many seconds has moved for good.
_MOVED_SECONDS = 1


class Verdict(NamedTuple):
    """What one frame showed, at the padded working size and in the model's view, `shift` from the frame's."""

    mask: np.ndarray
    moving: np.ndarray
    score: np.ndarray
    shade: np.ndarray
    shift: tuple[int, int]


class Engine:
    """Drives a `State` with BGR pictures of the padded working size. Its own arrays are scratch."""

    def __init__(self, state: State, scale: int) -> None:
        self.state, self._scale = state, scale
        self._shape = height, width = state.last.shape
        self._coarseness = coarseness(height, width)
        bands = -(-height // lighting.BAND_ROWS)
        self._planes = np.empty((features.FEATURES, height, width), np.uint8)
        self._cells = np.empty((*state.light.shape[:2], lighting.CELL_FIELDS), np.float32)
        self._gain = np.empty((3, bands, width), np.uint16)
        self._fine = np.zeros((2, height, width), np.uint8)
        self._wide = np.zeros((4, bands, width), np.float32)
        self._active = np.zeros((bands, width // LANES), np.bool_)
        self._pooled = np.empty((bands, width), np.float32)
        self._threads, self._exposure, self._noise = 1, 1.0, 1.0
        lighting.interpolate(state.light, LANES * self._coarseness, self._gain)

    @property
    def lost(self) -> bool:
        """Whether the camera has shown another scene for a while."""
        return bool(self.state.clocks[LOST_TIME] > LOST_LIMIT)

    def step(
        self, picture: np.ndarray, seconds: float, settings: ModelSettings, threads: int, frozen: bool
    ) -> Verdict:
        """Decide on a picture that comes `seconds` after the last, and learn from it unless frozen."""
        state = self.state
        self._threads = max(1, min(threads, state.last.size // THREADED_PIXELS))
        self._extract(picture)
        if not state.clocks[FRAMES]:
            empty = np.zeros(self._shape, np.uint8)
            self._learn(empty, empty, np.arange(len(empty)), settings)
            self._keep_time(empty, (0, 0), 1, seconds)
            return Verdict(empty, empty, empty, empty, (0, 0))
        shift = self._align(picture) if settings.stabilize else (0, 0)
        intact = self._follow_light()
        labels, score, shade = self._weigh(shift, settings)
        grades, runs = self._clean(labels, score, settings)
        mask, moving, settled, guarded = masks = np.zeros((4, *self._shape), np.uint8)
        stillness.track_motion(
            self._planes,
            state.plate,
            grades,
            state.anchor,
            state.history,
            state.buried,
            state.last,
            0.0 if frozen else seconds,
            masks,
        )
        if not frozen:
            state.waited += seconds
            rows = learning.rows_due(int(state.clocks[FRAMES]), seconds, len(mask), self._coarseness)
            if state.clocks[FRAMES] % max(1, round(GHOST_TURN / seconds)) == 0:
                stillness.bury_shifted(runs, self._planes, state.plate, state.anchor, state.buried)
                rows = self._dismiss_ghosts(settled, grades, mask, score, rows)
            covered = shifted(shifted(cv2.dilate(guarded, _GUARD), -shift[0], -shift[1]), *shift, 255)
            self._learn(covered, shade, rows, settings)
            self._keep_time(mask, shift, intact, seconds)
        return Verdict(mask, moving, score, shade, shift)

    def background(self) -> np.ndarray:
        """The heaviest mode's colours in the present light: float32 BGR."""
        gain = np.repeat(self._gain, lighting.BAND_ROWS, axis=1)[:, : self._shape[0]]
        colours = self.state.modes[:, 0, :3].swapaxes(0, 1) * (gain * np.float32(lighting.GAIN_STEP))
        return cv2.merge(list(colours))

    def _in_bands(self, kernel: Callable[..., None], length: int, *arguments: Any) -> None:
        in_bands(lambda start, stop: kernel(*arguments, start, stop), length, self._threads)

    def _extract(self, picture: np.ndarray) -> None:
        self._in_bands(features.extract, len(picture), as_rows(picture), self._planes)

    def _align(self, picture: np.ndarray) -> tuple[int, int]:
        shift = shake.find_shift(self._planes, self.state.plate, self.state.probes)
        if any(shift):
            self._extract(shifted(picture, *shift))
        return shift

    def _follow_light(self) -> float:
        state, cell = self.state, LANES * self._coarseness
        lighting.measure_cells(self._planes, state.plate, state.last, cell, self._cells)
        intact, self._exposure, self._noise = lighting.follow_light(self._cells, state.light)
        lighting.interpolate(state.light, cell, self._gain)
        return intact

    def _weigh(
        self, shift: tuple[int, int], settings: ModelSettings
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pixel's label, score and shade."""
        state, bands = self.state, len(self._pooled)
        fine, shade = self._fine, np.zeros(self._shape, np.uint8)
        score, labels = np.empty((2, *self._shape), np.uint8)
        sharpness = settings.sensitivity**2 / ((1 + WARM / state.clocks[FRAMES]) * self._noise)
        self._in_bands(
            evidence.gather,
            bands,
            self._planes,
            self._gain,
            state.modes,
            state.plate,
            shift,
            sharpness,
            self._exposure,
            fine, self._wide, self._active, shade)
        self._in_bands(pooling.pool_wide, bands, self._wide, self._active, self._pooled)
        self._in_bands(
            pooling.combine, len(score), fine, self._pooled, state.buried, state.last, score, labels
        )
        return labels, score, shade

    def _clean(
        self, labels: np.ndarray, score: np.ndarray, settings: ModelSettings
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's grade, and the runs of those that have one."""
        grades = cleaning.smooth(labels, score, self._planes[:3], settings)
        runs = runs_of(grades)
        if settings.cleanup:
            sums = blobs.survey(runs, grades, grades, score, self._planes, self.state.plate, self._gain)
            blobs.sift(runs, sums, grades, settings.min_area / self._scale**2, settings.fill_holes)
        return grades, runs

    def _dismiss_ghosts(
        self, settled: np.ndarray, grades: np.ndarray, mask: np.ndarray, score: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """Correct the mask and the model where the plate holds an object. Return the rows that must learn."""
        state, runs = self.state, runs_of(settled)
        sums = blobs.survey(runs, settled, grades, score, self._planes, state.plate, self._gain)
        due = stillness.dismiss_ghosts(runs, sums, mask, state.history)
        due[rows] = True
        return np.flatnonzero(due)

    def _learn(
        self, covered: np.ndarray, shade: np.ndarray, rows: np.ndarray, settings: ModelSettings
    ) -> None:
        state = self.state
        arrays = (
            self._planes,
            self._gain,
            covered,
            shade,
            state.modes,
            state.plate,
            state.history,
            state.buried,
            state.waited,
        )
        in_bands(
            lambda start, stop: learning.learn(
                *arrays, rows[start:stop], settings.learning_time, settings.hold, self._noise
            ),
            len(rows),
            self._threads,
        )

    def _keep_time(self, mask: np.ndarray, shift: tuple[int, int], intact: float, seconds: float) -> None:
        """Count the frame, and how long the scene has been unrecognisable or the camera aside."""
        state, clocks = self.state, self.state.clocks
        lost = intact < LOST_SHARE and (self._noise > 3 or cv2.countNonZero(mask) > 0.02 * mask.size)
        clocks[LOST_TIME] = clocks[LOST_TIME] + seconds if lost else 0
        aside = any(shift) and shift == (clocks[SHIFT_Y], clocks[SHIFT_X])
        clocks[SHIFTED_TIME] = clocks[SHIFTED_TIME] + seconds if aside else 0
        clocks[SHIFT_Y], clocks[SHIFT_X] = shift
        if moved := clocks[SHIFTED_TIME] > _MOVED_SECONDS:
            state.move(*shift)
        if moved or clocks[FRAMES] % 16 == 0:
            shake.choose_probes(state.plate, state.probes)
        clocks[FRAMES] += 1
