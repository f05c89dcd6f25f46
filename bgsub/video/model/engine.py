"""One frame's way through the stages, and the mask's way back into learning."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from bgsub.cleanup.runs import runs_of
from bgsub.lanes import LANES
from bgsub.threads import in_bands
from bgsub.video.model import (
    blobs,
    burial,
    cells,
    cleaning,
    evidence,
    features,
    learning,
    lighting,
    mixture,
    plain,
    pooling,
    shake,
    stillness,
)
from bgsub.video.model.lighting import Conditions
from bgsub.video.model.scaling import as_rows, shifted, useful_threads
from bgsub.video.model.state import (
    DOUBTED,
    FRAMES,
    LOST_TIME,
    SHIFT_X,
    SHIFT_Y,
    SHIFTED_TIME,
    Scratch,
    State,
    coarseness,
)
from bgsub.video.settings import ModelSettings

Shift = tuple[int, int]

# A young model's variances are doubted: they count (1 + YOUNG_FRAMES / frames) times.
YOUNG_FRAMES = 4.0

_GHOST_SECONDS = 0.1  # between searches for ghosts
_PROBE_FRAMES = 16  # between choices of probes

# The scene is lost when the share that is recognised falls under the first, and stays under the second for
# this many seconds.
_LOST_SHARE = 0.08
_FOUND_SHARE = 0.14
_LOST_SECONDS = 0.6

# A mask whose runs average under this many pixels shows static, and no objects.
_STATIC_RUN = 10

# A camera that has looked aside for this long has moved for good.
_MOVED_SECONDS = 1


class Verdict(NamedTuple):
    """What one frame showed, at the padded working size and in the model's view, `shift` from the frame's."""

    mask: np.ndarray
    moving: np.ndarray
    score: np.ndarray
    shade: np.ndarray
    shift: Shift = (0, 0)
    disturbed: bool = False


class Engine:
    """Drives a `State` with BGR pictures of the padded working size."""

    def __init__(self, state: State, scale: int) -> None:
        self.state, self._scratch, self._scale = state, Scratch.beside(state), scale
        self._shape = state.grades.shape
        self._coarseness = coarseness(*self._shape)
        self._threads = 1

    @property
    def lost(self) -> bool:
        """Whether the camera has shown another scene for a while."""
        return bool(self.state.clocks[LOST_TIME] > _LOST_SECONDS)

    def step(
        self, picture: np.ndarray, seconds: float, settings: ModelSettings, threads: int, frozen: bool
    ) -> Verdict:
        """Decide on a picture that comes `seconds` after the last, and learn from it unless frozen."""
        self._threads = useful_threads(self.state.grades.size, threads)
        self._extract(picture)
        if not self.state.clocks[FRAMES]:
            return self._start(settings)
        shift = self._align(picture) if settings.stabilize else (0, 0)
        conditions = self._follow_light()
        labels, score, shade = self._weigh(shift, conditions, settings)
        grades, runs = self._clean(labels, score, settings)
        mask, moving = self._track(grades, 0.0 if frozen else seconds)
        verdict = Verdict(mask, moving, score, shade, shift, self._is_disturbed(conditions, mask))
        if not frozen:
            self.state.waited[:] += seconds
            self._learn(self._rows_to_learn(verdict, grades, runs, seconds), verdict, conditions, settings)
            self._keep_time(verdict, seconds)
        return verdict

    def background(self) -> np.ndarray:
        """The heaviest mode's colours, as float32 BGR."""
        return cv2.merge([field.reshape(self._shape) for field in mixture.by_pixel(self.state.modes)[0, :3]])

    def rehearse(self, score: np.ndarray, settings: ModelSettings) -> None:
        """Take a score through the stages that follow pooling, only to have them compiled."""
        grades, runs = self._clean(self._empty(), score, settings)
        self._rows_to_learn(Verdict(*self._track(grades, 1.0), score, score), grades, runs, 1.0)

    def _empty(self) -> np.ndarray:
        return np.zeros(self._shape, np.uint8)

    def _in_bands(self, kernel: Callable[..., None], length: int, *arguments: Any) -> None:
        in_bands(functools.partial(kernel, *arguments), length, self._threads, bands_each=4)

    def _extract(self, picture: np.ndarray) -> None:
        self._in_bands(features.extract, len(picture), as_rows(picture), self._scratch.planes)

    def _start(self, settings: ModelSettings) -> Verdict:
        nothing = self._empty()
        verdict = Verdict(nothing, nothing, nothing, nothing)
        self._scratch.gain[:] = 1 / lighting.GAIN_STEP
        self._learn(np.arange(self._shape[0]), verdict, Conditions(), settings)
        self._keep_time(verdict, 0)
        return verdict

    def _align(self, picture: np.ndarray) -> Shift:
        shift = shake.find_shift(self._scratch.planes, self.state.plate, self.state.probes)
        if any(shift):
            self._extract(shifted(picture, *shift))
        return shift

    def _follow_light(self) -> Conditions:
        state, scratch, size = self.state, self._scratch, LANES * self._coarseness
        self._in_bands(
            cells.measure, len(scratch.cells), scratch.planes, state.plate, state.grades, size, scratch.cells
        )
        conditions = lighting.follow(scratch.cells, state.light)
        self._in_bands(lighting.interpolate, len(scratch.gain), state.light, size, scratch.gain)
        return conditions

    def _weigh(self, shift: Shift, conditions: Conditions, settings: ModelSettings) -> tuple[np.ndarray, ...]:
        """Each pixel's label, score and shade."""
        state, scratch, bands = self.state, self._scratch, len(self._scratch.active)
        labels, score, shade = np.empty(self._shape, np.uint8), np.empty(self._shape, np.uint8), self._empty()
        doubt = (1 + YOUNG_FRAMES / float(state.clocks[FRAMES])) * conditions.noise
        look = evidence.Look(*shift, settings.sensitivity**2 / doubt, conditions.exposure, self._coarseness)
        self._in_bands(evidence.gather, bands, state, scratch, look, shade)
        self._in_bands(pooling.pool_wide, bands, scratch.wide, scratch.active, scratch.pooled)
        self._in_bands(pooling.combine, len(score), state, scratch, score, labels)
        return labels, score, shade

    def _clean(
        self, labels: np.ndarray, score: np.ndarray, settings: ModelSettings
    ) -> tuple[np.ndarray, ...]:
        """Each pixel's grade, and the runs of the mask that was graded."""
        grades = cleaning.smooth(labels, score, self._scratch.planes[:3], settings, self._threads)
        runs = runs_of(grades)
        if not settings.cleanup:
            return grades, runs
        if len(runs) > len(grades) * (4 + grades.shape[1] // _STATIC_RUN):
            return np.minimum(grades, DOUBTED), runs[:0]
        state, scratch, min_area = self.state, self._scratch, settings.min_area / self._scale**2
        sums = blobs.survey(state, scratch, runs, grades, grades, score)
        blobs.grade(runs, sums, grades, min_area, settings.fill_holes)
        plain.add_plain_objects(state, scratch, score, grades, min_area, settings.opening, self._scale)
        return grades, runs

    def _track(self, grades: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The mask, and the part of it that has just changed."""
        mask, moving = self._empty(), self._empty()
        self._in_bands(stillness.track, len(mask), self.state, self._scratch, grades, seconds, mask, moving)
        return mask, moving

    def _is_disturbed(self, conditions: Conditions, mask: np.ndarray) -> bool:
        if self.state.clocks[LOST_TIME]:
            return conditions.intact < _FOUND_SHARE
        # Noise that high hides the mask of a new scene.
        return conditions.intact < _LOST_SHARE and (conditions.noise > 3 or cv2.mean(mask)[0] > 5)

    def _rows_to_learn(
        self, verdict: Verdict, grades: np.ndarray, runs: np.ndarray, seconds: float
    ) -> np.ndarray:
        """The rows whose turn it is, and now and then those that hold a ghost, which leaves the mask."""
        state, scratch, frames = self.state, self._scratch, int(self.state.clocks[FRAMES])
        rows = learning.rows_due(frames, seconds, len(grades), self._coarseness)
        # Mending a new scene piece by piece would only keep it from being learned whole.
        if verdict.disturbed or frames % max(1, round(_GHOST_SECONDS / seconds)):
            return rows
        burial.bury(runs, scratch.planes, state.plate, state.anchor, state.buried)
        still_runs = runs_of(scratch.settled)
        sums = blobs.survey(state, scratch, still_runs, scratch.settled, grades, verdict.score)
        covered = cv2.countNonZero(verdict.mask) / grades.size
        due = stillness.dismiss_ghosts(still_runs, sums, verdict.mask, state.history, covered)
        due[rows] = True
        return np.flatnonzero(due)

    def _learn(
        self, rows: np.ndarray, verdict: Verdict, conditions: Conditions, settings: ModelSettings
    ) -> None:
        pace = learning.Pace(settings.learning_time, settings.hold, conditions.noise)
        self._in_bands(
            learning.learn, len(rows), self.state, self._scratch, verdict.shade, verdict.shift, pace, rows
        )

    def _keep_time(self, verdict: Verdict, seconds: float) -> None:
        """Count the frame, and how long the scene has been unrecognisable or the camera aside."""
        state, clocks = self.state, self.state.clocks
        clocks[LOST_TIME] = clocks[LOST_TIME] + seconds if verdict.disturbed else 0
        aside = any(verdict.shift) and verdict.shift == (clocks[SHIFT_Y], clocks[SHIFT_X])
        clocks[SHIFTED_TIME] = clocks[SHIFTED_TIME] + seconds if aside else 0
        clocks[SHIFT_Y], clocks[SHIFT_X] = verdict.shift
        if moved := clocks[SHIFTED_TIME] > _MOVED_SECONDS:
            state.move(*verdict.shift)
            self._scratch = Scratch.beside(state)
        if moved or clocks[FRAMES] % _PROBE_FRAMES == 0:
            shake.choose_probes(state.plate, state.probes)
        clocks[FRAMES] += 1
