"""One frame's way through the stages, and the mask's way back into learning."""

from typing import NamedTuple

import cv2
import numpy as np

from bgsub.cleanup.icm import icm, potts_penalties
from bgsub.cleanup.runs import runs_of
from bgsub.lanes import LANES
from bgsub.threads import in_bands
from bgsub.video.model import blobs, evidence, features, ghosts, learning, lighting, shake
from bgsub.video.model.scaling import THREADED_PIXELS, as_rows, shifted
from bgsub.video.model.state import FRAMES, LOST_TIME, SHIFT_X, SHIFT_Y, SHIFTED_TIME, State, coarseness
from bgsub.video.settings import ModelSettings

CONTRAST = 20.0
GUARD = 2.0
WARM = 4.0
BLUR = 10.0
GHOST_TURN = 0.1
TURN_TIME = 0.27
LOST_SHARE = 0.1
LOST_LIMIT = 0.6
COSTS = np.stack([np.zeros(256), 127.5 - np.arange(256)], axis=1).astype(np.float32)


def disc(r: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * r + 1, 2 * r + 1))


class Verdict(NamedTuple):
    """What one frame showed, at the padded working size and in the model's view, `shift` from the frame's."""

    mask: np.ndarray
    moving: np.ndarray
    score: np.ndarray
    shade: np.ndarray
    shift: tuple[int, int]


class Engine:
    """Drives a `State` with BGR pictures of the padded working size."""

    def __init__(self, state: State, scale: int) -> None:
        self.state, self._scale = state, scale
        self._shape = height, width = state.last.shape
        self._coarseness = coarseness(height, width)
        self._planes = np.empty((features.FEATURES, height, width), np.uint8)
        self._stir = np.zeros(self._shape, np.uint8)
        self._cells = np.empty((*state.light.shape[:2], lighting.CELL_FIELDS), np.float32)
        self._gain = np.empty((3, -(-height // lighting.GAIN_ROWS), width), np.uint16)
        self._threads = 1
        lighting.interpolate(state.light, LANES * self._coarseness, self._gain)

    @property
    def lost(self) -> bool:
        """Whether the camera has shown another scene for a while."""
        return bool(self.state.clocks[LOST_TIME] > LOST_LIMIT)

    def step(
        self, picture: np.ndarray, seconds: float, settings: ModelSettings, threads: int, frozen: bool
    ) -> Verdict:
        state = self.state
        self._threads = max(1, min(threads, state.last.size // THREADED_PIXELS))
        self._extract(picture)
        if not state.clocks[FRAMES]:
            empty = np.zeros(self._shape, np.uint8)
            self._learn(empty, seconds, settings)
            return Verdict(empty, empty, empty, empty, (0, 0))
        dy, dx, self._misfit = shake.find_shift(self._planes, state.plate, state.probes) if settings.stabilize else (0, 0, 0.0)
        shift = dy, dx
        if any(shift):
            self._extract(shifted(picture, *shift))
        intact = self._follow_light()
        mask, score, shade = self._decide(shift, settings)
        moving, settled = np.zeros((2, *self._shape), np.uint8)
        ghosts.track_motion(
            self._planes,
            state.plate,
            mask,
            state.last,
            state.anchor,
            state.history,
            0.0 if frozen else seconds,
            moving,
            settled,
        )
        state.last = mask
        if not frozen:
            if state.clocks[FRAMES] % max(1, round(GHOST_TURN / seconds)) == 0:
                ghostly = np.zeros(self._shape, np.uint8)
                if ghosts.find_ghosts(runs_of(settled), self._planes, state.plate, mask, settled, ghostly):
                    learning.restart(self._planes, self._gain, ghostly, state.modes, state.plate, state.history)
                    state.last = mask = cv2.subtract(mask, ghostly)
            side = 2 * round(GUARD) + 1
            covered = cv2.dilate(mask, np.ones((side, side), np.uint8))
            _blank_unseen(covered, shift, 255)
            self._learn(covered, seconds, settings)
            state.clocks[LOST_TIME] = (
                state.clocks[LOST_TIME] + seconds
                if intact < LOST_SHARE and cv2.countNonZero(mask) > 0.02 * mask.size
                else 0
            )
            self._follow_camera(shift, seconds)
        return Verdict(mask, moving, score, shade, shift)

    def background(self) -> np.ndarray:
        """The heaviest mode's colours in the present light: float32 BGR."""
        gain = np.repeat(self._gain, lighting.GAIN_ROWS, axis=1)[:, : self._shape[0]] * np.float32(
            lighting.GAIN_STEP
        )
        return np.ascontiguousarray(self.state.modes[:, 0, :3].transpose(0, 2, 1) * gain.transpose(1, 2, 0))

    

    def _extract(self, picture: np.ndarray) -> None:
        rows = as_rows(picture)
        in_bands(lambda a, b: features.extract(rows, self._planes, a, b), len(rows), self._threads)

    def _follow_light(self) -> float:
        state, cell = self.state, LANES * self._coarseness
        lighting.measure_cells(self._planes, state.plate, state.last, cell, self._cells)
        intact = lighting.follow_light(self._cells, state.light)
        lighting.interpolate(state.light, cell, self._gain)
        return intact

    def _decide(
        self, shift: tuple[int, int], settings: ModelSettings
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        state, height = self.state, self._shape[0]
        found = np.empty((3, *self._shape), np.uint8)
        score, mask = np.empty((2, *self._shape), np.uint8)
        scale = (1 + WARM / state.clocks[FRAMES]) / settings.sensitivity**2
        in_bands(
            lambda a, b: evidence.gather(
                self._planes, self._gain, state.modes, state.plate, scale, 1 + BLUR * self._misfit**2, found, a, b
            ),
            height,
            self._threads,
        )
        _blank_unseen(found[evidence.FINE], shift, 0)
        _blank_unseen(found[evidence.BROAD], shift, evidence.BROAD_ZERO)
        in_bands(
            lambda a, b: evidence.pool(found, state.unrest, state.last, score, mask, self._stir, a, b),
            height,
            self._threads,
        )
        if settings.beta:
            icm(
                mask,
                score,
                COSTS,
                self._planes[:3],
                potts_penalties(10 * settings.beta, CONTRAST),
                neighbours=settings.neighbours,
                max_sweeps=4,
                tolerance=1e-4,
            )
        mask *= 255
        if settings.opening:
            mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(settings.opening))
        if settings.closing:
            mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc(settings.closing))
        blobs.sift(
            runs_of(mask),
            score,
            mask,
            settings.min_area / self._scale**2,
            blobs.MIN_MASS / self._scale**2,
            settings.fill_holes,
        )
        return mask, score, found[evidence.SHADE]

    def _learn(self, covered: np.ndarray, seconds: float, settings: ModelSettings) -> None:
        """Update the rows whose turn it is. Young models learn from more of their frames."""
        state, frames = self.state, int(self.state.clocks[FRAMES])
        period = min(
            1 if frames < 4 else 2 if frames < 12 else 4 if frames < 32 else 8,
            max(1, round(TURN_TIME / seconds)),
        )
        state.waited += seconds
        rows = np.arange((3 * frames if period == 8 else frames) % period, self._shape[0], period)
        elapsed = state.waited[rows]
        state.waited[rows] = 0
        arrays = (
            self._planes,
            self._gain,
            covered,
            self._stir,
            state.modes,
            state.plate,
            state.history,
            state.unrest,
        )
        in_bands(
            lambda a, b: learning.learn(
                *arrays, rows[a:b], elapsed[a:b], settings.learning_time, settings.hold
            ),
            len(rows),
            self._threads,
        )
        if frames % 16 == 0:
            shake.choose_probes(state.plate,  state.probes)
        state.clocks[FRAMES] += 1

    def _follow_camera(self, shift: tuple[int, int], seconds: float) -> None:
        clocks = self.state.clocks
        steady = any(shift) and shift == (clocks[SHIFT_Y], clocks[SHIFT_X])
        clocks[SHIFTED_TIME] = clocks[SHIFTED_TIME] + seconds if steady else 0
        clocks[SHIFT_Y], clocks[SHIFT_X] = shift
        if clocks[SHIFTED_TIME] > 1:
            self.state.move(*shift)
            shake.choose_probes(self.state.plate,  self.state.probes)


def _blank_unseen(image: np.ndarray, shift: tuple[int, int], value: int) -> None:
    """Set the margins that a shifted frame does not show."""
    for view, step in zip((image, image.T), shift, strict=True):
        if step:
            view[slice(-step, None) if step > 0 else slice(-step)] = value
